/**
 * Ollama answers a prompt that is too long for its window, with no sign but the count of what it kept. It drops the
 * oldest messages; if that is not enough it cuts to the window, or in newer versions to half of it and a few tokens.
 */

/** Recognises Ollama by its name or its model tags. Other providers may report a low count only because of caching. */
const OLLAMA = /ollama|:(?:latest|[\d.]+b)\b/i;
const LEAST_WINDOW_TOKENS = 2048;
const KEPT_OPENING_TOKENS = 5;
/** Our estimate is seldom this much too high. */
const ESTIMATE_MARGIN = 1.5;

export interface Counts {
  /** What we took the request to hold. */
  sent: number;
  reported: number;
  /** Reported for the last request, if this one can only have added to it. */
  reportedBefore?: number;
}

/** The window of a server that has silently cut the prompt. Undefined if nothing shows that it has. */
export function truncatedWindow(modelId: string, { sent, reported, reportedBefore = 0 }: Counts): number | undefined {
  if (!OLLAMA.test(modelId) || reported < LEAST_WINDOW_TOKENS / 2) return undefined;
  const isRound = reported - 2 ** Math.floor(Math.log2(reported)) <= KEPT_OPENING_TOKENS;
  const wasCut = reported <= reportedBefore || (isRound && sent > reported * ESTIMATE_MARGIN);
  if (!wasCut) return undefined;
  // The window lies between what has fitted and what did not, and is usually a power of two.
  const fitted = Math.max(reported, reportedBefore);
  return Math.floor(Math.min(2 ** Math.ceil(Math.log2(fitted)), Math.max(fitted, sent)));
}
