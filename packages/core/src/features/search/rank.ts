// The first pass, which reads no text. Its constants were tuned on the searches of one recorded coding session, and
// checked on another and on LoCoMo. docs/benchmarks.md has the figures.
import {
  CLASSES,
  classOf,
  type Genre,
  genreOf,
  isTalk,
  isTool,
  serialOf,
  sizeOf,
  THREAD_GAP,
} from "../../store/passages.ts";
import type { Matches } from "./matches.ts";
import type { Query } from "./query.ts";

export interface Scored {
  id: number;
  score: number;
}

/**
 * An answer seldom repeats its question's words. So a word also counts, by these shares, in the passage just before,
 * in the one before that or just after, and anywhere near. What a tool printed answers nobody, and leans little on its neighbours.
 */
const NEARNESS = { prose: [1, 0.6, 0.4, 0.2], tool: [1, 0.2, 0.2, 0.1] };
const CONTEXT_REACH = THREAD_GAP - 1;
/** How far from a match a hit may be. */
export const HIT_REACH = 2;

/** What someone chose to write down or say is a likelier answer than what a tool printed, and files are printed most. */
const GENRE_WEIGHT: Record<Genre, number> = {
  memory: 1.2,
  note: 1.1,
  compartment: 1,
  commit: 1,
  user: 1,
  agent: 1,
  output: 0.85,
  code: 0.75,
};
/** For the user's words, when the query asks what the user said. They are few, and seldom in the asker's terms. */
const ASKED_WEIGHT = 2.5;
const DATE_WEIGHT = 1.2;
/** What likeness in meaning adds, where the best keyword match has 1: a passage's own, and that of the one before. */
const MEANING = { own: 0.75, before: 0.2 };

/** A long passage holds words by chance. */
const weightOf = (id: number): number => GENRE_WEIGHT[genreOf(id)] * Math.max(1, sizeOf(id) / 60) ** -0.2;
/** Marks down a very short message such as "Done.", which may stand next to any match and answers little. */
const substanceOf = (id: number): number => (isTalk(genreOf(id)) ? Math.min(1, sizeOf(id) / 30) ** 0.1 : 1);

/** Best first, then newest. */
export const byScore = (a: Scored, b: Scored): number => b.score - a.score || b.id - a.id;

/** So many passages, to be chosen among some genres. */
export interface Quota {
  genres: readonly Genre[];
  count: number;
}

/** The best for each quota in turn. Most of a long list is turned away by one comparison. */
export function topIds(ids: readonly number[], scores: Float32Array, quotas: readonly Quota[]): number[] {
  const pools = quotas.map((quota) => ({ ...quota, best: [] as Scored[], least: -Infinity }));
  const poolOfClass = Array.from({ length: CLASSES }, (_, each) =>
    pools.find(({ genres }) => genres.includes(genreOf(each))),
  );
  for (let position = 0; position < scores.length; position++) {
    const id = ids[position] as number;
    const score = scores[position] as number;
    const pool = poolOfClass[classOf(id)];
    if (!pool || score <= pool.least || pool.best.push({ id, score }) < pool.count * 2) continue;
    pool.best.sort(byScore).length = pool.count;
    pool.least = (pool.best.at(-1) as Scored).score;
  }
  return pools.flatMap(({ best, count }) => best.sort(byScore).slice(0, count)).map(({ id }) => id);
}

/** The passages whose own words match best. */
export function bestMatches({ words, dates, ids, bits }: Matches, quotas: readonly Quota[]): number[] {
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
  return topIds(ids, scores, quotas);
}

function keywordScore({ words, dates, bits }: Matches, id: number): number {
  const serial = serialOf(id);
  const at = (offset: number): number => bits.get(serial + offset) ?? 0;
  let around = 0;
  for (let offset = -CONTEXT_REACH; offset <= CONTEXT_REACH; offset++) around |= at(offset);
  const places = [at(0), at(-1), at(-2) | at(1), around];
  const shares = isTool(genreOf(id)) ? NEARNESS.tool : NEARNESS.prose;
  let score = 0;
  for (const { bit, weight } of words) {
    if (around & bit) score += weight * (shares[places.findIndex((held) => held & bit)] as number);
  }
  for (const { bit, weight } of dates) if (at(0) & bit) score += weight * DATE_WEIGHT;
  return score * weightOf(id) * substanceOf(id);
}

/** Cosines mean something else in each model, so they are scaled from the candidates' median to their best. */
function scaledLikeness(cosines: ReadonlyMap<number, number>): (serial: number) => number | undefined {
  const sorted = Float64Array.from(cosines.values()).sort();
  const usual = sorted[(sorted.length - 1) >> 1] ?? 0;
  const best = sorted.at(-1) ?? 0;
  return (serial) => {
    const cosine = cosines.get(serial);
    return cosine === undefined ? undefined : Math.max(0, cosine - usual) / (best - usual || 1);
  };
}

/** Best first. `cosines` are by serial number; a passage without one is taken to mean what its words say. */
export function rank(
  ids: readonly number[],
  matches: Matches,
  { asksOfUser }: Query,
  cosines?: ReadonlyMap<number, number>,
): Scored[] {
  const keywordScores = ids.map((id) => keywordScore(matches, id));
  const top = keywordScores.reduce((a, b) => Math.max(a, b), 0) || 1;
  const likeness = cosines && scaledLikeness(cosines);
  const scored = ids.map((id, position) => {
    const serial = serialOf(id);
    const byWords = (keywordScores[position] as number) / top;
    const byMeaning = likeness
      ? MEANING.own * (likeness(serial) ?? byWords) + MEANING.before * (likeness(serial - 1) ?? 0)
      : 0;
    const asked = asksOfUser && genreOf(id) === "user" ? ASKED_WEIGHT : 1;
    return { id, score: asked * (byWords + byMeaning * substanceOf(id) ** 2) };
  });
  return scored.filter(({ score }) => score > 0).sort(byScore);
}
