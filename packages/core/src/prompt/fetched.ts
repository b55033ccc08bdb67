// What the agent has fetched with ctx_search or ctx_expand stays until its turn ends, or it would only fetch it again.

import { type Entry, isPrompt } from "../conversation/entry.ts";
import { type Section, section } from "../conversation/plan.ts";
import { does, type Exchange, failed } from "../exchanges/actions.ts";
import { element } from "../text/markup.ts";
import type { Situation } from "./situation.ts";

/** The results of this turn's searches and expansions that the agent has not dropped, oldest first. */
export function fetchedResults({ path, drops }: Situation, exchanges: readonly Exchange[]): Entry[] {
  const fetches = exchanges.filter((exchange) => does(exchange, "recall") && !failed(exchange));
  const turnStart = (fetches.length > 0 && path.findLast(isPrompt)?.tag) || 0;
  return fetches.flatMap(({ result }) => (result && result.tag > turnStart && !drops.has(result.tag) ? [result] : []));
}

/** The newest of `results` that fit, each whole. */
export function fetchedSections(results: readonly Entry[], budgetTokens: number): Section[] {
  let left = budgetTokens;
  const sections: Section[] = [];
  for (const { tag, message, saidTokens } of results.toReversed()) {
    if (saidTokens > left) continue;
    left -= saidTokens;
    sections.unshift(section("bridge", element("result", { tag, of: message.result?.tool }, message.text)));
  }
  return sections;
}
