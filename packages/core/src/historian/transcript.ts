import { callOf, Entry, entriesIn, isPrompt, stepEnd } from "../conversation/entry.ts";
import { OWN_TOOLS } from "../conversation/own-tools.ts";
import type { Range } from "../conversation/range.ts";
import { does, type Exchange, exchangesByResult, failed } from "../exchanges/actions.ts";
import { describeFileOutcome, subjectOf } from "../exchanges/describe.ts";
import { describeSize } from "../exchanges/file-outcomes.ts";
import { withRelativePaths } from "../exchanges/project-paths.ts";
import { textOfReport } from "../exchanges/reports.ts";
import { salientLines } from "../exchanges/salient.ts";
import { shareable, showsSecretsFile } from "../exchanges/secret-files.ts";
import { describeVerdict, endingOf } from "../exchanges/verdict.ts";
import { redact } from "../secrets/redact.ts";
import { clipMiddle, opening } from "../text/clip.ts";
import { formatDate } from "../text/format.ts";
import { defuse, stripTagEchoes } from "../text/markup.ts";
import { estimateTokens } from "../text/tokens.ts";
import { showEdit } from "./edits.ts";

/** The most tokens that each kind of text may take. */
const CAPS = { said: 2500, foreign: 200, failure: 200, output: 100, lookup: 80, change: 40 };
const CALL_CHARS = 300;

// Each text is redacted before it is cut, since part of a secret does not look like one.

export interface Source {
  path: readonly Entry[];
  range: Range;
  /** The project's folder, which paths are made relative to. */
  directory: string;
  secretValues?: readonly string[];
}

export interface Transcript extends Range {
  text: string;
  tokens: number;
}

/** A line that looks like the start of an entry could put words in the user's mouth. */
const shortened = (text: string, tokens: number): string =>
  defuse(clipMiddle(redact(text).trim(), tokens, () => " […] ")).replace(/^(?=\[\d+\] )/gm, " ");

function describeResult(exchange: Exchange, directory: string, share: number): string {
  const ending = endingOf(exchange);
  const { verdict, output, command } = ending;
  const subject = opening(redact(subjectOf(exchange, directory)), Math.max(100, CALL_CHARS * share));
  const call = `${exchange.call.name} ${subject} →`;
  if (showsSecretsFile(exchange.call)) return `${call} ${failed(exchange) ? "error, " : ""}secrets not shown`;
  const telling = (tokens: number): string =>
    salientLines(withRelativePaths(redact(output), directory), tokens * share);
  if (verdict !== "ok" && verdict !== "unknown") return `${call} ${describeVerdict(ending)}\n${telling(CAPS.failure)}`;
  if (does(exchange, "subagent", "user")) return `${call}\n${output}`;
  const replacements = exchange.actions.flatMap((action) => (action.kind === "edit" ? action.replacements : []));
  if (replacements.length > 0) return `${call} ${showEdit(replacements, CAPS.change * 4 * share)}`;
  const fileWork = describeFileOutcome(exchange);
  if (fileWork) return `${call} ${fileWork}`;
  if (does(exchange, "recall") || exchange.call.name === OWN_TOOLS.reduce) return `${call} ${describeSize(output)}`;
  if (!command || command.onlyLooks) return `${call}\n${telling(CAPS.lookup) || "no output"}`;
  return `${call} ${verdict === "ok" ? "exit 0" : "exit unknown"}\n${telling(CAPS.output)}`;
}

const withoutSecretFiles = (entry: Entry, values: readonly string[]): Entry =>
  new Entry(entry.row, shareable(entry.message, callOf(entry), values), entry.hostTools);

function stepText(step: readonly Entry[], directory: string, share: number): string {
  const exchanges = exchangesByResult(step);
  const lines = step.flatMap((entry) => {
    const { tag, message } = entry;
    const exchange = exchanges.get(tag);
    if (does(exchange, "tasks")) return [];
    if (exchange) return `[${tag}] tool ${shortened(describeResult(exchange, directory, share), CAPS.said * share)}`;
    const speaker =
      message.role === "assistant" ? "agent" : message.role === "user" && !message.foreign ? "user" : "system";
    const files = (message.attachments ?? []).map(({ name, mime }) => ` (attached: ${name ?? mime})`).join("");
    const text = shortened(
      stripTagEchoes(message.report ? textOfReport(entry) : message.text) + files,
      share * (speaker === "system" && !message.report ? CAPS.foreign : CAPS.said),
    );
    return text ? `[${tag}] ${speaker}: ${text}` : [];
  });
  return lines.join("\n");
}

/** As many whole steps of `range` as fit in `budgetTokens`. The first is cut to fit, so the boundary always advances. */
export function transcriptOf({ path, range, directory, secretValues = [] }: Source, budgetTokens: number): Transcript {
  const steps: string[] = [];
  let end = range.start - 1;
  let tokens = 0;
  let day: string | undefined;
  while (end < range.end) {
    const next = Math.min(range.end, stepEnd(path, end + 1));
    const step = entriesIn(path, end + 1, next).map((entry) => withoutSecretFiles(entry, secretValues));
    const whole = stepText(step, directory, Math.min(1, budgetTokens / (2 * CAPS.said)));
    // Without the date, the user's "next Friday" could only be recorded as that.
    const prompt = step.find(isPrompt);
    const stepDay: string | undefined = prompt?.message.time ? formatDate(prompt.message.time) : day;
    const dated = whole && stepDay !== day ? `On ${stepDay}:\n${whole}` : whole;
    const text = clipMiddle(dated, budgetTokens, () => "\n[…]\n");
    const cost = estimateTokens(text) + 1;
    if (steps.length > 0 && tokens + cost > budgetTokens) break;
    if (text) steps.push(text);
    [end, tokens, day] = [next, tokens + cost, whole ? stepDay : day];
  }
  const text = `<transcript first="${range.start}" last="${end}">\n${steps.join("\n")}\n</transcript>`;
  return { start: range.start, end, tokens, text: text.toWellFormed() };
}
