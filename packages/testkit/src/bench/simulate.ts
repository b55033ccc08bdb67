// Runs many more seeds than the tests do: `bun packages/testkit/src/bench/simulate.ts FIRST LAST`.
import { messageOf } from "@magic-context/core";
import { FAULTS, simulate, type Tally } from "../engine/simulation.ts";

const [first = 1, last = 10_000] = process.argv.slice(2).map(Number);
const total: Tally = { requests: 0, folds: 0, refusals: 0, summaries: 0, fileLines: 0 };
for (let seed = first; seed <= last; seed++) {
  try {
    const tally = await simulate(seed, FAULTS);
    for (const key of Object.keys(total) as (keyof Tally)[]) total[key] += tally[key];
  } catch (error) {
    console.log(`seed ${seed}: ${messageOf(error).replace(/\s+/g, " ").slice(0, 300)}`);
    process.exitCode = 1;
  }
}
console.log(`Seeds ${first} to ${last}:`, total);
