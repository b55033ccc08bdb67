import { type Arguments, type Closing, type HostTools, type Reading, toolForms } from "@magic-context/core";

const { read, plainReading, write, edit, shell, closing, conventional } = toolForms;

/** Older versions padded the number, and put an arrow after it. */
const LINE_NUMBER = /^ *(\d+)[\t→]/;
/** Without a limit, the host reads this many lines. */
const DEFAULT_LINES = 2000;
/** A reminder in place of the text, such as that the file is empty or unchanged. */
const NO_TEXT = /^\s*(?:<system-reminder>|<persisted-output>|File unchanged since last read)/;
/** The host gives a rendering of these, and never the file's own text. */
const RENDERED_FILE = /\.(?:ipynb|pdf|png|jpe?g|gif|webp)$/i;
const PARTIAL_NOTE = /\b(?:truncated|partial view|offset)\b/i;
const EXIT_CODE = /^Exit code (\d+)\n?/;
const CLOSING_NOTE = /(?:^|\n)(?:Command timed out.*|\[Request interrupted by user.*|<error>Command was aborted.*)\s*$/;
const NO_OUTPUT = /^\(\w+ completed with no output\)$/;
/** It would go on asking for a read after a record has brought the file's new text. */
const REREAD_NOTE = /(?:^|\n)\[This command modified .*\]\s*$/;
const IN_BACKGROUND = /^(?:Command (?:running in|was .*) background|Async agent launched)/;

const HAND_BACK = /^\[Subagent hand-back\] .*\n/;
const HAND_BACK_ID = /^agentId: (\S+) \(use SendMessage .*/m;
const HAND_BACK_USAGE = /\n<usage>[^<]*<\/usage>\s*$/;
/** How a subagent in the background reports. In mid-turn a warning stands ahead of it. */
const NOTIFICATION =
  /^(?:\[SYSTEM NOTIFICATION[^<]*)?<task-notification>\n([\s\S]*?)(<result>[\s\S]*?)\n(?:<usage>.*\n)?<\/task-notification>\s*$/;
const NOTIFICATION_CLUTTER = /^<(?:tool-use-id|output-file|note)>.*\n/gm;

function readingOf(output: string, input: Arguments): Reading {
  if (NO_TEXT.test(output) || RENDERED_FILE.test(String(input.file_path))) return { text: "", isWhole: false };
  const first = Number(LINE_NUMBER.exec(output)?.[1]);
  // A plugin may answer the call with plain text.
  if (!first) return plainReading(output, input);
  const all = output.replaceAll("\r\n", "\n").split("\n");
  const end = all.findIndex((line) => !LINE_NUMBER.test(line));
  const lines = (end < 0 ? all : all.slice(0, end)).map((line) => line.replace(LINE_NUMBER, ""));
  const note = all.slice(lines.length).join("\n");
  const reachesEnd = lines.length < (Number(input.limit) || DEFAULT_LINES) && !PARTIAL_NOTE.test(note);
  // The host numbers the nothing that follows a file's last line break, and a read may stop at its limit just there.
  const last = first + lines.length - (lines.length > 1 && lines.at(-1) === "" ? 2 : 1);
  return {
    text: lines.join("\n").replace(/^\uFEFF/, ""),
    isWhole: first === 1 && reachesEnd,
    lines: { first, last, total: reachesEnd ? last : undefined },
  };
}

const replacementOf = ({ old_string, new_string, replace_all }: Arguments) => ({
  oldText: old_string,
  newText: new_string,
  everywhere: replace_all,
});

/** A subagent's report with its id, by which it can be asked more. Any other text stays as it is. */
function withoutReportFrame(text: string): string {
  if (HAND_BACK.test(text))
    return text.replace(HAND_BACK, "").replace(HAND_BACK_ID, "Agent id: $1").replace(HAND_BACK_USAGE, "");
  const [, heading, result] = NOTIFICATION.exec(text) ?? [];
  return heading ? heading.replace(NOTIFICATION_CLUTTER, "") + result : text;
}

function closingOf(text: string, isError: boolean): Closing {
  if (IN_BACKGROUND.test(text)) return { output: "", end: "left running" };
  if (!isError)
    return { output: NO_OUTPUT.test(text) ? "" : withoutReportFrame(text).replace(REREAD_NOTE, "").trimEnd() };
  const [heading = "", code] = EXIT_CODE.exec(text) ?? [];
  const rest = text.slice(heading.length);
  const closed = closing(rest, CLOSING_NOTE.exec(rest), (note) =>
    /timed out/.test(note) ? "timed out" : "interrupted",
  );
  return { ...closed, exitCode: code ? Number(code) : undefined };
}

export const CLAUDE_CODE_TOOLS: HostTools = {
  actions: {
    ...conventional,
    read: (input) => read(input.file_path, (output) => readingOf(output, input)),
    edit: (input) => edit(input.file_path, [replacementOf(input)]),
    multiedit: (input) => edit(input.file_path, [input.edits].flat().map(Object).map(replacementOf)),
    notebookedit: (input) => edit(input.notebook_path, []),
    write: (input) => write(input.file_path, input.content),
    bash: ({ command }) => shell(command),
    powershell: ({ command }) => shell(command),
    grep: () => [{ kind: "search" }],
    agent: () => [{ kind: "subagent" }],
    // Its result only says that the skill was launched. The skill's text follows as a message of the host's.
    skill: () => [],
  },
  closingOf,
};
