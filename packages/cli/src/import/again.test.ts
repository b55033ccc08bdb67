// Importing into a store that already holds the session, or into a project that has turned us off.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readMessage, readPath, readSession } from "@magic-context/core/store";
import { SILENT_LOG } from "@magic-context/replay";
import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { FakeHost } from "../../../testkit/src/engine/fake-host.ts";
import { withSearch } from "../search-action.ts";
import { piFiles, readPiSession } from "./pi.ts";
import { importSessions } from "./sessions.ts";

let host: FakeHost;
beforeEach(() => {
  host = new FakeHost();
  for (const name of ["HOME", "XDG_CONFIG_HOME", "PI_CODING_AGENT_DIR"]) vi.stubEnv(name, join(host.home, "home"));
});
afterEach(async () => {
  vi.unstubAllEnvs();
  await host.close();
});

const TEXTS = ["Which port does the gateway use?", "It listens on 4471 today.", "And the proxy?", "On 8080."];
const entryOf = (text, n, more = {}) => ({
  type: "message",
  id: `m${n}`,
  parentId: n ? `m${n - 1}` : null,
  timestamp: new Date((n + 1) * 1000).toISOString(),
  message: {
    role: n % 2 ? "assistant" : "user",
    content: [{ type: "text", text }],
    timestamp: (n + 1) * 1000,
    ...more,
  },
});
const entriesOf = (texts) => texts.map((text, n) => entryOf(text, n));
const later = (entry) => ({ id: "last", parentId: "m3", timestamp: new Date(9000).toISOString(), ...entry });
const workspace = () => ({ store: host.engine.store, settings: host.engine.settings, log: SILENT_LOG });
const fileNamed = (name = "copy") => join(host.home, `${name}.jsonl`);

function write(entries, name?) {
  const lines = [{ type: "session", version: 3, id: "past", cwd: host.directory }, ...entries];
  writeFileSync(fileNamed(name), lines.map((line) => `${line.torn ?? JSON.stringify(line)}\n`).join(""));
  return fileNamed(name);
}

const importing = async (entries, name?) =>
  (await importSessions({ workspace: workspace(), paths: [write(entries, name)] }, piFiles)).summary;

function held() {
  const { db } = host.engine.store;
  const path = readPath(db, "past", readSession(db, "past")?.headId ?? "");
  return path.filter(({ absent }) => !absent).map(({ id }) => readMessage(db, id, "past")?.text);
}

const isFound = async (query) =>
  (await host.chat(`asker ${host.tick()}`).tool("ctx_search", { query })).includes(`${query} today`);

/** As Pi would go on with the file. */
async function resume(entries) {
  const chat = host.chat("past", { keptIn: write(entries, "own") });
  chat.messages = readPiSession(fileNamed("own")).messages.filter(({ foreign }) => !foreign);
  await chat.request();
  await chat.settle();
  return chat;
}

it("takes a reworded message, and search then finds only the new words", async () => {
  await importing(entriesOf(TEXTS));
  const texts = TEXTS.with(1, "It listens on 5582 today.");
  expect(await importing(entriesOf(texts))).toBe("Imported 0 entries from 1 session. 1 older entry had changed.");
  expect([held(), await isFound("4471"), await isFound("5582")]).toEqual([texts, false, true]);
  expect(await importing(entriesOf(texts))).toContain("nothing new");
});

it.each([
  ["takes out a message", later({ type: "context_edit", targetId: "m1", replacement: null }), TEXTS.toSpliced(1, 1)],
  ["goes back a turn", later({ type: "label", parentId: "m1" }), TEXTS.slice(0, 2)],
  [
    "rewords a message",
    later({ type: "context_edit", targetId: "m2", replacement: { content: "And DNS?" } }),
    TEXTS.with(2, "And DNS?"),
  ],
])("follows a later copy that %s, and the earlier copy does not undo that", async (_, change, expected) => {
  await importing(entriesOf(TEXTS));
  await importing([...entriesOf(TEXTS), change]);
  expect(held()).toEqual(expected);
  await importing(entriesOf(TEXTS));
  expect(held()).toEqual(expected);
});

