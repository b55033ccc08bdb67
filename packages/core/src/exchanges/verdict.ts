import type { Closing } from "../conversation/host-tools.ts";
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

function verdictOfError({ output, end, exitCode = 1 }: Closing, command: CommandLine | undefined): Verdict {
  if (end === "interrupted" || end === "timed out") return end;
  const mayBeAnswer = !end && exitCode === 1;
  if (!command?.endsInQuestion || !mayBeAnswer) return "failed";
  return command.endsInSearch && !output ? "no match" : "nonzero exit";
}

export function endingOf(exchange: Exchange): Ending {
  const { result, actions } = exchange;
  if (!result) return { verdict: "no result", output: "" };
  const { text } = result.message;
  const shell = actions.find((action) => action.kind === "shell");
  const command = shell && readCommand(shell.command);
  const closing = result.hostTools.closingOf?.(text, failed(exchange)) ?? { output: text.trimEnd() };
  const { output } = closing;
  if (failed(exchange)) return { verdict: verdictOfError(closing, command), output, command };
  if (closing.end === "left running") return { verdict: "left running", output, command };
  const isKnown = !command || (command.showsStatus && !result.message.result?.lacksStatus);
  return { verdict: isKnown ? "ok" : "unknown", output, command };
}

/** A plain "failed" would say that nothing of `git stash && make` was done. The status does not tell which part it was. */
export const describeVerdict = ({ verdict, command }: Ending): string =>
  verdict === "failed" && command?.hasParts ? "a part failed" : verdict;
