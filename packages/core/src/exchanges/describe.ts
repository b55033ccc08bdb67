import { sumOf } from "../basics/numbers.ts";
import { argumentsText } from "../conversation/message.ts";
import { opening } from "../text/clip.ts";
import { plural } from "../text/format.ts";
import { asDisplayed } from "../text/terminal.ts";
import { commits, does, type Exchange, GIT_COMMIT } from "./actions.ts";
import { describeEdit, describeRead, describeSize } from "./file-outcomes.ts";
import { briefCommand, withRelativePaths } from "./project-paths.ts";
import { type Line, rankedLines } from "./salient.ts";
import { describeVerdict, type Ending, endingOf } from "./verdict.ts";

/** The most characters of each part of a line. Output as short as `whole` is quoted. */
const CHARS = { call: 100, paths: 240, whole: 60, commit: 40, error: 130, milestone: 70 };
/** How a search tool quotes a file. */
const NUMBERED_LINE = /\d: /;
const ONLY_WARNINGS = /^\D*\d+ warnings?\D*$/;

/** What a call was aimed at, uncut. */
export function subjectOf({ call, actions }: Exchange, directory: string): string {
  const shell = actions.find((action) => action.kind === "shell");
  if (shell) return briefCommand(shell.command, directory, shell.folder);
  const paths = actions.flatMap((action) => ("path" in action ? withRelativePaths(action.path, directory) : []));
  return paths.join(", ") || withRelativePaths(argumentsText(call.input), directory);
}

/** What a read, edit or write that worked did. Undefined for any other call. */
export function describeFileOutcome({ actions, result }: Exchange): string | undefined {
  const [first] = actions;
  if (!result || !first || !("path" in first)) return undefined;
  const { text, attachments } = result.message;
  if (first.kind === "read") return attachments?.length ? "shown" : describeRead(first.readingOf(text));
  const outcomes = actions.map((action) => {
    if (action.kind === "edit") return describeEdit(action.replacements);
    if (action.kind === "move") return "moved";
    return action.kind === "write" ? `wrote ${describeSize(action.text)}` : "deleted";
  });
  return opening(outcomes.join(", "), CHARS.paths);
}

const quotedOrSize = (output: string): string =>
  output.length <= CHARS.whole ? JSON.stringify(output.trim()) : describeSize(output);

/** What went wrong, by the best sign that the output has. */
function troubleIn(lines: readonly Line[], { verdict, command }: Ending): string | undefined {
  const all = (kind: Line["kind"]): Line[] => lines.filter((line) => line.kind === kind);
  const [sign] = [...all("error"), ...all("failing")];
  const hasTotal = all("total").length > 0;
  if (sign) {
    const count = sumOf(all("error"), ({ times }) => times);
    return opening(sign.text, CHARS.error) + (count > 1 ? ` (${count} error lines)` : "");
  }
  if (hasTotal || command?.printsFiles) return undefined;
  const clue = verdict === "failed" ? lines.find(({ kind }) => kind !== "hash" && kind !== "change") : all("alarm")[0];
  return clue && opening(clue.text, CHARS.error);
}

/** Commits, pushes, and the totals of a run. */
function milestonesIn(lines: readonly Line[]): string[] {
  const hashes = lines.filter(({ kind }) => kind === "hash").slice(0, 2);
  // Beside an error, a count of warnings would pass for the count of errors.
  const hasError = lines.some(({ kind }) => kind === "error");
  const totals = lines.filter(({ kind, text }) => kind === "total" && !(hasError && ONLY_WARNINGS.test(text)));
  return [...hashes, ...totals.slice(0, 1)].map(({ text }) => opening(text, CHARS.milestone));
}

function describeRun(ending: Ending): string {
  const { verdict, output, command } = ending;
  // A line of a file, quoted here, would outlive changes to the file.
  const data = command?.printsFiles ? describeSize(output) : quotedOrSize(output);
  const hasEnded = verdict === "ok" || verdict === "unknown";
  if (hasEnded && command?.onlyLooks) return output ? data : "no output";
  if (!output) return verdict === "unknown" ? "no output" : describeVerdict(ending);
  if (verdict === "nonzero exit" && command?.onlyLooks) return `${verdict}, ${data}`;

  const lines = rankedLines(output);
  const trouble = troubleIn(lines, ending);
  const isQuoted = hasEnded && output.length <= CHARS.whole && !command?.printsFiles;
  const news = isQuoted ? data : [trouble, ...milestonesIn(lines)].filter(Boolean).join("; ");
  // "ran" claims no success, for a command whose exit status is not known.
  const status = verdict === "unknown" ? "ran" : verdict === "ok" && trouble ? "exit 0" : describeVerdict(ending);
  if (news) return `${status}: ${news}`;
  return verdict === "unknown" ? `${status}, ${command?.printsFiles ? data : "printed no error"}` : status;
}

function describeMatches({ actions: [action] }: Exchange, output: string): string | undefined {
  const count = action?.kind === "search" ? action.countOf?.(output) : undefined;
  return count && (count.hasMore ? `${count.matches}+ matches` : plural(count.matches, "match", "matches"));
}

function describeOutcome(exchange: Exchange, directory: string): string {
  const ending = endingOf(exchange);
  const fileWork = ending.verdict === "ok" && describeFileOutcome(exchange);
  if (fileWork) return fileWork;
  const output = withRelativePaths(asDisplayed(ending.output), directory);
  if (ending.command) return describeRun({ ...ending, output });
  if (ending.verdict === "failed") return `failed: ${opening(output, CHARS.call)}`;
  if (ending.verdict !== "ok") return ending.verdict;
  return (
    describeMatches(exchange, ending.output) ??
    (NUMBERED_LINE.test(output) ? describeSize(output) : quotedOrSize(output))
  );
}

/** A fold may try many cuts, and the next fold asks again. */
const outcomes = new WeakMap<object, string>();

/** The start of a command, cut so that a `git commit` in it still shows. */
function openingOfCommand(command: string, chars: number): string {
  const start = opening(command, chars);
  const at = command.search(GIT_COMMIT);
  if (at < 0 || GIT_COMMIT.test(start)) return start;
  const mark = " git commit…";
  return (opening(command.slice(0, at), chars - mark.length) + mark).trim();
}

/** A call's tool and what it was aimed at, on one line. */
export function describeCall(exchange: Exchange, directory: string, commandChars: number = CHARS.call): string {
  const chars = does(exchange, "read", "edit", "write") ? CHARS.paths : commandChars;
  const shorten = does(exchange, "shell") ? openingOfCommand : opening;
  return `${exchange.call.name} ${shorten(subjectOf(exchange, directory), chars)}`;
}

/** A whole exchange on one line. It looks nothing like a tool call, which a model would copy. */
export function describeExchange(exchange: Exchange, directory: string): string {
  const { result } = exchange;
  const outcome = (result && outcomes.get(result.message)) ?? describeOutcome(exchange, directory);
  if (result) outcomes.set(result.message, outcome);
  // Git's own line repeats a commit's message.
  const commandChars = commits(exchange) && outcome.startsWith("ok: [") ? CHARS.commit : CHARS.call;
  return `${describeCall(exchange, directory, commandChars)} → ${outcome}`;
}
