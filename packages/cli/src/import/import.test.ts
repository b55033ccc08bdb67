import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { openDatabase } from "@magic-context/core/store";
import { afterAll, expect, it } from "vitest";
import { readExport } from "./opencode.ts";
import { readPiSession } from "./pi.ts";

const home = mkdtempSync(join(tmpdir(), "magic-context-"));
afterAll(() => rmSync(home, { recursive: true }));

function write(name: string, content: string | Uint8Array) {
  mkdirSync(dirname(join(home, name)), { recursive: true });
  writeFileSync(join(home, name), content);
  return join(home, name);
}
write(".config/magic-context/config.jsonc", '{"embedding":{"provider":"off"}}');

const env = { PATH: process.env.PATH, HOME: home, USERPROFILE: home };
const run = (args: string[], input = "") =>
  spawnSync(process.execPath, [join(import.meta.dirname, "../index.ts"), ...args], {
    env,
    cwd: home,
    input,
    encoding: "utf8",
  });
const lines = (...rows: object[]) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");
const header = (version?: number) => ({ type: "session", id: "past", version, cwd: home });
const said = (n: number, content: string, parent?: number) => ({
  type: "message",
  id: `m${n}`,
  parentId: parent ? `m${parent}` : null,
  message: { role: "user", content, timestamp: n * 1000 },
});
const textsOf = (content: string) => readPiSession(write("one.jsonl", content)).messages.map(({ text }) => text);

it("reads a Pi session's current branch, past a byte order mark, CRLF and a torn line", () => {
  const file = `\uFEFF${lines(header(3), said(1, "a"), said(2, "undone", 1))}{"type":"mess\n${lines(said(3, "b", 1))}{"ty`;
  expect(textsOf(file.replaceAll("\n", "\r\n"))).toEqual(["a", "b"]);
});

it("leaves out of a Pi session what an extension has taken out of it", () => {
  const edit = { type: "context_edit", id: "e", parentId: "m2", targetId: "m1", replacement: null };
  expect(textsOf(lines(header(3), said(1, "a"), said(2, "b", 1), edit))).toEqual(["b"]);
});

it("reads the first format as a list, with its old name for an extension's message", () => {
  const hook = { type: "message", message: { role: "hookMessage", customType: "x", content: "c", timestamp: 3 } };
  expect(textsOf(lines(header(), said(1, "a"), said(2, "b"), hook))).toEqual(["a", "b", "c"]);
});

it.each([
  ["", /empty/],
  [gzipSync("{}"), /compressed/],
  ['{"info":{},"messages":[]}', /--from opencode/],
  ["hello", /not the header/],
])("names what is wrong with a file (%#)", (content, cause) => {
  expect(() => readPiSession(write("bad.jsonl", content))).toThrow(cause);
});

const exported = (info: object) => ({ info: { id: "m", ...info }, parts: [{ type: "text", text: "hello" }] });
it.each([
  [exported({ role: "wizard", time: { created: 2 } }), /record 2 .*its role is "wizard"/],
  [exported({ role: "user", time: {} }), /record 2 .*no time/],
  [null, /record 2 is not as the host writes one/],
])("reads on past the damaged record of an export, and names it (%#)", (damaged, cause) => {
  const messages = [
    exported({ role: "user", time: { created: 1 } }),
    damaged,
    exported({ role: "user", time: { created: 3 } }),
  ];
  const past = readExport(write("damaged.json", JSON.stringify({ info: { id: "ses_1" }, messages })));
  expect([past.messages.map(({ time }) => time), past.problems]).toEqual([[1, 3], [expect.stringMatching(cause)]]);
});

const hundred = Array.from({ length: 100 }, (_, n) => JSON.stringify(said(n + 1, `word ${n + 1}`, n)));
const damagedAt = (index, damage) =>
  lines(header(3)) + hundred.map((line, at) => (at === index ? damage(`${line}\n`) : `${line}\n`)).join("");

