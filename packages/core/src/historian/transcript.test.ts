import { expect, it } from "vitest";
import { FakeHost } from "../../../testkit/src/engine/fake-host.ts";
import { entriesOf, failingTests } from "../../../testkit/src/engine/outputs.ts";
import { run, sourceText } from "../../../testkit/src/engine/work.ts";
import { Entry } from "../conversation/entry.ts";
import { transcriptOf } from "./transcript.ts";

const LINE = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7".repeat(2);
const KEY = `-----BEGIN RSA PRIVATE ${"KEY"}-----\n${`${LINE}\n`.repeat(50)}-----END RSA PRIVATE KEY-----`;

it("shows no part of a secret whose opening line is cut away", async () => {
  await using host = new FakeHost();
  const chat = host.chat();
  const output = `config\nname: one\nsize = 2\n${KEY.replace("-----\n", `-----\n${LINE}+${LINE}\n`)}`;
  await chat.turn(`${"Here is a long story. ".repeat(500)}\n${KEY}`, [
    { name: "bash", args: { command: "cat *" }, output },
    { name: "bash", args: { command: "cat *" }, output, isError: true },
    { name: "edit", args: { path: "key.pem", oldText: KEY.replaceAll(LINE, "x"), newText: KEY } },
  ]);
  const { path } = (await chat.view()).history;
  const { text, end } = transcriptOf({ path, range: { start: 1, end: path.length }, directory: "/app" }, 20_000);
  expect(end).toBe(path.length);
  expect(text).not.toContain(LINE.slice(0, 12));
});

function transcriptFor(...calls) {
  const path = entriesOf(calls);
  return transcriptOf({ path, range: { start: 1, end: path.length }, directory: "/home/app" }, 20_000).text;
}

it.each([
  ["npm test", true, "failed"],
  ["npm test | tail -500", false, "exit unknown"],
])("gives the error of %j once, with its count and the totals", (command, isError, verdict) => {
  const text = transcriptFor(run(`cd /home/app && ${command}`, failingTests(46), isError));
  expect(text).toContain(`[2] tool bash ${command} → ${verdict}\n`);
  expect(text.match(/ReferenceError.*\)/g)).toEqual(["ReferenceError: priceOf is not defined (+45 alike)"]);
  expect(text).toContain("Tests: 46 failed, 5 passed, 51 total");
});

it.each([
  "src/a.ts(2,1): error TS2304: Cannot find name 'foo'.",
  "error[E0425]: cannot find value `nope` in this scope",
  "./cart.go:9:2: undefined: priceOf",
  "E NameError: name 'price' is not defined",
  "7 failed, 1 passed in 1.13s",
  "[main 1507f8b] Round totals",
  "17d213a..45ffe0a main -> main",
])("finds %j in the middle of long output", (line) => {
  expect(transcriptFor(run("make", [sourceText("a", 80), line, sourceText("b", 80)].join("\n")))).toContain(line);
});

it("leaves out task lists", () => {
  expect(transcriptFor({ name: "todowrite", args: { todos: [] }, output: "[]" })).not.toContain("[2]");
});

it.each([
  ["const limit = 3;", "const limit = 2;", "was: const limit = 3; now: const limit = 2;"],
  [`${"a, ".repeat(90)}port: 80`, `${"a, ".repeat(90)}port: 81`, /was: ….*port: 80 now: ….*port: 81/],
  ["}", `/**\n${" * Long words.\n".repeat(30)} */\nhide(why) {\n}`, "added: hide(why) {"],
  ["a();\nb();", "a();", "removed: b();"],
])("shows what an edit replaced, and with what (%#)", (oldText, newText, shown) => {
  expect(transcriptFor({ name: "edit", args: { path: "a.ts", oldText, newText } })).toMatch(shown);
});

it("keeps the changed files of git status, and leaves out hints, listings and timings", () => {
  const output = [
    ".\n..\n.git\nLICENSE",
    "lib/help.js 12ms (unchanged)\nℹ duration_ms 191.97",
    'On branch main\nChanges not staged for commit:\n  (use "git add <file>..." to update what will be committed)',
    "\tmodified:   lib/command.js\n\tdeleted:    lib/error.js\n",
    'Untracked files:\n  (use "git add <file>..." to include in what will be committed)\n\tlib/new.js',
  ].join("\n");
  const text = transcriptFor(run("ls -a && npm run format && git status", output));
  expect(text).toMatch(/modified: lib\/command.js\ndeleted: lib\/error.js.*\nuntracked: lib\/new.js/);
  expect(text).not.toMatch(/use "git|LICENSE|12ms|duration/);
});

it("dates the user's first message of each day", () => {
  const path = [4, 4, 6].map((day, index) => {
    const message = {
      key: `${index}`,
      role: "user",
      text: "Ship on Friday.",
      time: new Date(2026, 2, day, 12).getTime(),
    };
    return new Entry({ tag: index + 1 }, message, { actions: {} });
  });
  const { text } = transcriptOf({ path, range: { start: 1, end: 3 }, directory: "/app" }, 20_000);
  expect(text.match(/^On .*|^\[\d\]/gm)).toEqual(["On 2026-03-04:", "[1]", "[2]", "On 2026-03-06:", "[3]"]);
});
