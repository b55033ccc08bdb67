import {
  type Action,
  type Arguments,
  type Closing,
  type HostTools,
  type MatchCount,
  type Reading,
  toolForms,
} from "@magic-context/core";

const { read, plainReading, write, edit, shell, closing, conventional } = toolForms;

/** A partial read ends with one of these. */
const PAGING_NOTE = /\n\n\[(?:Showing lines \d+-\d+ of (\d+)|(\d+) more lines in file)[^\n]*\]$/;
const LINE_TOO_LONG = /^\[Line \d+ is .* exceeds .*\]$/;
const CLOSING_NOTE =
  /(?:^|\n)(?:Command (?:exited with code (\d+)|aborted|timed out|terminated without).*|Operation aborted)\s*$/;

function readingOf(output: string, input: Arguments): Reading {
  if (LINE_TOO_LONG.test(output)) return { text: "", isWhole: false };
  const reading = plainReading(output, input);
  const [note, total, linesLeft] = PAGING_NOTE.exec(output) ?? [];
  if (note && reading.lines) reading.lines.total = Number(total ?? reading.lines.last + Number(linesLeft));
  return reading;
}

/** A match is written "path:12: text", and a line beside it "path-11- text". */
function countOf(output: string): MatchCount | undefined {
  const matches = output.split("\n").filter((line) => /([:-])\d+\1 /.exec(line)?.[1] === ":").length;
  return matches > 0 ? { matches, hasMore: /^\[.*limit reached.*\]$/m.test(output) } : undefined;
}

function parsed(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return [];
  }
}

/** Pi also accepts `edits` as a JSON string or as one object, and one more edit beside them. */
function editActions(input: Arguments): Action[] {
  const edits = typeof input.edits === "string" ? parsed(input.edits) : input.edits;
  return edit(input.path, [edits, input].flat().map(Object));
}

function endIn(note: string): Closing["end"] {
  if (note.includes("aborted")) return "interrupted";
  if (note.includes("timed out")) return "timed out";
  return note.includes("terminated") ? "killed" : undefined;
}

function closingOf(text: string, isError: boolean): Closing {
  return closing(text, isError ? CLOSING_NOTE.exec(text) : null, endIn);
}

/** A path is taken as written, as Pi does from 1.11 on. Earlier versions drop a leading `@`. */
export const PI_TOOLS: HostTools = {
  actions: {
    ...conventional,
    read: (input) => read(input.path, (output) => readingOf(output, input)),
    edit: editActions,
    write: (input) => write(input.path, input.content),
    bash: ({ command }) => shell(command),
    powershell: ({ command }) => shell(command),
    grep: () => [{ kind: "search", countOf }],
  },
  closingOf,
};
