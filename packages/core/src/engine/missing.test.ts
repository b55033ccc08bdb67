import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, vi } from "vitest";
import { FakeHost } from "../../../testkit/src/engine/fake-host.ts";
import { releasedStore } from "../../../testkit/src/engine/released-store.ts";
import { LocalEmbedder } from "../embedding/local.ts";
import { Search } from "../features/search/search.ts";
import { insertObservation, listObservations } from "../store/observations.ts";
import { IMPORTED, readWhereabouts } from "../store/whereabouts.ts";

const SAID = "The zanzibar_gateway listens on port 4471.";
const fileOf = (host, id) => join(host.home, "sessions", `${id}.jsonl`);

function inFile(host, id, info = {}) {
  mkdirSync(join(host.home, "sessions"), { recursive: true });
  writeFileSync(fileOf(host, id), "");
  return host.chat(id, { keptIn: fileOf(host, id), ...info });
}

let askers = 0;
const newChat = (host) => host.chat(`asker-${++askers}`);
const isFound = async (host, query = "zanzibar_gateway") =>
  (await newChat(host).tool("ctx_search", { query })).includes("4471");

/** Of a session that is then deleted, so that no later one is told of it. */
async function firstPrompt(host, text) {
  const chat = newChat(host).user(text);
  const prompt = await chat.visible();
  await host.engine.deleteSession(chat.info.id);
  return prompt;
}

/** A hint has a deadline, which a busy machine may miss a few times. */
async function hints(host) {
  for (let tries = 0; tries < 10; tries++) {
    if ((await firstPrompt(host, "Does the zanzibar_gateway listen?")).includes("try ctx_search")) return true;
  }
  return false;
}

it("hides a session whose file has gone from search, expansion, hints and prompts, until it returns", async () => {
  await using host = new FakeHost();
  const chat = inFile(host, "session-gone");
  await chat.turn(SAID);
  // Search and hints leave out what the opening already shows.
  for (const text of ["Now tidy up the folder of the tests, and then tell me what is left to do in it.", "Thanks."])
    await chat.turn(text, [], "All is tidy.");
  await chat.tool("ctx_note", { action: "write", content: "Move the quillon from 4471." });
  const { headId } = (await chat.view()).history.row;
  await host.engine.store.write((db) => insertObservation(db, headId, "Likes short names."));
  const shows = async () => ({
    search: await isFound(host),
    note: await isFound(host, "quillon"),
    expansion: (await newChat(host).tool("ctx_expand", { session: "session-gone", start: 1 })).includes("4471"),
    hint: await hints(host),
    list: (await newChat(host).tool("ctx_expand", { session: "recent" })).includes("ion-gone"),
    ending: (await newChat(host).tool("ctx_expand", { session: "session-gone" })).includes("tidy"),
    opening: /4471|tidy/.test(await firstPrompt(host, "Hello.")),
    habit: listObservations(host.engine.store.db).length > 0,
  });
  const all = (shown) => ({
    search: shown,
    note: shown,
    expansion: shown,
    hint: shown,
    list: shown,
    ending: shown,
    opening: shown,
    habit: shown,
  });
  expect(await shows()).toEqual(all(true));

  rmSync(fileOf(host, "session-gone"));
  await host.restart();
  expect(await shows()).toEqual(all(false));

  writeFileSync(fileOf(host, "session-gone"), "");
  expect(await shows()).toEqual(all(true));
  expect(host.errors).toEqual([]);
});

it.each([
  [
    "goes missing",
    async (host) => {
      rmSync(fileOf(host, "earlier"));
      await newChat(host).session();
    },
  ],
  ["is deleted", (host) => host.engine.deleteSession("earlier")],
])("takes a session that %s out of the prompt of one that was told where it left off", async (_, remove) => {
  await using host = new FakeHost();
  await inFile(host, "earlier").turn(SAID);
  const chat = host.chat("later");
  await chat.turn("Hello.");
  expect(await chat.user("Go on.").visible()).toContain("4471");
  await chat.settle();
  await remove(host);
  expect(await chat.visible()).not.toContain("4471");
});