it.each([
  "[redacted:text:prt_0123456789abcdefghijklmnop]",
  "It listens on **** today.",
  "It listens on [REDACTED] today.",
  "It listens…",
  "It listens",
  "It today.",
  "",
])("keeps its own text against the copy %j, and still takes what is new", async (lesser) => {
  await importing(entriesOf(TEXTS));
  await importing(entriesOf([...TEXTS.with(1, lesser), "Thanks."]));
  expect(held()).toEqual([...TEXTS, "Thanks."]);
});

it("replaces a sanitised text by the real one", async () => {
  await importing(entriesOf(TEXTS.map((_, n) => `[redacted:text:prt_${n}]`)));
  await importing(entriesOf(TEXTS));
  expect(held()).toEqual(TEXTS);
});

it.each([0, 1, 2, 3])(
  "loses nothing to a later copy whose line %i is torn, and mends a torn one in order",
  async (index) => {
    const torn = entriesOf(TEXTS).with(index, { torn: '{"ty' });
    await importing(torn);
    expect(held()).toEqual(TEXTS.toSpliced(index, 1));
    await importing(entriesOf(TEXTS));
    expect(held()).toEqual(TEXTS);
    await importing([...torn, entryOf("Thanks.", 4)]);
    expect(held()).toEqual([...TEXTS, "Thanks."]);
    expect(host.engine.store.db.all("SELECT id FROM entries")).toHaveLength(5);
  },
);

it("finds an interrupted reply, and sends it to no model when the session is resumed", async () => {
  const entries = entriesOf([...TEXTS, "Go on."]).with(1, entryOf(TEXTS[1], 1, { stopReason: "aborted" }));
  await importing(entries);
  expect(await isFound("4471")).toBe(true);
  const chat = await resume(entries);
  expect(await chat.visible()).not.toContain("4471");
  expect(await importing(entries, "own")).toContain("nothing new");
  expect(host.errors).toEqual([]);
});

it("never hides an imported session, and brings back a missing one", async () => {
  const entries = entriesOf([...TEXTS, "Go on."]);
  await importing(entries);
  rmSync(fileNamed());
  expect(await isFound("4471")).toBe(true);

  await resume(entries);
  await importing(entries, "own");
  rmSync(fileNamed("own"));
  expect(await isFound("4471")).toBe(false);

  await importing(entries);
  rmSync(fileNamed());
  expect(await isFound("4471")).toBe(true);
});

it.each([".pi", ".opencode"])("neither stores nor embeds a project that %s turns off", async (folder) => {
  mkdirSync(join(host.directory, folder));
  writeFileSync(join(host.directory, folder, "magic-context.jsonc"), '{ "enabled": false }');
  expect(await importing(entriesOf(TEXTS))).toContain('Left out 1 session where the settings say "enabled": false.');
  expect(held()).toEqual([]);

  mkdirSync(join(host.home, "home/magic-context"), { recursive: true });
  const embedding = { provider: "local" };
  writeFileSync(join(host.home, "home/magic-context/config.jsonc"), JSON.stringify({ embedding }));
  const providers = [];
  for (const folders of [[host.directory], [host.home]]) {
    await withSearch(workspace(), folders, async (_, settings) => void providers.push(settings.embedding.provider));
  }
  expect(providers).toEqual(["off", "local"]);
});

it.each([".pi", ".opencode", ".claude", ".codex"])("embeds nothing where %s turns embeddings off", async (folder) => {
  mkdirSync(join(host.directory, folder));
  writeFileSync(join(host.directory, folder, "magic-context.jsonc"), '{ "embedding": { "provider": "off" } }');
  mkdirSync(join(host.home, "home/magic-context"), { recursive: true });
  writeFileSync(join(host.home, "home/magic-context/config.jsonc"), '{ "embedding": { "provider": "local" } }');
  const providers = [];
  for (const folders of [[host.directory], [host.home]]) {
    await withSearch(workspace(), folders, async (_, settings) => void providers.push(settings.embedding.provider));
  }
  expect(providers).toEqual(["off", "local"]);
});
