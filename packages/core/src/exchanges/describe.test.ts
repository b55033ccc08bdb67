import { describe, expect, it } from "vitest";
import { PI_TOOLS } from "../../../pi/src/host-tools.ts";
import { entriesOf, failingTests } from "../../../testkit/src/engine/outputs.ts";
import { run } from "../../../testkit/src/engine/work.ts";
import { copiedPlaceholder } from "../prompt/placeholders.ts";
import { exchangesIn } from "./actions.ts";
import { describeExchange } from "./describe.ts";
import { digestOf } from "./digest.ts";

const lineOf = (call, host = "pi") => describeExchange(exchangesIn(entriesOf([call], host))[0], "/home/ann/app");
const outcomeOf = (call, host = "pi") => lineOf(call, host).split(" → ")[1];
const CHATTER = "\n> app@1.0.0 check\n> biome check . && tsc\n\nChecked 231 files in 80ms. No fixes applied.\n";
const TYPE_ERROR = "src/a.ts(2,1): error TS2304: Cannot find name 'foo'.";
const EXIT_1 = "\n\nCommand exited with code 1";

describe("a command's line", () => {
  it.each([
    ["npm run check", CHATTER, "ok"],
    ['git commit -m "a | b; c" 2>&1', "", "ok"],
    ["cat > a.txt <<'END'\none | two\nEND", "(no output)", "ok"],
    ["date +%F", "2025-11-21\n", 'ok: "2025-11-21"'],
    [
      "npm test",
      `${CHATTER} ✓ reports an error: none\n Test Files  1 passed (1)\n  Tests  2 passed (2)`,
      "ok: Tests 2 passed (2)",
    ],
    ["go test ./...", `${CHATTER}ok  \texample.com/cart\t0.004s`, "ok: ok example.com/cart 0.004s"],
    ["git commit -am Fix", `${CHATTER}[main 1507f8b] Fix\n 1 file changed`, "ok: [main 1507f8b] Fix"],
    ["./build.sh", `${CHATTER}${TYPE_ERROR}`, `exit 0: ${TYPE_ERROR}`],
    ["npm run check | tail -20", CHATTER, "ran, printed no error"],
    ["npm run check || true", `${CHATTER}${TYPE_ERROR}`, `ran: ${TYPE_ERROR}`],
    ["make; echo done", `${CHATTER}make: could not link`, "ran: make: could not link"],
    ["npm start &", "", "no output"],
    ["cat build.log", `${CHATTER}${TYPE_ERROR}`, "6 lines"],
    ["grep -n limit a.ts | head", "3:const limit = 5;\n", "1 line"],
    ["ls | xargs cat", "limit = 5", "1 line"],
  ])("tells what came of %j", (command, output, outcome) => {
    expect(outcomeOf(run(command, output))).toBe(outcome);
  });

  it.each([
    ["tsc", `${CHATTER}${TYPE_ERROR}\nnpm error code 2${EXIT_1}`, `failed: ${TYPE_ERROR}`],
    [
      "jest",
      failingTests(46),
      "failed: ReferenceError: priceOf is not defined (46 error lines); Tests: 46 failed, 5 passed, 51 total",
    ],
    ["lint; tsc", `a.ts:1:2 lint/style/useConst ━━━━━━\n${TYPE_ERROR}`, `a part failed: ${TYPE_ERROR}`],
    ["git stash -u && node x --prot", "error: unknown option", "a part failed: error: unknown option"],
    ["./deploy", `The region is full${EXIT_1}`, "failed: The region is full"],
    ["grep x a.ts", `(no output)${EXIT_1}`, "no match"],
    ["npm test | grep FAIL", "(no output)", "no match"],
    ["./setup && grep x a.ts", EXIT_1, "nonzero exit"],
    ["diff a b", `1c1\n< Error: a\n> b${EXIT_1}`, "nonzero exit, 3 lines"],
    [
      "grep x b",
      "grep: b: No such file or directory\n\nCommand exited with code 2",
      "failed: grep: b: No such file or directory",
    ],
    ["npm test", `${CHATTER}\n\nCommand aborted`, "interrupted"],
    ["npm test", "Command timed out after 5 seconds", "timed out"],
  ])("tells why %j ended in an error", (command, output, outcome) => {
    expect(outcomeOf(run(command, output, true))).toBe(outcome);
  });

  it.each([
    ["npm start", "Command moved to the background (shell ID: 1).", false, "left running"],
    ["cd src && rg x", "Exited with code 1", true, "no match"],
    ["rg x", "Killed by SIGKILL", true, "failed"],
    ["npm test", "Timed out before completion", true, "timed out"],
    ["npm test", "(no output)\n\n<shell_metadata>\nUser aborted the command\n</shell_metadata>", true, "interrupted"],
    ["npm test", "Tool execution interrupted: shell", true, "interrupted"],
  ])("reads how OpenCode ends %j with %j", (command, output, isError, outcome) => {
    expect(outcomeOf(run(command, output, isError), "opencode")).toBe(outcome);
  });

  it("claims no success where the host reports no exit status", () => {
    const entries = entriesOf([run("npm run check", CHATTER)]);
    entries[1].message.result.lacksStatus = true;
    expect(describeExchange(exchangesIn(entries)[0], "/app")).toMatch(/→ ran, printed no error$/);
  });

  it.each([
    ["cd /home/ann/app && make 2>&1", "make"],
    ['cd "/home/ann/app/"; make -C /home/ann/app/lib', "make -C lib"],
    ["cd /home/ann/app/lib && make", "cd lib && make"],
    ["cd lib && cp /home/ann/app/a.ts b.ts", "cd lib && cp …/a.ts b.ts"],
    ["cd /home/ann/app-old && make", "cd /home/ann/app-old && make"],
    ["cp -r /home/ann/app /mnt/home/ann/app/x", "cp -r . /mnt/home/ann/app/x"],
  ])("shortens %j without changing what it names", (command, brief) => {
    expect(lineOf(run(command)).split(" → ")[0]).toBe(`bash ${brief}`);
  });

  it("names the folder that the host was told to run it in", () => {
    expect(lineOf({ name: "bash", args: { command: "make", workdir: "/home/ann/app/lib" } }, "opencode")).toBe(
      "bash cd lib && make → ok",
    );
  });

  it("shows that a long command commits", () => {
    const command = "git add lib/command.js lib/help.js lib/option.js && git commit -m Fix";
    expect(lineOf(run(command, `${CHATTER}[main 1507f8b] Fix`))).toBe(
      "bash git add lib/command.js lib/h… git commit… → ok: [main 1507f8b] Fix",
    );
  });

  it("is refused when it is copied into a call", () => {
    expect(copiedPlaceholder("bash", { command: `§9§ ${lineOf(run("make", CHATTER))}` }, PI_TOOLS)).toMatch(/^Not run/);
  });
});