it.each([
  ["torn after its ids", (line) => `${line.slice(0, 60)}\n`, /^line 99 is torn/],
  ["torn before its ids", (line) => `${line.slice(0, 9)}\n`, /^line 99 is torn/],
  ["torn with the next one behind it", (line) => line.slice(0, 60), /^line 99 is torn/],
  ["zeroed", (line) => "\0".repeat(line.length), /^line 99 is torn/],
  ["of an unknown role", (line) => line.replace('"user"', '"USER"'), /^line 99 .*its role is "USER"/],
  ["of an unknown type", (line) => line.replace('"message"', '"note"'), /^line 99 .*its type is "note"/],
  ["gone", () => "", /before line 99 is not in the file/],
  ["of the wrong shape", (line) => line.replace('"word 98"', "5"), /^line 99 is not as the host writes one/],
])("reads the other 99 entries of a Pi session when one is %s", (_, damage, problem) => {
  const { messages, problems } = readPiSession(write("torn.jsonl", damagedAt(97, damage)));
  expect(messages.map(({ text }) => text)).toEqual(hundred.map((_, n) => `word ${n + 1}`).toSpliced(97, 1));
  expect(problems).toEqual([expect.stringMatching(problem)]);
});

it("does not bring back an abandoned branch because the line that left it is torn", () => {
  const torn = JSON.stringify(said(3, "b", 1)).slice(0, -9);
  expect(textsOf(`${lines(header(3), said(1, "a"), said(2, "undone", 1))}${torn}\n${lines(said(4, "c", 3))}`)).toEqual([
    "a",
    "c",
  ]);
});

it("does not mix two Pi sessions that were joined into one file", () => {
  const joined = lines(header(3), said(1, "a"), { ...header(3), id: "next" }, said(2, "b"));
  expect(readPiSession(write("joined.jsonl", joined))).toMatchObject({
    messages: [{ text: "a" }],
    problems: [expect.stringContaining("another session begins at line 3")],
  });
});

it("reads UTF-16, and says so when a file is in neither that nor UTF-8", () => {
  const text = lines(header(3), said(1, "café"));
  const read = (bytes) => readPiSession(write("encoded.jsonl", bytes));
  const utf16 = Buffer.from(`\uFEFF${text}`, "utf16le");
  for (const bytes of [utf16, Buffer.from(utf16).swap16()]) {
    expect(read(bytes)).toMatchObject({ messages: [{ text: "café" }], problems: [] });
  }
  expect(read(Buffer.from(text, "latin1")).problems).toEqual([expect.stringContaining("not in UTF-8")]);
});

it("keeps the whole messages of an export that is cut short at any point", () => {
  const messages = [1, 2, 3].map((created) => exported({ role: "user", time: { created } }));
  const text = JSON.stringify({ info: { id: "ses_1" }, messages }, null, 2);
  for (let end = text.indexOf('"created": 3'); end < text.lastIndexOf('"hello"') + 8; end++) {
    const past = readExport(write("cut.json", text.slice(0, end)));
    expect([past.messages.length, past.problems]).toEqual([2, [expect.stringContaining("breaks off at line")]]);
  }
});

it("keeps Pi's interrupted and failed replies and its summaries, but not ours", () => {
  const reply = (n, stopReason, text) => ({
    ...said(n, "", n - 1),
    message: { role: "assistant", stopReason, content: [{ type: "text", text }], timestamp: n * 1000 },
  });
  const compaction = (n, summary, details) => ({
    type: "compaction",
    id: `m${n}`,
    parentId: `m${n - 1}`,
    timestamp: new Date(n * 1000).toISOString(),
    summary,
    details,
  });
  const entries = [
    reply(2, "aborted", "half"),
    reply(3, "error", "some"),
    reply(4, "error", ""),
    compaction(5, "So far."),
    compaction(6, "Ours.", { firstKeptTag: 2 }),
  ];
  expect(textsOf(lines(header(3), said(1, "a"), ...entries))).toEqual([
    "a",
    "[The agent's interrupted reply]\nhalf",
    "[The agent's failed reply]\nsome",
    "[The host's summary of what came before]\nSo far.",
  ]);
});

