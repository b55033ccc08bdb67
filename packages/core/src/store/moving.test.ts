import { writeFileSync } from "node:fs";
import { afterEach, beforeEach, describe, expect, it } from "vitest";
import { serveEmbeddings } from "../../../testkit/fixtures/format-1/embeddings.mjs";
import { FakeHost } from "../../../testkit/src/engine/fake-host.ts";
import { Folders } from "../../../testkit/src/engine/folders.ts";
import { releasedStore } from "../../../testkit/src/engine/released-store.ts";
import { searchOf } from "../features/search/search.ts";
import { openDatabase } from "./driver.ts";
import { joinProject } from "./moving.ts";
import { salvageStore } from "./salvage.ts";

const STARTER = "https://example.com/starter";
let disk: Folders;
let hosts: FakeHost[];

function start(folder, settings = {}) {
  hosts.push(new FakeHost({ home: disk.home, directory: disk.path(folder), settings }));
  return hosts.at(-1);
}
const stopAll = () => Promise.all(hosts.splice(0).map((host) => host.close()));

/** A session that leaves `word` in a message, a memory and a note, all of them indexed. */
async function work(host, word) {
  const chat = host.chat(`session-${word}`);
  await chat.turn(`We deploy the ${word} service today.`);
  await chat.tool("ctx_memory", { action: "write", category: "NAMING", content: `The cluster is named ${word}.` });
  await chat.tool("ctx_note", { action: "write", content: `Restart ${word} later.` });
  await searchOf(host.engine).catchUp();
  return chat;
}
async function found(host, query) {
  const search = searchOf(host.engine);
  await search.catchUp();
  const { hits } = await search.find((await host.engine.project).id, { query });
  return hits.flatMap(({ source, text }) => (text.includes(query) ? source : [])).sort();
}
const ALL = ["memory", "message", "note"];
let prompts = 0;
const newPrompt = (host) => host.chat(`new-${++prompts}`).user("Hello.").visible();
async function join(host, other) {
  const [{ id, checkoutId }, { id: otherId }] = [await host.engine.project, await other.engine.project];
  await other.engine.store.write((db) => joinProject(db, { id: checkoutId, projectId: id }, otherId));
}
async function noticesOf(folder) {
  const host = start(folder);
  await host.chat(`new-${++prompts}`).turn("Hello.");
  await host.engine.store.write(() => {});
  return host.notices.map(({ text }) => text);
}

beforeEach(() => {
  disk = new Folders();
  hosts = [];
});
afterEach(async () => {
  const errors = hosts.flatMap((host) => host.errors);
  await stopAll();
  disk.remove(".");
  expect(errors).toEqual([]);
});

describe("when a clone gets its own origin", () => {
  async function twoClients() {
    disk.repository("a", STARTER);
    disk.clone("a", "b", STARTER);
    const chats = [await work(start("a"), "alpaca"), await work(start("b"), "bison")];
    expect(await chats[1].visible()).toContain("alpaca");
    disk.setOrigin("a", "https://example.com/a");
    return chats;
  }

  it("its sessions, memories and notes go with it, and leave the other's search and prompts at once", async () => {
    const [, running] = await twoClients();
    const a = start("a");
    expect([await found(a, "alpaca"), await found(a, "bison")]).toEqual([ALL, []]);
    expect([await found(running.host, "alpaca"), await found(running.host, "bison")]).toEqual([[], ALL]);
    expect(await newPrompt(a)).toMatch(/^(?!.*bison).*alpaca/s);
    expect(await running.user("Go on.").visible()).not.toContain("alpaca");
  });

  it("a session that was open goes on in the new project, with its history", async () => {
    const [running] = await twoClients();
    const b = start("b");
    await b.engine.project;
    await running.turn("Next comes the condor.");
    expect([await found(running.host, "condor"), await found(b, "condor")]).toEqual([["message"], []]);
    expect((await running.view()).history.path).toHaveLength(running.messages.length);
  });

  it("a session that begins with the same message as one that has left shares nothing with it", async () => {
    const chats = await twoClients();
    const formerId = (await chats[0].host.engine.project).id;
    const restarted = [start("a"), start("b")];
    const ids = await Promise.all(restarted.map(async ({ engine }) => (await engine.project).id));
    const stayer = restarted[ids.indexOf(formerId)];
    const left = chats[1 - ids.indexOf(formerId)];
    const twin = Object.assign(stayer.chat("twin"), { messages: left.messages.slice(0, 1) });
    await twin.turn("Hello.");
    expect((await twin.view()).history.row.rootId).not.toBe((await left.view()).history.row.rootId);
  });

  it("it is parted in the same way after the store was salvaged", async () => {
    const [{ host }] = await twoClients();
    await stopAll();
    salvageStore(host.storePath);
    expect(await newPrompt(start("b"))).toMatch(/^(?!.*alpaca).*bison/s);
  });
});

