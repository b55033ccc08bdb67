import { classOf, type Kind, kindOf, serialOf, sizeOf, THREAD_GAP } from "../../store/passages.ts";
import type { Matches } from "./matches.ts";

export interface Scored {
  id: number;
  score: number;
}

/**
 * An answer seldom repeats its question's words. So a word counts in the passage itself, just before it, just after
 * or two before, two after, and anywhere near, by these shares.
 */
const NEARNESS = [1, 0.6, 0.4, 0.3, 0.15];
const CONTEXT_REACH = THREAD_GAP - 1;
/** How far from a match a hit may be. */
export const HIT_REACH = 2;

/** What someone chose to write down or say is a likelier answer than what a tool printed. */
const KIND_WEIGHT: Record<Kind, number> = { memory: 1.2, note: 1.1, compartment: 1, message: 1, commit: 1, tool: 0.9 };
const DATE_WEIGHT = 1.2;
/** What likeness in meaning adds, where the best keyword match has 1: a passage's own, and its neighbours'. */
const MEANING = { own: 0.65, before: 0.2, after: 0.075 };

/** A long passage holds words by chance. */
const weightOf = (id: number): number => KIND_WEIGHT[kindOf(id)] * Math.max(1, sizeOf(id) / 60) ** -0.2;
/** Marks down a very short message such as "Done.", which may stand next to any match and answers little. */
const substanceOf = (id: number): number => (kindOf(id) === "message" ? Math.min(1, sizeOf(id) / 30) ** 0.1 : 1);

/** Best first, then newest. */
export const byScore = (a: Scored, b: Scored): number => b.score - a.score || b.id - a.id;

/** The `count` best of the wanted kinds. Most of a long list is turned away by one comparison. */
export function topIds(ids: readonly number[], scores: Float32Array, count: number, kinds: Set<Kind>): number[] {
  const best: Scored[] = [];
  let least = -Infinity;
  for (let position = 0; position < scores.length; position++) {
    const score = scores[position] as number;
    if (score <= least || !kinds.has(kindOf(ids[position] as number))) continue;
    if (best.push({ id: ids[position] as number, score }) < count * 2) continue;
    best.sort(byScore).length = count;
    least = (best.at(-1) as Scored).score;
  }
  best.sort(byScore);
  return best.slice(0, count).map(({ id }) => id);
}

/** The passages whose own words match best. */
export function bestMatches({ words, dates, ids, bits }: Matches, kinds: Set<Kind>, count: number): number[] {
  const clues = [...words, ...dates];
  const classWeights: number[] = [];
  const scores = new Float32Array(ids.length);
  ids.forEach((id, position) => {
    const held = bits.get(serialOf(id)) as number;
    let sum = 0;
    for (const { bit, weight } of clues) if (held & bit) sum += weight;
    classWeights[classOf(id)] ??= weightOf(id);
    scores[position] = sum * (classWeights[classOf(id)] as number);
  });
  return topIds(ids, scores, count, kinds);
}

function keywordScore({ words, dates, bits }: Matches, id: number): number {
  const at = (offset: number): number => bits.get(serialOf(id) + offset) ?? 0;
  let around = 0;
  for (let offset = -CONTEXT_REACH; offset <= CONTEXT_REACH; offset++) around |= at(offset);
  const places = [at(0), at(-1), at(1) | at(-2), at(2), around];
  let score = 0;
  for (const { bit, weight } of words) score += weight * (NEARNESS[places.findIndex((held) => held & bit)] ?? 0);
  for (const { bit, weight } of dates) if (at(0) & bit) score += weight * DATE_WEIGHT;
  return score * weightOf(id) * substanceOf(id);
}

/** Cosines mean something else in each model, so they are scaled from the candidates' median to their best. */
function scaledLikeness(cosines: ReadonlyMap<number, number>): (serial: number) => number | undefined {
  const sorted = Float64Array.from(cosines.values()).sort();
  const [usual = 0, best = 0] = [sorted[(sorted.length - 1) >> 1], sorted.at(-1)];
  return (serial) => {
    const cosine = cosines.get(serial);
    return cosine === undefined ? undefined : Math.max(0, cosine - usual) / (best - usual || 1);
  };
}

/** Best first. `cosines` are by serial number; a passage without one is taken to mean what its words say. */
export function rank(ids: readonly number[], matches: Matches, cosines?: ReadonlyMap<number, number>): Scored[] {
  const keywordScores = ids.map((id) => keywordScore(matches, id));
  const top = keywordScores.reduce((a, b) => Math.max(a, b), 0) || 1;
  const likeness = cosines && scaledLikeness(cosines);
  const scored = ids.map((id, position) => {
    const serial = serialOf(id);
    const byWords = (keywordScores[position] as number) / top;
    const byMeaning = likeness
      ? MEANING.own * (likeness(serial) ?? byWords) +
        MEANING.before * (likeness(serial - 1) ?? 0) +
        MEANING.after * (likeness(serial + 1) ?? 0)
      : 0;
    return { id, score: byWords + byMeaning * substanceOf(id) ** 2 };
  });
  return scored.filter(({ score }) => score > 0).sort(byScore);
}
