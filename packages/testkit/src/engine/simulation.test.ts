import { describe, expect, it } from "vitest";
import { FAULTS, simulate } from "./simulation.ts";

// Each driver takes its own half of the seeds.
const seeds = (count) => Array.from({ length: count / 2 }, (_, index) => 2 * index + (process.versions.bun ? 1 : 2));

describe("a simulated session", () => {
  it.each(seeds(14))("fits, pairs, extends and expands across restarts (seed %i)", async (seed) => {
    expect((await simulate(seed, ["restart"])).refusals).toBe(0);
  });

  it.each(seeds(200))("keeps its invariants through all faults mixed (seed %i)", async (seed) => {
    expect((await simulate(seed, FAULTS)).requests).toBeGreaterThanOrEqual(25);
  });
});
