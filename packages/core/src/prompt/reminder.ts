import { sumOf } from "../basics/numbers.ts";
import { entriesIn } from "../conversation/entry.ts";
import type { Annotation } from "../conversation/plan.ts";
import { does, exchangesIn } from "../exchanges/actions.ts";
import { formatTag, formatTokens } from "../text/format.ts";
import { movedOnCut, protectedStart } from "./cuts.ts";
import type { Situation } from "./situation.ts";

const SOURCE = "reminder";
const NAMED_RESULTS = 4;

/** Reminds the agent to drop large results that no fold would take by itself. The prompt holds one reminder at most. */
export function reminderToDrop(situation: Situation): Annotation | undefined {
  const { path, plan, annotations, drops, settings } = situation;
  const last = [...annotations].findLast(([, own]) => own.some(({ source }) => source === SOURCE))?.[0] ?? 0;
  if (last >= plan.tailStart) return undefined;
  const results = exchangesIn(entriesIn(path, movedOnCut(situation), protectedStart(situation) - 1))
    .flatMap((exchange) => (does(exchange, "user", "tasks", "subagent") ? [] : (exchange.result ?? [])))
    .filter(({ tag }) => !drops.has(tag) && !plan.stubbed.includes(tag));
  const tokens = sumOf(results, (result) => result.tokens);
  if (tokens < settings.nudge_interval_tokens) return undefined;
  const largest = results.sort((a, b) => b.tokens - a.tokens).slice(0, NAMED_RESULTS);
  const named = largest.map(({ tag }) => formatTag(tag)).join(" ");
  return {
    source: SOURCE,
    text: `Older tool results hold ${formatTokens(tokens)} tokens (largest: ${named}). Use ctx_reduce on any that you are done with.`,
  };
}
