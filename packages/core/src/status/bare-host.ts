import type { Rates } from "../providers/model.ts";
import type { Usage } from "../store/message.ts";

/** What the hosts do by themselves: compact this far from the window, keeping the newest messages and a summary. */
const RESERVE_TOKENS = 16_384;
const KEPT_TOKENS = 20_000;
const SUMMARY_TOKENS = 2000;

export interface BareRequest {
  /** The system prompt, the tools and the whole history so far. */
  tokens: number;
  outputTokens: number;
  /** Set when the cache was lost whatever we did: the tokens that the provider still had. */
  cachedTokens?: number;
  /** The price of a token that the cache lacks, if not the write price. */
  freshRate?: number;
}

export interface BareHost {
  windowTokens: number;
  /** The system prompt and tools, which a compaction leaves in place and in the cache. */
  fixedTokens: number;
  rates: Rates;
}

export interface BareStep {
  promptTokens: number;
  /** In plain input tokens, with any compaction that came first. */
  cost: number;
  compacted: boolean;
}

/** In plain input tokens. */
export const costOf = (usage: Usage, rates: Rates): number =>
  usage.input + usage.cacheRead * rates.read + usage.cacheWrite * rates.write + usage.output * rates.output;

/**
 * The same requests from a host alone. Doubt goes to the host: its cache hits whenever it could, its compaction
 * reads from that cache, and its agent never fetches again what a compaction lost.
 */
export function estimateBareHost(requests: readonly BareRequest[], host: BareHost): BareStep[] {
  const { windowTokens, fixedTokens, rates } = host;
  const limitTokens = windowTokens - Math.min(RESERVE_TOKENS, windowTokens / 4);
  const compactedTokens = fixedTokens + Math.min(KEPT_TOKENS + SUMMARY_TOKENS, windowTokens / 4);
  let removedTokens = 0;
  let previousTokens = 0;
  return requests.map(({ tokens, outputTokens, cachedTokens, freshRate = rates.write }) => {
    const inputCost = (size: number, held: number): number =>
      Math.min(size, held) * rates.read + Math.max(0, size - held) * freshRate;
    // An undo may go back to before a compaction.
    removedTokens = Math.min(removedTokens, Math.max(0, tokens - compactedTokens));
    const held = cachedTokens ?? previousTokens;
    const grownTokens = tokens - removedTokens;
    const compacted = grownTokens > Math.max(limitTokens, compactedTokens + SUMMARY_TOKENS);
    const promptTokens = compacted ? compactedTokens : grownTokens;
    const cost = compacted
      ? inputCost(Math.min(grownTokens, windowTokens), held) +
        SUMMARY_TOKENS * rates.output +
        inputCost(promptTokens, Math.min(held, fixedTokens))
      : inputCost(promptTokens, held);
    removedTokens = tokens - promptTokens;
    previousTokens = promptTokens;
    return { promptTokens, cost: cost + outputTokens * rates.output, compacted };
  });
}
