import { classOf, type Kind, kindOf, serialOf, sizeOf } from "../store/passages.ts";
import type { Matches } from "./matches.ts";

export interface Scored {
  id: number;
  score: number;
}

export const W = {
  b: 0.2,
  p1: 0.6,
  p2: 0.4,
  n1: 0.4,
  n2: 0.25,
  far: 0.15,
  date: 0.6,
  open: 1,
  openShare: 0.1,
  prior: 0.1,
};

/** How far a neighbour's words reach, and how far from a match a hit may be. */
export const CONTEXT_REACH = 7;
export const HIT_REACH = 2;

/** What someone chose to write down or say is a likelier answer than what a tool printed. */
const KIND_WEIGHT: Record<Kind, number> = { memory: 1.2, note: 1.1, compartment: 1, message: 1, commit: 1, tool: 0.9 };
const USUAL_SIZE = 30;

const weightOf = (id: number): number => KIND_WEIGHT[kindOf(id)] * Math.max(1, sizeOf(id) / USUAL_SIZE) ** -W.b;

/** Best first, then newest. */
export const byScore = (a: Scored, b: Scored): number => b.score - a.score || b.id - a.id;

/** The `count` passages whose own words match best. */
export function bestMatches(matches: Matches, kinds: ReadonlySet<Kind>, count: number): number[] {
  const clues = [...matches.words, ...matches.dates];
  const classWeights: number[] = [];
  const scores = new Float64Array(matches.ids.length);
  for (const [position, id] of matches.ids.entries()) {
    const bits = matches.bits[serialOf(id)] as number;
    let sum = 0;
    for (const { bit, weight } of clues) if (bits & bit) sum += weight;
    classWeights[classOf(id)] ??= kinds.has(kindOf(id)) ? weightOf(id) : 0;
    scores[position] = sum * (classWeights[classOf(id)] as number);
  }
  const least = Math.max(Number.MIN_VALUE, scores.toSorted().at(-count) ?? 0);
  const best: Scored[] = [];
  for (const [position, score] of scores.entries())
    if (score >= least) best.push({ id: matches.ids[position] as number, score });
  return best
    .sort(byScore)
    .slice(0, count)
    .map(({ id }) => id);
}

/** What a word counts for when it stands `offset` passages away. An answer seldom repeats its question's words. */
const nearness = (offset: number): number => [W.p2, W.p1, 1, W.n1, W.n2][offset + 2] ?? W.far;

export function keywordScore({ words, dates, bits, openingBits }: Matches, id: number): number {
  const serial = serialOf(id);
  let score = 0;
  for (const { bit, weight } of words) {
    let strength = 0;
    for (let offset = -CONTEXT_REACH; offset <= CONTEXT_REACH; offset++)
      if ((bits[serial + offset] ?? 0) & bit) strength = Math.max(strength, nearness(offset));
    score += weight * strength;
  }
  for (const { bit, weight } of dates) if ((bits[serial] ?? 0) & bit) score += weight * W.date;
  if (openingBits[serial]) score = score * (1 + W.openShare) + W.open;
  return score * weightOf(id) * Math.min(1, sizeOf(id) / USUAL_SIZE) ** W.prior;
}