it("gives running hosts all that two joined projects had, by keyword and by meaning", async () => {
  await using embeddings = await serveEmbeddings();
  const [one, two] = [start("one", embeddings.settings), start("two", embeddings.settings)];
  const embed = async (host) => searchOf(host.engine).embed((await host.engine.project).id, { asked: true });
  await work(one, "alpaca");
  const running = await work(two, "bison");
  for (const host of [one, two]) await embed(host);
  await join(one, two);
  await running.turn("Next comes the condor.");
  for (const host of [one, two]) {
    expect(await newPrompt(host)).toMatch(/^(?=.*bison).*alpaca/s);
    expect(await found(host, "bison")).toEqual(expect.arrayContaining(ALL));
  }
  expect(await running.tool("ctx_expand", { session: "session-alpaca", start: 1, end: 1 })).toContain("alpaca service");
  await searchOf(one.engine).catchUp();
  await embed(one);
  const count = (table) => one.engine.store.db.get(`SELECT count(*) AS n FROM ${table}`).n;
  expect(count("vectors")).toBe(count("passages"));
  expect(one.engine.store.db.all("SELECT DISTINCT project_id FROM entries")).toHaveLength(1);
});

describe("a folder that looks like a lost project", () => {
  it("is told once how to join it", async () => {
    disk.repository("app");
    const { host } = await work(start("app"), "alpaca");
    const { id } = await host.engine.project;
    disk.remove("app/.git");
    disk.repository("app");
    const [notice, ...more] = await noticesOf("app");
    expect(notice).toMatch(/1 memory, 1 session.*was in this folder before.*magic-context project join/);
    expect([notice.split(" ").at(-1), more, await noticesOf("app")]).toEqual([id, [], []]);
  });

  it("is one with the name of a project whose folder is gone, but not of one that is still in use", async () => {
    await work(start("old/app"), "alpaca");
    expect(await noticesOf("other/app")).toEqual([]);
    disk.remove("old");
    expect([await noticesOf("new/app"), await noticesOf("new/site")]).toEqual([
      [expect.stringContaining("is gone")],
      [],
    ]);
  });
});

describe("a store that version 0.1.0 wrote", () => {
  /** Its project, which has sessions, memories and notes, as if it had been seen in these folders. */
  function release(folders, { rootOf, origin }: { rootOf?: string; origin?: string } = {}) {
    writeFileSync(disk.path("context.db"), releasedStore());
    const db = openDatabase(disk.path("context.db"));
    const root = rootOf && disk.git(rootOf, "rev-list", "--max-parents=0", "HEAD");
    db.run("INSERT OR REPLACE INTO projects VALUES ('released', 'app', ?, ?)", root, origin);
    for (const folder of folders) db.run("INSERT INTO project_places VALUES (?, 'released')", disk.path(folder));
    db.run("UPDATE sessions SET directory = ?", disk.path(folders[0] ?? "gone"));
    return db;
  }
  const projectOf = async (folder, settings?) => (await start(folder, settings).engine.project).id;
  const memoriesIn = async (folder) => {
    const { engine } = start(folder);
    const { id } = await engine.project;
    return engine.store.db.all("SELECT content FROM memories WHERE project_id = ? AND status = 'active'", id);
  };

  it("gives its project to every folder that had it", async () => {
    disk.repository("app", "https://example.com/app");
    disk.commit("app");
    disk.git("app", "worktree", "add", "../tree");
    disk.clone("app", "clone", "git@example.com:app.git");
    disk.clone("app", "local");
    disk.clone("app", "bare-of-origin");
    disk.setOrigin("bare-of-origin", null);
    disk.git(".", "clone", "--depth=1", `file://${disk.path("app")}`, "shallow");
    disk.setOrigin("shallow", "https://example.com/app");
    disk.repository("fork", "https://example.com/fork");
    const folders = ["fork", "shallow", "tree", "local", "bare-of-origin", "clone", "app"];
    release(["moved-away", ...folders], { rootOf: "app", origin: "example.com/app" }).close();
    const settings = { projects: { join: [["example.com/app", "example.com/fork"]] } };
    for (const folder of folders) expect([folder, await projectOf(folder, settings)]).toEqual([folder, "released"]);
  });

  it("gives it to a folder without git, also after a rename", async () => {
    disk.make("notes");
    release(["notes"]).close();
    expect(await projectOf("notes")).toBe("released");
    disk.rename("notes", "renamed");
    expect(await projectOf("renamed")).toBe("released");
  });

  it("keeps what was learnt in a repository's earlier folder through a new origin", async () => {
    disk.repository("app", STARTER);
    release(["moved-away", "app"], { rootOf: "app", origin: "example.com/starter" }).close();
    const before = await memoriesIn("app");
    disk.setOrigin("app", "https://example.com/app");
    expect([before.length > 0, await memoriesIn("app")]).toEqual([true, before]);
  });

  it("parts two clients that it had run together, by where each session ran", async () => {
    disk.repository("a", "https://example.com/a");
    disk.clone("a", "b", "https://example.com/b");
    const db = release(["a", "b"], { rootOf: "a", origin: "example.com/b" });
    const before = db.all("SELECT content FROM memories WHERE project_id = 'released' AND status = 'active'");
    db.close();
    const [b, a] = [await memoriesIn("b"), await memoriesIn("a")];
    expect(a).toEqual(expect.arrayContaining(before));
    expect(b.length).toBeLessThan(before.length);
  });

  it("leaves a folder with the repository that was made around it, and gives no other repository its project", async () => {
    disk.repository("work");
    disk.make("work/app");
    disk.repository("replaced");
    const db = release(["work", "replaced"], { rootOf: "work" });
    db.run("INSERT INTO projects VALUES ('earlier', 'app', NULL, NULL)");
    db.run("INSERT INTO project_places VALUES (?, 'earlier')", disk.path("work/app"));
    db.close();
    expect(await projectOf("work/app")).toBe("released");
    expect(await projectOf("replaced")).not.toBe("released");
  });
});
