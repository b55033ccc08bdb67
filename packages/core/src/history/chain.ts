import { byStart } from "../conversation/range.ts";
import type { Compartment } from "../conversation/summary.ts";

/** Of compartments that overlap, the one written first. In path order. */
function withoutOverlap(oldestFirst: readonly Compartment[]): Compartment[] {
  const taken = new Uint8Array(oldestFirst.reduce((last, { end }) => Math.max(last, end), 0) + 1);
  const chosen: Compartment[] = [];
  for (const next of oldestFirst) {
    const tags = taken.subarray(next.start, next.end + 1);
    if (tags.includes(1)) continue;
    tags.fill(1);
    chosen.push(next);
  }
  return chosen.sort(byStart);
}

/** The old ones serve until a run of new ones covers them whole. */
function supersede(old: readonly Compartment[], rebuilt: readonly Compartment[]): Compartment[] {
  const inside = new Uint8Array((old.at(-1)?.end ?? 0) + 1);
  for (const { start, end } of old) inside.fill(1, start + 1, end + 1);
  const whole: Compartment[] = [];
  let run: Compartment[] = [];
  for (const next of rebuilt) {
    if (run.at(-1)?.end !== next.start - 1) run = [];
    if (run.length > 0 || !inside[next.start]) run.push(next);
    if (!inside[next.end + 1]) whole.push(...run.splice(0));
  }
  return withoutOverlap([...whole, ...old]);
}

/** The summaries that were written when a session seemed to have ended, in path order. */
export const endingsIn = (oldestFirst: readonly Compartment[]): Compartment[] =>
  withoutOverlap(oldestFirst.filter(({ kind }) => kind === "ending"));

/** The one chain of compartments that a path shows: in order, with no overlap, perhaps with gaps. */
export function chainOf(oldestFirst: readonly Compartment[]): Compartment[] {
  const links = oldestFirst.filter(({ kind }) => kind !== "ending");
  return [...Map.groupBy(links, (compartment) => compartment.generation)]
    .sort(([a], [b]) => a - b)
    .reduce<Compartment[]>((chain, [, group]) => supersede(chain, withoutOverlap(group)), []);
}
