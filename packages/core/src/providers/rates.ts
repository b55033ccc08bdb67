import { isClaude, type Model, type Prices, type PriceTier } from "./model.ts";

/** Prices as multiples of the model's plain input price for a small prompt. */
export interface Rates {
  input: number;
  read: number;
  write: number;
  output: number;
}

/** Without real prices, prefill time on a local model behaves like these. */
const USUAL_RATES: Rates = { input: 1, read: 0.1, write: 1.25, output: 5 };
/** Catalogs list only the price of Claude's five-minute cache. */
const LONG_CACHE = { ttlMs: 3_600_000, write: 2 };

const tiersOf = ({ priceTiers = [] }: Model): PriceTier[] =>
  priceTiers.filter(({ input }) => input > 0).sort((a, b) => a.aboveTokens - b.aboveTokens);

/** The rates of a request whose prompt has this size. What has no price of its own costs as much as plain input. */
export function ratesOf(model: Model, promptTokens = 0): Rates {
  const writesLong = isClaude(model) && (model.cacheTtlMs ?? 0) >= LONG_CACHE.ttlMs;
  const base = model.prices;
  if (!base?.input) return writesLong ? { ...USUAL_RATES, write: LONG_CACHE.write } : USUAL_RATES;
  const prices: Prices = tiersOf(model).findLast(({ aboveTokens }) => promptTokens > aboveTokens) ?? base;
  const input = prices.input / base.input;
  return {
    input,
    read: prices.cacheRead / base.input || (input * base.cacheRead) / base.input || input,
    write: Math.max(prices.cacheWrite / base.input, writesLong ? input * LONG_CACHE.write : input),
    output: prices.output / base.input,
  };
}

/** The rates to decide on folds by. A cache that is seen to hit is worth keeping, even if its price is not listed. */
export function ratesForFolding(model: Model, promptTokens: number, isSeenToCache: boolean): Rates {
  const rates = ratesOf(model, promptTokens);
  return isSeenToCache && !model.prices?.cacheRead ? { ...rates, read: rates.input * USUAL_RATES.read } : rates;
}

/** The smallest prompt size, from `leastTokens` on, above which every token costs more. */
export function dearerAbove(model: Model, leastTokens: number): number | undefined {
  const isDearer = (tokens: number): boolean => ratesOf(model, tokens + 1).input > ratesOf(model, tokens).input;
  return tiersOf(model).find(({ aboveTokens }) => aboveTokens >= leastTokens && isDearer(aboveTokens))?.aboveTokens;
}
