import { type Exchange, failed } from "./actions.ts";
import { type CommandLine, readCommand } from "./shell.ts";

/** How a call ended, as far as is known. `unknown` is a command whose exit status was hidden or never reported. */
export type Verdict =
  | "ok"
  | "failed"
  | "unknown"
  | "no match"
  | "nonzero exit"
  | "interrupted"
  | "timed out"
  | "left running"
  | "no result";

export interface Ending {
  verdict: Verdict;
  /** The result's text, without what the host added about how it ended. */
  output: string;
  /** Only for a shell command. */
  command?: CommandLine;
}

/** How Pi and both OpenCodes close the result of a call that did not end well. */
const HOST_NOTE =
  /(?:^|\n)(?:Command (?:exited with code|aborted|timed out|terminated without).*|Exited with code \d+|Killed by \w+|Timed out before completion|\[?Tool execution (?:was )?(?:aborted|interrupted).*|Operation aborted|<shell_metadata>\n[^<]*<\/shell_metadata>)\s*$/;

function verdictOfError(note: string, output: string, command: CommandLine | undefined): Verdict {
  if (/aborted|interrupted/.test(note)) return "interrupted";
  if (/timed out|exceeding timeout/i.test(note)) return "timed out";
  const mayBeAnswer = !note || /code 1\s*$/.test(note);
  if (!command?.endsInQuestion || !mayBeAnswer) return "failed";
  return command.endsInSearch && !output ? "no match" : "nonzero exit";
}

export function endingOf(exchange: Exchange): Ending {
  const { result, actions } = exchange;
  if (!result) return { verdict: "no result", output: "" };
  const { text } = result.message;
  const shell = actions.find((action) => action.kind === "shell");
  const command = shell && readCommand(shell.command);
  const note = failed(exchange) ? (HOST_NOTE.exec(text)?.[0] ?? "") : "";
  const printed = text.slice(0, text.length - note.length).trimEnd();
  const output = printed === "(no output)" ? "" : printed;
  if (failed(exchange)) return { verdict: verdictOfError(note, output, command), output, command };
  if (command && text.startsWith("Command moved to the background"))
    return { verdict: "left running", output: "", command };
  const isKnown = !command || (command.showsStatus && !result.message.result?.lacksStatus);
  return { verdict: isKnown ? "ok" : "unknown", output, command };
}
