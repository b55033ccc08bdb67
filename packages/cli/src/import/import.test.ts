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
  [lines(header(3), said(1, "a"), said(2, 5 as never, 1)), /its record 2 is not as the host writes one/],
])("names what is wrong with a file (%#)", (content, cause) => {
  expect(() => readPiSession(write("bad.jsonl", content))).toThrow(cause);
});

const exported = (info: object) => ({ info: { id: "m", ...info }, parts: [{ type: "text", text: "hello" }] });
it.each([
  [exported({ role: "wizard", time: { created: 2 } }), /its record 2 .*its role is "wizard"/],
  [exported({ role: "user", time: {} }), /its record 2 .*no time/],
  [null, /its record 2 is not as the host writes one/],
])("names the damaged record of an export (%#)", (damaged, cause) => {
  const messages = [exported({ role: "user", time: { created: 1 } }), damaged];
  expect(() => readExport(write("damaged.json", JSON.stringify({ info: { id: "ses_1" }, messages })))).toThrow(cause);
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
