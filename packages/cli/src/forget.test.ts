import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { MemoryEditor, PROFILE } from "@magic-context/core/memory";
import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { FakeHost } from "../../testkit/src/engine/fake-host.ts";
import { checkCopies } from "./doctor/leftovers.ts";
import { checkStore } from "./doctor/store.ts";
import { forget } from "./forget.ts";

let home: string;
let host: FakeHost;
let other: FakeHost;
let now: number;
let printed: string[];

beforeEach(() => {
  home = mkdtempSync(join(tmpdir(), "forget-"));
  now = Date.now();
  const options = { home, storePath: join(home, "magic-context/context.db"), clock: () => now };
  host = new FakeHost(options);
  other = new FakeHost({ ...options, directory: join(home, "other") });
  for (const name of ["XDG_DATA_HOME", "XDG_CONFIG_HOME"]) vi.stubEnv(name, home);
  printed = [];
  vi.spyOn(console, "log").mockImplementation((text) => printed.push(text));
});

afterEach(async () => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
  await Promise.all([host.close(), other.close()]);
  rmSync(home, { recursive: true });
});

const owners = () =>
  host.engine.store.db.all("SELECT DISTINCT session_id AS id FROM entries ORDER BY id").map(({ id }) => id);
const search = (on, query) => on.chat("asker").tool("ctx_search", { query });
const sessionFindings = async () => (await checkStore()).filter(({ check }) => check === "sessions");

it("forgets one session of the project, and names one that it does not have", async () => {
  for (const id of ["session-aaaaaaaa", "session-bbbbbbbb", "twin-aaaaaaaa"]) await host.chat(id).turn(`Hello, ${id}.`);
  const here = { project: host.directory };

  await expect(forget("aaaaaaaa", here)).rejects.toThrow("twin-aaaaaaaa");
  await forget("twin-aaaaaaaa", here);
  await forget("aaaaaaaa", here);
  expect(owners()).toEqual(["session-bbbbbbbb"]);
  await expect(forget("aaaaaaaa", here)).rejects.toThrow('no session "aaaaaaaa"');

  await expect(forget("bbbbbbbb", { project: other.directory })).rejects.toThrow("no session");
  await forget("session-bbbbbbbb", { project: other.directory });
  expect(owners()).toEqual([]);
});

it("has doctor list a missing session with the command that forgets it", async () => {
  const keptIn = join(home, "session.jsonl");
  writeFileSync(keptIn, "");
  await host.chat("gone", { keptIn, title: "A private title" }).turn("Hello.");
  expect(await sessionFindings()).toEqual([]);

  rmSync(keptIn);
  const findings = await sessionFindings();
  expect(findings).toMatchObject([{ fix: expect.stringContaining("`magic-context forget gone`") }]);
  expect(JSON.stringify(findings)).not.toContain("private");
  expect([findings[0].repair, owners()]).toEqual([undefined, ["gone"]]);
  await forget("gone", {});
  expect([await sessionFindings(), owners()]).toEqual([[], []]);
});

it("hides, lists and forgets the entries that a killed import leaves without a session", async () => {
  await host.chat("killed-aaaaaaaa").turn("The zanzibar listens on 4471.");
  await host.engine.store.write((db) => db.run("DELETE FROM sessions"));
  expect(await search(host, "zanzibar")).not.toContain("4471");
  expect(await sessionFindings()).toMatchObject([{ fix: expect.stringContaining("forget killed-aaaaaaaa") }]);
  await forget("aaaaaaaa", { project: host.directory });
  expect([owners(), host.engine.store.db.all("SELECT id FROM passages")]).toEqual([[], []]);
});

it("deletes the copy that a killed repair left, spares a running one's, and names a damaged store", async () => {
  await host.chat("session").turn("Hello.");
  const deadPid = spawnSync(process.execPath, ["-e", ""]).pid;
  const workshops = ["a1B2c3", `${deadPid}-a1B2c3`, `${process.pid}-a1B2c3`].map(
    (end) => `${host.storePath}.salvage-${end}`,
  );
  for (const folder of workshops) mkdirSync(folder);
  const damaged = `${host.storePath}.damaged-20260101`;
  writeFileSync(damaged, "");
  expect(checkCopies(host.storePath).map(({ level }) => level)).toEqual(["warning", "warning", "note"]);

  await checkCopies(host.storePath)[0].repair();
  expect(existsSync(workshops[0])).toBe(false);
  mkdirSync(workshops[0]);

  await forget("session", {});
  expect([...workshops, damaged].map((path) => existsSync(path))).toEqual([false, false, true, true]);
  expect(printed.at(-1)).toContain(damaged);
});

