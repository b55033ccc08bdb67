import { isDeepStrictEqual } from "node:util";
import type { Place } from "../../store/documents.ts";
import type { Database } from "../../store/driver.ts";
import { type Genre, idsAround, isTalk, isTool, type Kind, kindOf } from "../../store/passages.ts";
import { type Candidate, type Reading, readCandidates } from "./candidates.ts";
import type { Part } from "./documents.ts";
import { excerptOf, lineFitter } from "./excerpt.ts";
import { type Group, hitText } from "./hit-text.ts";
import type { Matches } from "./matches.ts";
import { type OpenPassage, passageReader, type ReadPassage } from "./passages.ts";
import { byScore, type Scored } from "./rank.ts";
import { sequelsOf } from "./sequels.ts";

/**
 * Shares of a score, tuned as the constants of rank.ts were. Below `noise` of the best a passage is no hit. From
 * `joined` of its document's best it is shown too. Each further hit in logs, or in code, keeps `fading` of the last's.
 */
const SHARE = { noise: 0.25, joined: 0.85, fading: 0.9 };
/** The first hits are the likeliest to be right, so they show more of their message. */
const WIDE = { hits: 2, passages: 3 };

export interface Hit extends Place {
  source: Kind;
  /** Roughly where the passage begins in a long entry. */
  offset?: number;
  /** All that is shown of it: the matching lines and what completes them, with secrets redacted. */
  text: string;
  score: number;
  holdsWords: boolean;
}

export interface Hits {
  hits: Hit[];
  /** Matches that are left out of the hits, because the asker's prompt already shows them. */
  inView: Place[];
}

export interface HitOptions extends Omit<Reading, "read" | "fitOf"> {
  matches: Matches;
  limit: number;
}

/** What a message says is one hit, and so is a call with its result. */
function isSameHit(a: OpenPassage, b: OpenPassage): boolean {
  if (a.part === b.part) return true;
  return a.part.call !== undefined && a.thread === b.thread && isDeepStrictEqual(a.part.call, b.part.call);
}

const joins = (best: Candidate, other: Candidate): boolean =>
  other.passage.part === best.passage.part && other.score > best.score * SHARE.joined;

function groupsOf(candidates: readonly Candidate[]): Group[] {
  const least = (candidates[0]?.score ?? 0) * SHARE.noise;
  const groups: Group[] = [];
  for (const candidate of candidates.filter(({ score }) => score >= least)) {
    const group = groups.find(([best]) => isSameHit(best.passage, candidate.passage));
    if (!group) groups.push([candidate]);
    else if (group.length === 1 && joins(group[0], candidate)) group.push(candidate);
  }
  return groups;
}

/** Reorders them, so that what tools printed leaves room for what was said. */
function varied(groups: readonly Group[]): Group[] {
  const counts = new Map<Genre, number>();
  const faded = groups.map(([best, ...others]): Group => {
    const { genre } = best.passage;
    const before = counts.get(genre) ?? 0;
    if (isTool(genre)) counts.set(genre, before + 1);
    return [{ ...best, score: best.score * SHARE.fading ** before }, ...others];
  });
  return faded.sort(([a], [b]) => byScore(a, b));
}

/** Adds the passages around a group's best, those after it first. */
function widened(db: Database, group: Group, { read, fitOf }: Reading): Group {
  const [best] = group;
  if (!isTalk(best.passage.genre)) return group;
  const wide: Group = [...group];
  const around = idsAround(db, [best.id], WIDE.passages - 1);
  for (const side of [around.filter((id) => id > best.id), around.filter((id) => id < best.id).reverse()]) {
    for (const id of side) {
      const passage = wide.length < WIDE.passages ? read(id) : undefined;
      if (passage?.part !== best.passage.part) break;
      if (wide.some((member) => member.id === id)) continue;
      wide.push({ id, score: 0, passage, excerpt: excerptOf(passage.text, fitOf, Infinity) });
    }
  }
  return wide;
}

/** A sequel that is a hit itself is not shown twice. It becomes the next hit, unless it has been one already. */
function completed(db: Database, groups: readonly Group[], reading: Reading): Hit[] {
  const waiting = [...groups];
  const shown = new Set<Part>();
  const hits: Hit[] = [];
  for (let group = waiting.shift(); group; group = waiting.shift()) {
    const [best] = group;
    const { passage, excerpt, score } = best;
    shown.add(passage.part);
    const sequels = sequelsOf(db, best, reading).filter((sequel) => !shown.has(sequel.passage.part));
    const place = waiting.findIndex(([other]) => other.passage.part === sequels[0]?.passage.part);
    if (place >= 0) waiting.unshift(...waiting.splice(place, 1));
    hits.push({
      source: kindOf(passage.genre),
      ...passage.place,
      offset: (passage.entryId && passage.start) || undefined,
      text: hitText(db, group, sequels.slice(place >= 0 ? 1 : 0), reading),
      score,
      holdsWords: excerpt.together > 0,
    });
  }
  return hits;
}

/** Turns the best passages into hits. */
export function readHits(db: Database, ranked: readonly Scored[], options: HitOptions): Hits {
  const { query, matches, limit, visible } = options;
  const readAny = passageReader(db);
  const read: ReadPassage = (id) => {
    const passage = readAny(id);
    return passage && !passage.hidden && !visible?.isUndone(passage) ? passage : undefined;
  };
  const reading = { ...options, read, fitOf: lineFitter(matches.words, query) };
  const { candidates, inView } = readCandidates(ranked, limit, reading);
  const groups = varied(groupsOf(candidates))
    .slice(0, limit)
    .map((group, position) => (position < WIDE.hits ? widened(db, group, reading) : group));
  return { hits: completed(db, groups, reading), inView };
}
