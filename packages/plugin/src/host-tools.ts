// One table serves OpenCode 1 and 2, since a session that began in the first can go on in the second.

import {
  type Action,
  type Arguments,
  type Closing,
  type HostTools,
  type MatchCount,
  type Reading,
  toolForms,
} from "@magic-context/core";

const { read, plainReading, write, edit, patch, shell, closing, conventional } = toolForms;

// In each pattern with two forms, the first is OpenCode 1's.
const FILE_HEADING =
  /^(?:<path>.*<\/path>\n<type>file<\/type>\n<content>|Read file .*, (?:lines \d+-\d+|0 lines))(?:\n|$)/;
const FOLDER_HEADING = /^(?:<path>.*\n<type>directory|Read directory )/;
const NUMBERED_LINES = /^(?:\d+: ?.*(?:\n|$))*/;
const MORE_TO_READ = /^\n?[[(][^\n]*\boffset(?:=|: )\d+/;
const TOTAL = /^\n?\((?:End of file - total|Showing lines \S+ of) (\d+)/;
const CUT_MARK = /\.\.\. \(line truncated to \d+ chars\)$/;
const CLOSING_NOTE =
  /(?:^|\n)(?:<shell_metadata>\n[^<]*<\/shell_metadata>|Exited with code (\d+)|Killed by \w+|Timed out before completion|\[?Tool execution (?:was )?(?:aborted|interrupted).*)\s*$/;

const pathOf = (input: Arguments): unknown => input.filePath ?? input.path;

/** `body` is what follows the heading: lines as in "12: text", then a note on what is left. */
function numberedReading(body: string): Reading {
  const numbered = NUMBERED_LINES.exec(body)?.[0] ?? "";
  if (!numbered) return { text: "", isWhole: false };
  const note = body.slice(numbered.length);
  const lines = numbered
    .replace(/\n$/, "")
    .split("\n")
    .map((line) => line.replace(/^\d+: ?\uFEFF?/, ""));
  const unmarked = (line: string): string => line.replace(CUT_MARK, "");
  const first = Number.parseInt(numbered, 10);
  return {
    text: lines.map(unmarked).join("\n"),
    isWhole: first === 1 && !MORE_TO_READ.test(note),
    cutLines: lines.filter((line) => CUT_MARK.test(line)).map(unmarked),
    lines: { first, last: first + lines.length - 1, total: Number(TOTAL.exec(note)?.[1]) || undefined },
  };
}

/** A plugin may replace the tool with one that gives plain text. */
function readingOf(output: string, input: Arguments): Reading {
  if (FOLDER_HEADING.test(output)) return { text: output, isWhole: false, isListing: true };
  const heading = FILE_HEADING.exec(output)?.[0];
  return heading ? numberedReading(output.slice(heading.length).replaceAll("\r\n", "\n")) : plainReading(output, input);
}

function countOf(output: string): MatchCount | undefined {
  const matches = /^Found (\d+) matches/.exec(output)?.[1];
  return matches ? { matches: Number(matches), hasMore: /^\(Results (?:are )?truncated/m.test(output) } : undefined;
}

function editActions(input: Arguments, edits: unknown): Action[] {
  const listed: Arguments[] = [edits].flat().map(Object);
  return edit(
    pathOf(input),
    listed.map((one) => ({ oldText: one.oldString, newText: one.newString, everywhere: one.replaceAll })),
  );
}

function endIn(note: string): Closing["end"] {
  if (/aborted|interrupted/.test(note)) return "interrupted";
  if (/Timed out|exceeding timeout/.test(note)) return "timed out";
  return /Killed|<shell_metadata>/.test(note) ? "killed" : undefined;
}

function closingOf(text: string, isError: boolean): Closing {
  if (!isError && text.startsWith("Command moved to the background")) return { output: "", end: "left running" };
  return closing(text, isError ? CLOSING_NOTE.exec(text) : null, endIn);
}

export const OPENCODE_TOOLS: HostTools = {
  actions: {
    ...conventional,
    read: (input) => read(pathOf(input), (output) => readingOf(output, input)),
    edit: (input) => editActions(input, input),
    multiedit: (input) => editActions(input, input.edits),
    write: (input) => write(pathOf(input), input.content),
    patch: ({ patchText }) => patch(patchText),
    bash: ({ command, workdir }) => shell(command, workdir),
    shell: ({ command, workdir }) => shell(command, workdir),
    grep: () => [{ kind: "search", countOf }],
  },
  closingOf,
};