it("forgets a whole project, even one whose folder is gone, and leaves no word of it in the file", async () => {
  for (const [on, word] of [
    [host, "zanzibar"],
    [other, "quillon"],
  ]) {
    const chat = on.chat(word === "quillon" ? "kept" : "gone", { title: word });
    await chat.turn(`The ${word} listens on 4471.`);
    await chat.tool("ctx_memory", { action: "write", category: "ARCHITECTURE", content: `The ${word} is a queue.` });
    await chat.tool("ctx_note", { action: "write", content: `Move the ${word}.` });
    expect(await search(on, word)).toContain("is a queue");
  }
  const { store } = host.engine;
  await store.write((db) => new MemoryEditor(db, PROFILE, { actor: "user" }).write("Likes short names.", "HABITS"));
  await host.stop();
  rmSync(host.directory, { recursive: true });

  await expect(forget(undefined, { project: host.directory })).rejects.toThrow("Nothing was deleted. Add --yes");
  expect(printed[0]).toMatch(/1 memory, 1 note and 1 session\.\n.* gone {2}zanzibar/);
  expect(
    readFileSync(host.storePath).includes("zanzibar") || readFileSync(`${host.storePath}-wal`).includes("zanzibar"),
  ).toBe(true);

  await forget(undefined, { project: host.directory, yes: true });
  for (const suffix of ["", "-wal"]) expect(readFileSync(host.storePath + suffix).includes("zanzibar")).toBe(false);
  expect(await search(other, "quillon")).toMatch(/(?=[\s\S]*is a queue)(?=[\s\S]*4471)(?=[\s\S]*Move the)/);
  await host.restart();
  expect(owners()).toEqual(["kept"]);
  expect(await other.chat("next").user("Hello.").visible()).toContain("Likes short names.");
});

it("forgets the sessions that ended before a day, in one project unless told otherwise", async () => {
  const on = (day, time = "12:00") => {
    now = new Date(`${day}T${time}`).getTime();
  };
  on("2026-03-01");
  const resumed = host.chat("resumed");
  await resumed.turn("Begun long ago.");
  await host.chat("subagent-of-resumed", { parentId: "resumed" }).turn("Old help.");
  const old = host.chat("old");
  await old.turn("The zanzibar listens on 4471.");
  await other.chat("old-elsewhere").turn("Hello.");
  on("2026-03-13", "23:59");
  await host.chat("subagent-of-old", { parentId: "old" }).turn("Help.");
  on("2026-03-14", "00:00");
  await resumed.turn("Still going.");
  await old.fork("fork").turn("Another way.");
  const all = owners();

  const flags = { before: "2026-03-14", project: host.directory };
  await expect(forget(undefined, flags)).rejects.toThrow("Add --yes");
  expect([printed[0], owners()]).toEqual([expect.stringContaining("the 2 sessions"), all]);
  await forget(undefined, { ...flags, yes: true });
  expect(owners()).toEqual(["fork", "old-elsewhere", "resumed", "subagent-of-resumed"]);
  expect(await search(host, "zanzibar")).toContain("4471");
  await forget(undefined, { before: "2026-03-14", allProjects: true, yes: true });
  expect(owners()).toEqual(["fork", "resumed", "subagent-of-resumed"]);
});

it.each([
  [undefined, {}, /Say what to forget/],
  [undefined, { before: "03/04/2026" }, /not a date/],
  [undefined, { before: "2026-02-30" }, /not a date/],
  [undefined, { before: "2026" }, /not a date/],
  [undefined, { before: "", project: true }, /not a date/],
  [undefined, { project: "" }, /is empty/],
  [undefined, { project: "no-such-folder" }, /no project/],
  [undefined, { allProjects: true }, /goes with --before/],
  ["", { project: true }, /no session/],
  ["session", { before: "2099-01-01" }, /either/],
])("deletes nothing when asked for %j with %j", async (handle, flags, cause) => {
  await host.chat("session").turn("Hello.");
  vi.spyOn(process, "cwd").mockReturnValue(host.directory);
  await expect(forget(handle, { ...flags, yes: true })).rejects.toThrow(cause);
  expect(owners()).toEqual(["session"]);
});

it("takes a bare --project for the current folder's, and fails until it is confirmed", async () => {
  await host.chat("session").turn("Hello.");
  const run = (...flags) =>
    spawnSync(process.execPath, [join(import.meta.dirname, "index.ts"), "forget", "--project", ...flags], {
      env: { ...process.env, MAGIC_CONTEXT_CWD: host.directory },
    }).status;
  expect([run(), owners(), run("--yes"), owners()]).toEqual([1, ["session"], 0, []]);
});