it("keeps OpenCode's failed replies and summaries", () => {
  const reply = (created, more) => exported({ role: "assistant", time: { created }, tokens: { cache: {} }, ...more });
  const first = {
    info: { id: "ses_1" },
    messages: [reply(1, { error: { name: "APIError" } }), reply(2, { summary: true })],
  };
  const second = {
    info: { id: "ses_2", location: { directory: home } },
    messages: [
      { id: "a", type: "assistant", time: { created: 1 }, error: {}, content: [{ type: "text", text: "hello" }] },
      { id: "b", type: "compaction", time: { created: 2 }, summary: "hello" },
    ],
  };
  for (const session of [first, second]) {
    const { messages } = readExport(write("failed.json", JSON.stringify(session)));
    expect(messages.map(({ text }) => text.endsWith("hello"))).toEqual([true, true]);
  }
});

it("keeps what a failed reply's calls printed, unless it is from a secrets file", () => {
  const textAfterReading = (filePath) => {
    const { info, parts } = exported({ role: "assistant", time: { created: 1 }, tokens: { cache: {} }, error: {} });
    const state = { status: "completed", input: { filePath }, output: "DB_PASSWORD=marmalade-heron-42" };
    const messages = [{ info, parts: [...parts, { type: "tool", callID: "c", tool: "read", state }] }];
    return readExport(write("failed.json", JSON.stringify({ info: { id: "ses_1" }, messages }))).messages[0].text;
  };
  expect(textAfterReading("notes.txt")).toContain("marmalade");
  expect(textAfterReading(".env")).toBe("[The agent's failed reply]\nhello");
});

it("imports the rest of a torn file, names the line and fails", () => {
  const file = write("torn.jsonl", damagedAt(97, (line) => `${line.slice(0, 9)}\n`).replace('"past"', '"torn"'));
  mkdirSync(join(home, "torn-project"));
  expect(run(["import", "--from", "pi", file, "--project", "torn-project"])).toMatchObject({
    status: 1,
    stdout: "Imported 99 entries from 1 session.\n",
    stderr: expect.stringContaining("line 99 is torn"),
  });
});

it("finds Pi's sessions, adds only what is new, and is not rewound by an old copy", () => {
  const old = lines(header(3), said(1, "the zebra"));
  const file = write(".pi/agent/sessions/--x--/a.jsonl", old);
  expect(run(["import", "--from", "pi"]).stdout).toBe("Imported 1 entry from 1 session.\n");
  writeFileSync(file, old + lines(said(2, "the otter", 1)));
  const second = run(["import", "--from", "pi", write("bad.jsonl", "x"), file, file, write("old.jsonl", old)]);
  expect([second.status, second.stdout]).toEqual([1, "Imported 1 entry from 1 session. 2 sessions had nothing new.\n"]);
  expect(second.stderr).toContain("bad.jsonl was not imported");
  const { stdout } = run(["search", "--stdin", "--json", "--limit", "1"], "otter\n\nheron\n");
  expect(
    stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line)),
  ).toMatchObject([
    {
      query: "otter",
      mode: "keyword",
      hits: [{ source: "message", session: "past", tag: 2, timestamp: 2000, text: "the otter" }],
    },
    { hits: [] },
    { hits: [] },
  ]);
});

it("reads OpenCode 2's export up to an undo, and names a database of something else", () => {
  const messages = ["the ibis", "the undone ibis"].map((text, n) => ({
    id: `m${n}`,
    type: "user",
    time: { created: n + 1 },
    text,
  }));
  const info = { id: "ses_2", location: { directory: home }, revert: { messageID: "m1" } };
  const file = write("export.json", JSON.stringify({ info, messages }));
  expect(run(["import", "--from", "opencode", file]).stdout).toBe("Imported 1 entry from 1 session.\n");
  const db = openDatabase(join(home, "other.db"));
  db.exec("CREATE TABLE other (id)");
  db.close();
  expect(run(["import", "--from", "opencode", "other.db"]).stderr).toContain("no table of sessions");
});

it("heeds a project that has turned memory off", () => {
  const search = () => run(["search", "quokka"]).stdout;
  run(["memory", "add", "Queues are named after quokkas.", "--category", "NAMING"]);
  expect(search()).toContain("quokkas");
  write(".pi/magic-context.jsonc", '{"memory":{"enabled":false}}');
  expect(search()).toBe("Nothing found.\n");
});
