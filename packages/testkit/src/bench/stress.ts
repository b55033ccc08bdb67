// Eight processes write one store for a minute while being killed at random.
import { stressStore } from "../engine/stress.ts";

const result = await stressStore({ processes: 8, ms: 60_000, seed: 1 });
console.log(result);
if (result.lost > 0 || result.failures.length > 0 || result.integrity !== "ok") process.exitCode = 1;
