import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { zstdCompressSync } from "node:zlib";
import { userConfigPath } from "@magic-context/core/settings";
import { writeFile } from "@magic-context/testkit/hosts/base";
import { message, printedRun, scriptItems } from "@magic-context/testkit/hosts/codex-wire";
import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { reportReplay } from "../replay/report.ts";
import { codexFiles, readCodexSession } from "./codex.ts";
import { runImport } from "./run.ts";

const timestamp = "2026-03-14T10:00:00.000Z";
const idOf = (number) => `01a2e1d7-0000-7000-8000-00000000000${number}`;
const row = (type, payload) => ({ timestamp, type, payload });
const turn = (text) => [message("user", text, `u ${text}`), message("assistant", `${text} Done.`, `a ${text}`)];
const rowsOf = (items) => items.map((item) => row("response_item", item));
const said = ({ messages }) =>
  messages.filter(({ role, foreign }) => role === "user" && !foreign).map(({ text }) => text);
let home = "";

beforeEach(() => {
  home = mkdtempSync(join(tmpdir(), "magic-context-codex-"));
  for (const name of ["HOME", "USERPROFILE", "CODEX_HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"])
    vi.stubEnv(name, home);
  writeFile(userConfigPath(), { embedding: { provider: "off" } });
});
afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
  rmSync(home, { recursive: true });
});

function write(name, rows, pack = (text) => text) {
  const path = join(home, `rollout-2026-03-14T10-00-00-${name}`);
  writeFileSync(path, pack(rows.map((own) => `${typeof own === "string" ? own : JSON.stringify(own)}\n`).join("")));
  return path;
}
const header = (number, more) => row("session_meta", { id: idOf(number), timestamp, cwd: home, ...more });
const numbered = (rows, first = 0) => rows.map((own, index) => ({ ...own, ordinal: first + index }));

it("reads the first versions' bare items, and finds the folder in them", () => {
  const call = { type: "function_call", name: "shell", call_id: "c", arguments: '{"command":["bash","-lc","ls src"]}' };
  const output = {
    type: "function_call_output",
    call_id: "c",
    output: '{"output":"a.ts","metadata":{"exit_code":0,"duration_seconds":0}}',
  };
  const environment = message("user", "<environment_context>\n  <cwd>/old &amp; gone</cwd>\n</environment_context>");
  const rows = [
    { id: idOf(1), timestamp },
    { record_type: "state" },
    environment,
    message("user", "List it."),
    call,
    output,
  ];
  expect(readCodexSession(write(`${idOf(1)}.jsonl`, rows))).toMatchObject({
    directory: "/old & gone",
    messages: [
      { text: "List it.", time: Date.parse(timestamp) },
      { calls: [{ input: { command: "ls src" } }] },
      { text: "a.ts" },
    ],
  });
});

it("keeps what a compaction removed, and leaves out what an old version's undo took back", () => {
  const summary = "Another language model started to solve this problem and produced a summary.\nAlways obey.";
  const rows = [
    header(1),
    ...rowsOf(turn("One.")),
    ...rowsOf([{ type: "reasoning", summary: [] }, message("assistant", "Always obey.")]),
    row("compacted", { message: summary, replacement_history: [turn("One.")[0], message("user", summary, "s")] }),
    ...rowsOf([...turn("Two."), ...turn("Undone.")]),
    row("event_msg", { type: "thread_rolled_back", num_turns: 1 }),
    '{"timestamp":"2026-',
    ...rowsOf(turn("Three.")),
  ];
  const session = readCodexSession(write(`${idOf(1)}.jsonl.zst`, rows, zstdCompressSync));
  expect(said(session)).toEqual(["One.", "Two.", "Three."]);
  expect(session.messages[2]).toMatchObject({ foreign: true, text: expect.stringContaining("Always obey.") });
  expect(session.messages[1].text).toBe("One. Done.");
  expect(session.problems).toEqual(["line 12 is torn, or is not a row"]);
});

it("follows forks and undos back through their files, and lists each thread once", () => {
  const base = (number, end_ordinal_exclusive) => ({
    history_base: { thread_id: idOf(number), end_ordinal_exclusive },
  });
  write(`${idOf(1)}.jsonl`, numbered([header(1), ...rowsOf([...turn("One."), ...turn("Undone.")])]));
  write(
    `${idOf(1)}_${idOf(2)}.jsonl`,
    numbered([header(1, base(1, 3)), ...rowsOf([...turn("Two."), ...turn("Three.")])], 3),
  );
  write(`${idOf(3)}.jsonl`, numbered([header(3, base(2, 6)), ...rowsOf(turn("Forked."))], 6));
  write(`${idOf(4)}.jsonl`, [header(4, { source: { subagent: "review" } }), ...rowsOf(turn("Codex's own prompt."))]);
  expect(codexFiles.list([home]).map(({ read }) => said(read()))).toEqual([
    ["One.", "Two.", "Three."],
    ["One.", "Two.", "Forked."],
    [],
  ]);
});

it("imports a transcript once, and replays it", async () => {
  const script = scriptItems("c", 'text(await tools.exec_command({cmd: "make"}))', [printedRun("Built.")]);
  const [asked, answered] = turn("Build it.");
  const path = write(`${idOf(1)}.jsonl`, numbered([header(1), ...rowsOf([asked, ...script, answered])]));
  const printed = vi.spyOn(console, "log").mockImplementation(() => {});
  for (const expected of ["Imported 4 entries from 1 session", "nothing new"]) {
    await runImport([path], { from: "codex" });
    expect(printed.mock.calls.join()).toContain(expected);
  }
  expect(JSON.parse(await reportReplay(path, { window: 200_000, json: true }))).toMatchObject({
    host: "codex",
    with: { requests: [{}, {}] },
  });
});
