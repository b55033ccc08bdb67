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
  ["Exit code 2\nNo such file", true, { output: "No such file", exitCode: 2 }],
  ["Exit code 143\nCommand timed out after 2m 0s", true, { output: "", exitCode: 143, end: "timed out" }],
  ["Exit code 2\nis what it printed", false, { output: "Exit code 2\nis what it printed" }],
  ["(Bash completed with no output)", false, { output: "" }],
  ["Command running in background with ID: b1", false, { output: "", end: "left running" }],
])("tells how a command ended from %j", (text, isError, closing) => {
  expect(CLAUDE_CODE_TOOLS.closingOf(text, isError)).toEqual(closing);
});
