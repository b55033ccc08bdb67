import { sumOf } from "../basics/numbers.ts";
import { entriesIn } from "../conversation/entry.ts";
import type { Plan } from "../conversation/plan.ts";
import { coveredThrough } from "../conversation/plan.ts";
import type { Range } from "../conversation/range.ts";
import { gapsIn, lengthOf } from "../conversation/range.ts";
import { MOST_ENTRIES } from "../historian/chunks.ts";
import { instructionsFor } from "../historian/instructions.ts";
import type { HistoryView } from "../history/history.ts";
import type { Model } from "../providers/model.ts";
import { formatTokens, plural } from "../text/format.ts";
import { estimateTokens } from "../text/tokens.ts";
import { backlogEndOf } from "./adoption.ts";

/** Typical sizes of an entry in the historian's input and output. */
const TOKENS_PER_ENTRY = { said: 2500, tool: 70, output: 25 };
const SAMPLED_ENTRIES = 500;

/** The stretches that have only a digest or a host's flat summary. */
export function unsummarised(history: HistoryView, plan: Plan): Range[] {
  const end = Math.max(backlogEndOf(history), coveredThrough(plan), history.chain.at(-1)?.end ?? 0);
  return gapsIn(
    { start: 1, end },
    history.chain.filter(({ kind }) => kind === "summary"),
  );
}

/** What it takes to summarise `ranges`, in words. */
export function describeCost(history: HistoryView, ranges: readonly Range[], model: Model | undefined): string {
  const entries = ranges.flatMap(({ start, end }) => entriesIn(history.path, start, end));
  const calls = sumOf(ranges, (range) => Math.ceil(lengthOf(range) / (MOST_ENTRIES * 0.85)));
  // An odd stride, since calls and results alternate.
  const stride = Math.floor(entries.length / SAMPLED_ENTRIES) | 1;
  const text =
    stride *
    sumOf(
      entries.filter((_, index) => index % stride === 0),
      (entry) => (entry.message.result ? TOKENS_PER_ENTRY.tool : Math.min(entry.saidTokens, TOKENS_PER_ENTRY.said)),
    );
  const input = text + calls * estimateTokens(instructionsFor("full", true));
  const output = entries.length * TOKENS_PER_ENTRY.output;
  const dollars = model?.prices?.input ? (input * model.prices.input + output * model.prices.output) / 1e6 : undefined;
  const price = dollars === undefined ? "" : ` (about $${Math.max(0.01, dollars).toFixed(2)})`;
  return `${plural(entries.length, "entry", "entries")}: about ${plural(calls, "call")}${model ? ` to ${model.id}` : ""}, ${formatTokens(input)} tokens in and ${formatTokens(output)} out${price}`;
}