describe("a file's line", () => {
  it.each([
    ["pi", {}, "a\nb\nc", "all 3 lines"],
    ["pi", {}, "a\nb\nc\n", "all 3 lines"],
    ["pi", { offset: 5, limit: 2 }, "a\nb\n\n[4 more lines in file. Use offset=7 to continue.]", "lines 5-6 of 10"],
    ["pi", {}, "a\nb\n\n[Showing lines 1-2 of 90 (50.0KB limit). Use offset=3 to continue.]", "lines 1-2 of 90"],
    ["pi", { offset: 8, limit: 50 }, "a\nb", "lines 8-9"],
    [
      "opencode",
      {},
      "<path>a</path>\n<type>file</type>\n<content>\n4: a\n5: b\n\n(End of file - total 5 lines)\n</content>",
      "lines 4-5 of 5",
    ],
    ["opencode", {}, "Read file a.ts, lines 3-4\n3: a\n4: b", "lines 3-4"],
    ["opencode", {}, "Read file a.ts, 0 lines", "no lines"],
    ["opencode", {}, "Read directory a.ts, entries 1-1\nb", "listed"],
    ["opencode", {}, "a\nb", "all 2 lines"],
    ["lmstudio", { tail: 2 }, "a\nb", "2 lines"],
    ["lmstudio", {}, JSON.stringify([{ type: "text", text: "a\nb" }]), "all 2 lines"],
  ])("gives the range that a read in %s of %j returned", (host, args, output, range) => {
    expect(lineOf({ name: "read", args: { path: "/home/ann/app/a.ts", ...args }, output }, host)).toBe(
      `read a.ts → ${range}`,
    );
  });

  it.each([
    ["const limit = 30;", "const limit = 60;", "+1 -1 lines (30 became 60)"],
    ["// Options that are hidden", "// Options that are hidden or are deprecated", "+1 -1 lines"],
    ["reset();", "reset();\nthis._warned.clear();", "+1 line (+_warned)"],
    [
      "// deprecated",
      "// deprecated\n  deprecated(text) {\n    if (text) {\n      warn(text);",
      "+3 lines (+deprecated)",
    ],
    ["}", "  hidden(why?: string): this;\n}", "+1 line (+hidden)"],
    ["}", "}\nfunction retry(maxTries) {\n  return wait(maxTries);\n}", "+3 lines (+retry +maxTries)"],
    ["a();\noldHook();", "a();", "-1 line (-oldHook)"],
  ])("says what an edit of %j changed, and quotes no line", (oldText, newText, change) => {
    expect(outcomeOf({ name: "edit", args: { path: "a.ts", oldText, newText } })).toBe(change);
  });
});

it.each([
  ["opencode", "Found 2 matches\na.ts:\n  Line 1: x\n\n  Line 9: x", "2 matches"],
  ["opencode", "Found 100 matches\na.ts:\n  Line 1: x\n\n(Results truncated. Consider a path.)", "100+ matches"],
  ["pi", "a.ts-1- at b.ts:3: y\na.ts:2: x\na.ts-3- z", "1 match"],
])("counts the matches of a search in %s, not its lines", (host, output, outcome) => {
  expect(outcomeOf({ name: "grep", args: { pattern: "x" }, output }, host)).toBe(outcome);
});

it("puts into a digest the failures and what became of them, but no empty search or interruption", () => {
  const path = entriesOf([
    run("tsc", TYPE_ERROR, true),
    run("grep x a.ts", EXIT_1, true),
    run("sleep 9", "Command aborted", true),
    run("tsc", ""),
  ]);
  const { p1 } = digestOf(path, { start: 1, end: path.length }, "/app");
  expect(p1).toBe(`§2§ bash tsc → failed: ${TYPE_ERROR}\n§8§ bash tsc → ok`);
});
