import type { Rates } from "../providers/rates.ts";

/** What the hosts do by themselves: compact this far from the window, keeping the newest messages and a summary. */
const RESERVE_TOKENS = 16_384;
const KEPT_TOKENS = 20_000;
const SUMMARY_TOKENS = 2000;

export interface BareRequest {
  /** The system prompt, the tools and the whole history so far. */
  wholeTokens: number;
  /** The host's last prompt, and how far the history has grown since. */
  previousTokens: number;
  growthTokens: number;
  cachedTokens: number;
  outputTokens: number;
  windowTokens: number;
  /** The system prompt and tools, which a compaction leaves in place and in the cache. */
  fixedTokens: number;
  ratesAt(promptTokens: number): Rates;
}

/**
 * The size of this request without us, and its cost in plain input tokens. The estimate favours the host: its
 * compaction reads from the cache, and its agent never fetches again what a compaction lost.
 */
export function estimateBareHost(request: BareRequest): { bareTokens: number; bareCost: number } {
  const { wholeTokens, previousTokens, growthTokens, cachedTokens, windowTokens, fixedTokens, ratesAt } = request;
  const costOf = (tokens: number, cached: number, output: number): number => {
    const rates = ratesAt(tokens);
    return Math.min(tokens, cached) * rates.read + Math.max(0, tokens - cached) * rates.write + output * rates.output;
  };
  const limitTokens = windowTokens - Math.min(RESERVE_TOKENS, windowTokens / 4);
  const compactedTokens = fixedTokens + Math.min(KEPT_TOKENS + SUMMARY_TOKENS, windowTokens / 4);
  // In a small window the summary shrinks with all else that is kept.
  const summaryTokens = Math.min(SUMMARY_TOKENS, windowTokens / 16);
  // An undo may go back to before a compaction.
  const leastTokens = growthTokens < 0 ? Math.min(wholeTokens, compactedTokens) : 0;
  const tokens = Math.max(0, leastTokens, previousTokens + growthTokens);
  if (tokens <= Math.max(limitTokens, compactedTokens + summaryTokens)) {
    return { bareTokens: tokens, bareCost: costOf(tokens, cachedTokens, request.outputTokens) };
  }
  const compaction = costOf(Math.min(tokens, windowTokens), cachedTokens, summaryTokens);
  const afterwards = costOf(compactedTokens, Math.min(cachedTokens, fixedTokens), request.outputTokens);
  return { bareTokens: compactedTokens, bareCost: compaction + afterwards };
}
