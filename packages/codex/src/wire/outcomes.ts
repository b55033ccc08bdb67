// What Codex's tools answer, in each of the forms that they have had, as one form: the output, then how it ended.
import { type Closing, toolForms } from "@magic-context/core";
import { parsedOr } from "./items.ts";

export interface Outcome {
  text: string;
  isError: boolean;
  lacksStatus?: boolean;
}

interface Run {
  output: string;
  exitCode?: number;
  sessionId?: number;
}

const SHELLS = ["exec_command", "write_stdin", "shell", "shell_command", "local_shell", "container.exec"];

const HEADER =
  /^((?:(?:Chunk ID|Wall time|Exit code|Process|Original token count|Total output lines)\b.*\n)+)Output:\n?/;
const REFUSED =
  /^(?:aborted|unsupported (?:custom tool )?call|failed to parse function arguments|Not run: |Error: |err: )/;
const CLOSING_NOTE =
  /(?:^|\n)(?:Process exited with code (\d+)|Process running with session ID \d+|Script running with cell ID .*|aborted(?: by user.*)?)$/;

const numberIn = (text: string, pattern: RegExp): number | undefined => {
  const digits = pattern.exec(text)?.[1];
  return digits === undefined ? undefined : Number(digits);
};

/** A script may print a command's result inside an object of its own, as `Promise.allSettled` does. */
function runInValue(value: unknown): Run | undefined {
  if (!value || typeof value !== "object") return undefined;
  const { output, exit_code, session_id, wall_time_seconds, metadata } = Object(value);
  if (typeof output === "string" && (wall_time_seconds !== undefined || metadata?.duration_seconds !== undefined)) {
    return { output, exitCode: exit_code ?? metadata?.exit_code, sessionId: session_id };
  }
  return Object.values(value).map(runInValue).find(Boolean);
}

const runInJson = (text: string): Run | undefined => (text.startsWith("{") ? runInValue(parsedOr(text)) : undefined);

function runInText(text: string): Run | undefined {
  const [whole, header] = HEADER.exec(text) ?? [];
  if (!whole || !header) return undefined;
  return {
    output: text.slice(whole.length),
    exitCode: numberIn(header, /(?:Exit code:|exited with code) (-?\d+)/),
    sessionId: numberIn(header, /session ID (\d+)/),
  };
}

function outcomeOfRun({ output, exitCode, sessionId }: Run): Outcome {
  if (exitCode) return { text: `${output}\nProcess exited with code ${exitCode}`, isError: true };
  const isRunning = exitCode !== 0 && typeof sessionId === "number";
  return { text: isRunning ? `${output}\nProcess running with session ID ${sessionId}` : output, isError: false };
}

/** Of a tool that the model called itself. A command or a patch that ran says how it ended, so any other did not run. */
export function directOutcome(tool: string, text: string): Outcome {
  const isRun = SHELLS.includes(tool) || tool === "apply_patch";
  const run = runInText(text) ?? (isRun ? runInJson(text) : undefined);
  if (run && isRun) return outcomeOfRun(run);
  const output = run?.output.replace(/^\n/, "") ?? text;
  // Only the answers are the user's words, not Codex's reason for asking nothing.
  if (tool === "request_user_input") return { text: output, isError: !/^\{\s*"answers"/.test(output) };
  return { text: output, isError: isRun ? !text.startsWith("Success") : REFUSED.test(output) };
}

/** Of a tool that a script called, from the texts that the script printed of it. */
export function printedOutcome(tool: string, texts: readonly string[]): Outcome {
  if (!SHELLS.includes(tool)) return { text: texts.join("\n"), isError: false };
  const runs = texts.map(runInJson);
  const run = runs.find(Boolean);
  const output = texts.map((text, index) => runs[index]?.output ?? text).join("\n");
  return run ? outcomeOfRun({ ...run, output }) : { text: output, isError: false, lacksStatus: true };
}

function endIn(note: string): Closing["end"] {
  if (note.includes("aborted")) return "interrupted";
  return note.includes("running") ? "left running" : undefined;
}

export function closingOf(text: string): Closing {
  return toolForms.closing(text, CLOSING_NOTE.exec(text), endIn);
}
