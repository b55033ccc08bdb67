import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { decay } from "./decay.ts";

const cost = (tiers) => tiers.reduce((sum, tier) => sum + [0, 300, 120, 40, 12, 0][tier], 0);
const item = fc.record({ age: fc.nat(3000), importance: fc.integer({ min: 1, max: 100 }) });
const holds = (...args) => fc.assert(fc.property(...args), { seed: 1 });

describe("decay", () => {
  it("doubles the half-life for 25 more points of importance", () => {
    holds(fc.nat(2000), (age) => {
      const [low, high] = decay(
        [
          { age, importance: 40 },
          { age: 2 * age + 1, importance: 65 },
        ],
        Infinity,
        cost,
      );
      return low === high;
    });
  });

  it("stays within the budget", () => {
    holds(fc.array(item), fc.nat(3000), (items, budget) => cost(decay(items, budget, cost)) <= budget);
  });

  it("demotes the oldest first", () => {
    const items = [30, 20, 10, 0].map((age) => ({ age, importance: 50 }));
    expect(decay(items, 1200, cost)).toEqual([1, 1, 1, 1]);
    expect(decay(items, 1100, cost)).toEqual([2, 1, 1, 1]);
  });

  it("never raises a tier that was shown before", () => {
    holds(fc.array(item), fc.nat(3000), fc.nat(500), (items, budget, later) => {
      const before = decay(items, budget, cost);
      const aged = items.map((own, index) => ({ ...own, age: own.age + later, floor: before[index] }));
      return decay(aged, budget, cost).every((tier, index) => tier >= before[index]);
    });
  });
});
