import type { Compartment, Range } from "../store/compartments.ts";

const byStart = (a: Range, b: Range): number => a.start - b.start;

/** Of compartments that overlap, the one written first. In path order. */
function withoutOverlap(oldestFirst: readonly Compartment[]): Compartment[] {
  const chosen: Compartment[] = [];
  for (const next of oldestFirst) {
    const before = chosen.findLastIndex((other) => other.start <= next.end);
    if ((chosen[before]?.end ?? 0) < next.start) chosen.splice(before + 1, 0, next);
  }
  return chosen;
}

/** The old ones serve until a run of new ones covers them whole. */
function supersede(old: readonly Compartment[], rebuilt: readonly Compartment[]): Compartment[] {
  const insideOld = (tag: number): boolean => old.some(({ start, end }) => start < tag && tag <= end);
  const whole: Compartment[] = [];
  let run: Compartment[] = [];
  for (const next of rebuilt) {
    if (run.at(-1)?.end !== next.start - 1) run = [];
    if (run.length > 0 || !insideOld(next.start)) run.push(next);
    if (!insideOld(next.end + 1)) whole.push(...run.splice(0));
  }
  return withoutOverlap([...whole, ...old]);
}

/** The one chain of compartments that a path shows: in order, with no overlap, perhaps with gaps. */
export function chainOf(oldestFirst: readonly Compartment[]): Compartment[] {
  return [...Map.groupBy(oldestFirst, (compartment) => compartment.generation)]
    .sort(([a], [b]) => a - b)
    .reduce<Compartment[]>((chain, [, group]) => supersede(chain, withoutOverlap(group)), []);
}

/** The parts of `range` that none of `covered` holds. */
export function gapsIn(range: Range, covered: readonly Range[]): Range[] {
  const gaps: Range[] = [];
  let start = range.start;
  for (const next of [...covered.toSorted(byStart), { start: range.end + 1, end: range.end }]) {
    const end = Math.min(next.start - 1, range.end);
    if (start <= end) gaps.push({ start, end });
    start = Math.max(start, next.end + 1);
  }
  return gaps;
}
