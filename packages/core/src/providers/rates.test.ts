import { expect, it } from "vitest";
import { priced } from "../cost/account.ts";
import { dearerAbove, ratesForFolding } from "./rates.ts";

const NONE = { input: 0, cacheRead: 0, cacheWrite: 0, output: 0 };
const claude = { id: "a/claude-x", prices: { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 } };
const tier = { aboveTokens: 200_000, input: 6, output: 22.5, cacheRead: 0.6, cacheWrite: 7.5 };
const tiered = { ...claude, priceTiers: [tier] };
const uncached = { id: "a/b", prices: { input: 1, output: 2, cacheRead: 0, cacheWrite: 0 } };

it.each([
  ["a five-minute write", claude, { cacheWrite: 1e6 }, 3.75],
  ["a one-hour write", { ...claude, cacheTtlMs: 3_600_000 }, { cacheWrite: 1e6 }, 6],
  ["a long-lived cache that costs no more", { ...uncached, cacheTtlMs: 86_400_000 }, { cacheWrite: 1e6 }, 1],
  ["output where no cache price is listed", uncached, { output: 1e6 }, 2],
  ["a read that has no price of its own", uncached, { cacheRead: 1e6 }, 1],
  ["a prompt at a tier's edge", tiered, { input: 200_000 }, 0.6],
  ["all of a request above it", tiered, { input: 100_000, cacheRead: 200_000, output: 10_000 }, 0.945],
])("prices %s", (_, model, usage, dollars) => {
  const { cost, price } = priced({ ...NONE, ...usage }, model);
  expect(cost * price).toBeCloseTo(dollars, 6);
});

it("values a cache with no listed price only once it has been seen to hit", () => {
  expect([false, true].map((hits) => ratesForFolding(uncached, 0, hits).read)).toEqual([1, 0.1]);
});

it("finds the first tier that is dearer", () => {
  const priceTiers = [tier, { ...claude.prices, aboveTokens: 128_000 }];
  expect(dearerAbove({ ...claude, priceTiers }, 100_000)).toBe(200_000);
  expect(dearerAbove(claude, 100_000)).toBeUndefined();
});
