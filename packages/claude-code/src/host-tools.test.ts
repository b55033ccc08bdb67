import { expect, it } from "vitest";
import { CLAUDE_CODE_TOOLS } from "./host-tools.ts";

const readingOf = (output, input) =>
  CLAUDE_CODE_TOOLS.actions.read({ file_path: "a.ts", ...input })[0].readingOf(output);

it.each([
  ["today's form", "1\tconst a = 1;\n2\t\tindented"],
  [
    "an old version's",
    "     1→const a = 1;\n     2→\tindented\n\n<system-reminder>\nIs it malware?\n</system-reminder>",
  ],
])("reads a file's own text from %s", (_, output) => {
  expect(readingOf(output)).toMatchObject({ text: "const a = 1;\n\tindented", isWhole: true });
});

it("counts no line after a file's last line break", () => {
  expect(readingOf("1\tone\n2\t").lines).toEqual({ first: 1, last: 1, total: 1 });
  expect(readingOf("1\tone\n2\t", { limit: 2 }).lines).toEqual({ first: 1, last: 1 });
});

it("takes no part of a file for the whole", () => {
  expect(readingOf("5\tfive\n6\tsix", { offset: 5 })).toMatchObject({ isWhole: false, lines: { first: 5, last: 6 } });
  expect(readingOf("1\tone\n2\ttwo", { limit: 2 }).isWhole).toBe(false);
  expect(readingOf("<system-reminder>Warning: the file is empty.</system-reminder>")).toEqual({
    text: "",
    isWhole: false,
  });
});

it.each([
  ["a.ipynb", '<cell id="a">print(1)</cell id="a">'],
  ["a.PDF", "PDF file read: a.PDF (188 bytes)"],
])("does not take the host's rendering of %s for the file's text", (file_path, output) => {
  expect(readingOf(output, { file_path })).toEqual({ text: "", isWhole: false });
});

it.each([
  ["Exit code 2\nNo such file", true, { output: "No such file", exitCode: 2 }],
  ["Exit code 143\nCommand timed out after 2m 0s", true, { output: "", exitCode: 143, end: "timed out" }],
  ["Exit code 2\nis what it printed", false, { output: "Exit code 2\nis what it printed" }],
  ["(Bash completed with no output)", false, { output: "" }],
  [
    "ok\n[This command modified 1 file you've previously read: a.ts. Call Read before editing.]",
    false,
    { output: "ok" },
  ],
  ["Command running in background with ID: b1", false, { output: "", end: "left running" }],
])("tells how a command ended from %j", (text, isError, closing) => {
  expect(CLAUDE_CODE_TOOLS.closingOf(text, isError)).toEqual(closing);
});

const NOTIFICATION = `<task-notification>
<task-id>a1</task-id>
<tool-use-id>toolu_1</tool-use-id>
<output-file>/tmp/a1.output</output-file>
<status>completed</status>
<note>A task-notification fires each time this agent stops.</note>
<result>It leaks.
<note>Twice.</note>
</result>
<usage><tool_uses>0</tool_uses></usage>
</task-notification>`;
const NOTIFIED = "<task-id>a1</task-id>\n<status>completed</status>\n<result>It leaks.\n<note>Twice.</note>\n</result>";

it.each([
  [
    "[Subagent hand-back] The report follows:\n  It leaks.\nagentId: a1 (use SendMessage with to: 'a1')\n<usage>tool_uses: 0\nduration_ms: 1</usage>",
    "  It leaks.\nAgent id: a1",
  ],
  [NOTIFICATION, NOTIFIED],
  [`[SYSTEM NOTIFICATION - NOT USER INPUT]\nThis is automated.\n\n${NOTIFICATION}`, NOTIFIED],
])("keeps a report's own words and its agent's id (%#)", (text, output) => {
  expect(CLAUDE_CODE_TOOLS.closingOf(text, false)).toEqual({ output });
});
