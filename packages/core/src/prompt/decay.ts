import type { Tier } from "../conversation/plan.ts";

/** In entries, for a compartment of importance 50. Each 25 points more double it. */
const HALF_LIFE = 40;
/** The ages, in half-lives, at which P1, P2, P3 and P4 end. */
const TIER_ENDS = [1, 3, 8, 24];
const PRESSURE_STEP = 1.4;

export interface Decaying {
  /** Entries since its end. */
  age: number;
  importance: number;
  /** The tier that it was last shown at, if the budget has not grown since. */
  floor?: Tier;
}

function tierOf({ age, importance, floor = 1 }: Decaying, pressure: number): Tier {
  const halfLives = ((age + 1) * pressure) / (HALF_LIFE * 2 ** ((importance - 50) / 25));
  return Math.max(floor, 1 + TIER_ENDS.filter((end) => halfLives >= end).length) as Tier;
}

/**
 * Picks each item's tier. To fit the budget all ages are multiplied by one factor, so the oldest shrink first. Spare
 * room is left unused.
 */
export function decay(items: readonly Decaying[], budgetTokens: number, tokensAt: (tiers: Tier[]) => number): Tier[] {
  for (let pressure = 1; ; pressure *= PRESSURE_STEP) {
    const tiers = items.map((item) => tierOf(item, pressure));
    if (tiers.every((tier) => tier === 5) || tokensAt(tiers) <= budgetTokens) return tiers;
  }
}