it("concludes nothing from a folder that has gone", async () => {
  await using host = new FakeHost();
  await inFile(host, "session").turn(SAID);
  renameSync(join(host.home, "sessions"), join(host.home, "unmounted"));
  expect(await isFound(host)).toBe(true);
});

it("gives a hidden session's text to no embedding model", async () => {
  await using host = new FakeHost();
  await inFile(host, "gone").turn(SAID);
  await inFile(host, "kept").turn("The quillon is brass.");
  rmSync(fileOf(host, "gone"));
  expect(await isFound(host)).toBe(false);
  using embed = vi.spyOn(LocalEmbedder.prototype, "embed").mockImplementation(async (texts) => texts.map(() => [1, 0]));
  const { store, settings, log } = host.engine;
  const search = new Search({
    store,
    log,
    settings: { ...settings, embedding: { ...settings.embedding, provider: "local" } },
  });
  await search.embed((await host.engine.project).id, { asked: true });
  await search.close();
  const embedded = embed.mock.calls.flat(2).join("\n");
  expect(embedded).toContain("quillon");
  expect(embedded).not.toContain("4471");
});

it("brings back a session that goes on from another file", async () => {
  await using host = new FakeHost();
  const chat = inFile(host, "session");
  await chat.turn(SAID);
  renameSync(fileOf(host, "session"), fileOf(host, "moved"));
  expect(await isFound(host)).toBe(false);
  chat.info.keptIn = fileOf(host, "moved");
  await chat.turn("Go on.");
  expect(await isFound(host)).toBe(true);
});

it("hides a session's subagents with it, but not what a fork shares", async () => {
  await using host = new FakeHost();
  const origin = inFile(host, "origin");
  await origin.turn(SAID);
  await origin.fork("the-fork").turn("Another way.");
  await origin.turn("The quillon is 4471 too.");
  await host.chat("subagent", { parentId: "origin" }).turn("The ferrule is 4471 as well.");
  expect([await isFound(host, "quillon"), await isFound(host, "ferrule")]).toEqual([true, true]);

  rmSync(fileOf(host, "origin"));
  expect([await isFound(host, "quillon"), await isFound(host, "ferrule")]).toEqual([false, false]);
  expect(await newChat(host).tool("ctx_search", { query: "zanzibar_gateway" })).toMatch(/the-fork[\s\S]*4471/);
});

it.each([
  ["hides one that the host says it lacks", "database", false, false],
  ["keeps one that the host has but does not list", "database", true, true],
  ["keeps one that the host cannot speak for", "database", undefined, true],
  ["keeps an imported one", IMPORTED, false, true],
  ["keeps one whose place was never known", undefined, false, true],
])("%s", async (_, keptIn, answer, isKept) => {
  await using host = new FakeHost({ sessionList: { read: async () => new Map(), has: async () => answer } });
  await host.chat("session", { keptIn }).turn(SAID);
  expect(await isFound(host)).toBe(isKept);
});

it("hides nothing, and opens a session, when the host's list fails or never comes", async () => {
  let read = () => Promise.reject(new Error("down"));
  await using host = new FakeHost({ sessionList: { read: () => read(), has: async () => false } });
  await host.chat("session", { keptIn: "database" }).turn(SAID);
  expect(await isFound(host)).toBe(true);
  read = () => new Promise(() => {});
  expect(await isFound(host)).toBe(true);
});

it("watches a session of the released format only once its host has listed it", async () => {
  const listed = new Map();
  await using host = new FakeHost({ sessionList: { read: async () => listed, has: async () => false } });
  await host.stop();
  writeFileSync(host.storePath, releasedStore());
  await host.restart();
  const { id: projectId } = await host.engine.project;
  await host.engine.store.write((db) => db.run("UPDATE sessions SET project_id = ?", projectId));
  const known = () => readWhereabouts(host.engine.store.db);
  const [{ id }, ...others] = known();
  expect(others.length).toBeGreaterThan(0);

  listed.set(id, "database");
  await newChat(host).session();
  listed.clear();
  await newChat(host).session();
  expect(known().filter(({ missingSince }) => missingSince)).toMatchObject([{ id }]);
});
