import { sumOf } from "../basics/numbers.ts";
import { type Entry, entriesIn } from "../conversation/entry.ts";
import { does, exchangesByResult } from "../exchanges/actions.ts";
import type { Rates } from "../providers/rates.ts";
import { movedOnCut, protectedStart } from "./cuts.ts";
import { fetchedResults } from "./fetched.ts";
import { PLACEHOLDER_TOKENS } from "./placeholders.ts";
import { tokensInTail } from "./render.ts";
import type { Situation } from "./situation.ts";

/** About what a compartment spends on each entry that it covers. */
const SUMMARY_TOKENS_PER_ENTRY = 16;

/** About how much of the file text that leaves the tail is warm enough for the working set. */
const WARM_SHARE = 0.35;

/** What a fold would do now. It looks at the tail alone, since it is worked out for every request. */
export interface Prospect {
  /** Tokens that would leave the prompt. */
  deadTokens: number;
  /** Tokens after the last cache breakpoint that would survive, which are paid for again. */
  rewrittenTokens: number;
}

export function prospectOf(situation: Situation): Prospect {
  const { path, plan, chain, drops, annotations, budgets, settings } = situation;
  const cut = movedOnCut(situation);
  const safeEnd = protectedStart(situation);
  const summarised = chain.findLast(({ end }) => end < cut)?.end ?? 0;
  const tail = entriesIn(path, plan.tailStart);
  const exchanges = exchangesByResult(tail);
  const fetched = fetchedResults(situation, [...exchanges.values()]);
  const keptTokens = (entry: Entry, now: number): number => {
    const { tag, message } = entry;
    const exchange = exchanges.get(tag);
    if (tag >= cut) return drops.has(tag) && tag < safeEnd ? PLACEHOLDER_TOKENS : now;
    if (fetched.includes(entry)) return now;
    if (message.role === "user" || does(exchange, "user")) return Math.min(now, budgets.userWords / 4);
    if (tag <= summarised) return SUMMARY_TOKENS_PER_ENTRY;
    if (message.role === "assistant") return settings.drop_tool_structure ? entry.saidTokens : now;
    return does(exchange, "subagent") ? now : PLACEHOLDER_TOKENS;
  };
  const sizes = tail.map((entry) => {
    const now = tokensInTail(entry, plan, annotations);
    return { now, kept: keptTokens(entry, now) };
  });
  const fileTokens = sumOf(exchanges.values(), (exchange) =>
    exchange.step.tag < cut && does(exchange, "read", "edit", "write")
      ? (exchange.result?.tokens ?? 0) + exchange.step.tokens / 2
      : 0,
  );
  const workingSetNow = sumOf(plan.recent, ({ part, tokens }) => (part === "working-set" ? tokens : 0));
  const workingSetGain = Math.min(fileTokens * WARM_SHARE, Math.max(0, budgets.workingSet - workingSetNow));
  const kept = sumOf(sizes, (size) => size.kept) + workingSetGain;
  // The last reply and what follows it must be written either way.
  const unsent = sizes.slice(
    Math.max(
      0,
      tail.findLastIndex(({ message }) => message.role === "assistant"),
    ),
  );
  return {
    deadTokens: Math.max(0, sumOf(sizes, (size) => size.now) - kept),
    rewrittenTokens: kept - sumOf(unsent, (size) => size.kept) + sumOf(plan.recent, ({ tokens }) => tokens),
  };
}

/** What a model's provider charges, with sizes in our own tokens. */
export interface Tariff {
  /** For a request with this many tokens of messages. */
  ratesAt(tokens: number): Rates;
  /** The system prompt and tools. */
  fixedTokens: number;
  /** What a fold leaves as it was, and yet loses from the cache for want of a breakpoint. */
  lostTokens: number;
}

/** What one more request pays, in plain input tokens, for carrying what could leave. That may be a dearer tier. */
export function rentOf({ deadTokens }: Prospect, tokens: number, { ratesAt, fixedTokens }: Tariff): number {
  const liveTokens = tokens - deadTokens;
  const { read } = ratesAt(tokens);
  return deadTokens * read + (fixedTokens + liveTokens) * Math.max(0, read - ratesAt(liveTokens).read);
}

/** What a fold costs over leaving things be. */
export function foldCostOf({ deadTokens, rewrittenTokens }: Prospect, tokens: number, tariff: Tariff): number {
  const { write, read } = tariff.ratesAt(tokens - deadTokens);
  return (rewrittenTokens + tariff.lostTokens) * (write - read);
}
