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
  date: 1.2,
  open: 1,
  openShare: 0.35,
  prior: 0.1,
  d: 0.5,
  dp: 0.4,
  dn: 0,
  dopen: 0,
  dprior: 0,
};

/** How far a neighbour's words reach, and how far from a match a hit may be. */
export const CONTEXT_REACH = 7;
export const HIT_REACH = 2;

/** What someone chose to write down or say is a likelier answer than what a tool printed. */
const KIND_WEIGHT: Record<Kind, number> = { memory: 1.2, note: 1.1, compartment: 1, message: 1, commit: 1, tool: 0.9 };
const USUAL_SIZE = 30;

const weightOf = (id: number): number => KIND_WEIGHT[kindOf(id)] * Math.max(1, sizeOf(id) / 60) ** -W.b;

/** Best first, then newest. */
export const byScore = (a: Scored, b: Scored): number => b.score - a.score || b.id - a.id;

/** The `count` best of the wanted kinds. Most of a long list is turned away by one comparison. */
export function topIds(
  ids: readonly number[],
  scores: Float32Array,
  count: number,
  kinds: ReadonlySet<Kind>,
): number[] {
  const best: Scored[] = [];
  let least = -Infinity;
  for (let position = 0; position < scores.length; position++) {
    const score = scores[position] as number;
    if (score <= least || !kinds.has(kindOf(ids[position] as number))) continue;
    if (best.push({ id: ids[position] as number, score }) < count * 2) continue;
    best.sort(byScore).length = count;
    least = (best.at(-1) as Scored).score;
  }
  return best
    .sort(byScore)
    .slice(0, count)
    .map(({ id }) => id);
}

/** The passages whose own words match best. */
export function bestMatches({ words, dates, ids, bits }: Matches, kinds: ReadonlySet<Kind>, count: number): number[] {
  const clues = [...words, ...dates];
  const classWeights: number[] = [];
  const scores = new Float32Array(ids.length);
  ids.forEach((id, position) => {
    const held = bits[serialOf(id)] as number;
    let sum = 0;
    for (const { bit, weight } of clues) if (held & bit) sum += weight;
    classWeights[classOf(id)] ??= weightOf(id);
    scores[position] = sum * (classWeights[classOf(id)] as number);
  });
  return topIds(ids, scores, count, kinds);
}

/** What a word counts for when it stands `offset` passages away. An answer seldom repeats its question's words. */
const nearness = (offset: number): number => [W.p2, W.p1, 1, W.n1, W.n2][offset + 2] ?? W.far;

function keywordScore({ words, dates, bits, openingBits }: Matches, id: number): number {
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

export function rank(ids: readonly number[], matches: Matches, cosines?: ReadonlyMap<number, number>): Scored[] {
  const scored = ids.map((id) => ({ id, score: keywordScore(matches, id) }));
  if (!cosines?.size) return scored.sort(byScore);
  const sorted = Float64Array.from(cosines.values()).sort();
  const [usual, best] = [sorted[sorted.length >> 1] as number, sorted.at(-1) as number];
  const top = Math.max(...scored.map(({ score }) => score)) || 1;
  const like = (serial: number): number => Math.max(0, ((cosines.get(serial) ?? 0) - usual) / (best - usual || 1));
  return scored
    .map(({ id, score }) => {
      const serial = serialOf(id);
      const own = cosines.has(serial) ? like(serial) : score / top;
      return {
        id,
        score:
          score / top +
          W.d *
            (own + W.dp * like(serial - 1) + W.dn * like(serial + 1)) *
            (matches.openingBits[serial] ? 1 + W.dopen : 1) *
            Math.min(1, sizeOf(id) / USUAL_SIZE) ** W.dprior,
      };
    })
    .sort(byScore);
}
