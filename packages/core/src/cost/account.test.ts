import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { savingOf } from "../features/status/layout.ts";
import { account } from "./account.ts";

const terms = { model: { id: "a/b" }, limits: { windowTokens: 200_000 }, meter: { fixedTokens: 5000, scale: 1 } };
const growing = (count) => Array.from({ length: count }, (_, n) => ({ tokens: 10_000 * (n + 1) }));

function accountFor(requests) {
  const rows = [];
  for (const { usage, scale = 1, ...sent } of requests) {
    const tag = rows.length + 1;
    const own = { ...terms, meter: { ...terms.meter, scale } };
    rows.push(account({ model: "a/b", tag, unmanagedTokens: sent.tokens, ...sent }, own, rows.at(-1), usage));
  }
  return rows;
}

describe("a bare host", () => {
  it("pays the read price for what it sent before", () => {
    expect(accountFor(growing(2)).map(({ bareCost }) => bareCost)).toEqual([12_500, 13_500]);
  });

  it("compacts near its window, and never exceeds it", () => {
    const sizes = accountFor(growing(60)).map(({ bareTokens }) => bareTokens);
    expect(sizes.filter((size, index) => size < sizes[index - 1])).toHaveLength(3);
    expect(Math.max(...sizes)).toBe(180_000);
  });

  it("compacts near its own limit on a prompt, where that is far below the window", () => {
    const limited = { ...terms, model: { id: "a/b", inputTokens: 100_000 } };
    const sent = (tokens) => ({ model: "a/b", tag: tokens, tokens, unmanagedTokens: tokens });
    expect(account(sent(110_000), limited, account(sent(80_000), limited)).bareTokens).toBe(27_000);
  });

  it("writes a short summary in a small window", () => {
    const small = { ...terms, limits: { windowTokens: 8000 }, meter: { fixedTokens: 1000, scale: 1 } };
    const sent = (tokens) => ({ model: "a/b", tag: tokens, tokens, unmanagedTokens: tokens });
    const { bareTokens, bareCost } = account(sent(7000), small, account(sent(5000), small));
    const [reading, writing, afterwards] = [5000 * 0.1 + 2000 * 1.25, 500 * 5, 1000 * 0.1 + 2000 * 1.25];
    expect([bareTokens, bareCost]).toEqual([3000, reading + writing + afterwards]);
  });

  it("goes back with an undo, to before its compaction too", () => {
    expect(accountFor([...growing(20), { tokens: 20_000 }]).at(-1).bareTokens).toBe(20_000);
  });

  it("keeps its size when only the meter's scale moves", () => {
    const folded = { tokens: 20_000, unmanagedTokens: 100_000 };
    expect(accountFor([folded, { ...folded, scale: 1.2 }]).map(({ bareTokens }) => bareTokens)).toEqual([1e5, 1e5]);
  });

  it("costs what we cost when we change nothing, whatever the provider's cache does", () => {
    const hits = fc.array(fc.boolean(), { minLength: 1, maxLength: 15 });
    const property = fc.property(hits, fc.boolean(), (hit, billsWrites) => {
      const requests = growing(hit.length).map(({ tokens }, n) => {
        const cacheRead = hit[n] ? tokens - 10_000 : 0;
        const fresh = { input: 0, cacheWrite: 0, [billsWrites ? "cacheWrite" : "input"]: tokens - cacheRead };
        return { tokens, usage: { cacheRead, output: 50, ...fresh } };
      });
      for (const { cost, bareCost } of accountFor(requests)) expect(bareCost).toBeCloseTo(cost);
    });
    fc.assert(property, { seed: 1 });
  });
});

it("blames the provider for a miss only once it has been seen to cache", () => {
  const requests = [0, 0, 20_000, 0, 0].map((cacheRead, n) => {
    const tokens = 10_000 * (n + 1);
    return { tokens, usage: { input: tokens - cacheRead, cacheRead, cacheWrite: 0, output: 0 } };
  });
  expect(accountFor(requests).map(({ miss }) => miss)).toEqual([null, null, null, "provider", "provider"]);
});

it("never takes the host's prompt for empty, however little the provider reports", () => {
  const usage = { input: 10, cacheRead: 0, cacheWrite: 0, output: 0 };
  const [{ cost, bareCost }] = accountFor([{ tokens: 9000, unmanagedTokens: 8200, usage }]);
  expect([cost, bareCost]).toEqual([10, 5]);
});

it("shows no share for a loss that dwarfs the bill so far", () => {
  expect(savingOf({ cost: { ours: 539, bare: 1, unit: "tokens" } })).toMatch(/^-538[^%]*$/);
  expect(savingOf({ cost: { ours: 110, bare: 100, unit: "tokens" } })).toContain("(-10%)");
});
