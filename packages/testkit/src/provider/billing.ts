/** What a request costs, in plain input tokens, under the two kinds of prompt cache. */
import { type Prefix, totalTokens } from "./request.ts";

export interface Usage {
  read: number;
  written: number;
  uncached: number;
  /** What was written is kept for an hour. */
  isLongLived?: boolean;
}

export const PRICES = { read: 0.1, written: 1.25, writtenForAnHour: 2, uncached: 1, output: 5 };
const LOOK_BACK_BLOCKS = 20;
const MIN_CACHED_TOKENS = 1024;

const isCacheable = (prefix: Prefix): boolean => prefix.breakpoint && prefix.tokens >= MIN_CACHED_TOKENS;

/** Entries are written only at breakpoints, and each breakpoint looks a few blocks back for one. */
export function usageAtBreakpoints(prefixes: readonly Prefix[], cached: ReadonlySet<string>): Usage {
  let read = 0;
  let cachedEnd = 0;
  prefixes.forEach((prefix, index) => {
    if (!isCacheable(prefix)) return;
    const reach = prefixes.slice(Math.max(0, index - LOOK_BACK_BLOCKS + 1), index + 1);
    read = Math.max(read, reach.findLast(({ hash }) => cached.has(hash))?.tokens ?? 0);
    cachedEnd = prefix.tokens;
  });
  return { read, written: cachedEnd - read, uncached: totalTokens(prefixes) - cachedEnd };
}

/** The longest prefix seen before is read, and writing is free. */
export function usageByPrefix(prefixes: readonly Prefix[], cached: ReadonlySet<string>): Usage {
  const known = prefixes.findLast(({ hash }) => cached.has(hash))?.tokens ?? 0;
  const read = known < MIN_CACHED_TOKENS ? 0 : known;
  return { read, written: 0, uncached: totalTokens(prefixes) - read };
}

export const costOf = (usage: Usage, outputTokens = 0): number =>
  PRICES.read * usage.read +
  (usage.isLongLived ? PRICES.writtenForAnHour : PRICES.written) * usage.written +
  PRICES.uncached * usage.uncached +
  PRICES.output * outputTokens;

/** Keeps both kinds of cache side by side, so that one run yields both bills. */
export class PromptCache {
  #atBreakpoints = new Set<string>();
  #everyPrefix = new Set<string>();

  charge(prefixes: readonly Prefix[]): { atBreakpoints: Usage; byPrefix: Usage } {
    const atBreakpoints = usageAtBreakpoints(prefixes, this.#atBreakpoints);
    const byPrefix = usageByPrefix(prefixes, this.#everyPrefix);
    for (const prefix of prefixes) {
      this.#everyPrefix.add(prefix.hash);
      if (isCacheable(prefix)) this.#atBreakpoints.add(prefix.hash);
    }
    return { atBreakpoints, byPrefix };
  }

  expire(): void {
    this.#atBreakpoints.clear();
    this.#everyPrefix.clear();
  }
}
