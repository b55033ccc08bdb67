import { sumOf } from "../../basics/numbers.ts";
import type { Place } from "../../store/documents.ts";
import type { Database } from "../../store/driver.ts";
import { type Kind, kindOf, messageBefore } from "../../store/passages.ts";
import { excerptOf, lineFitter } from "./excerpt.ts";
import type { WordClue } from "./matches.ts";
import { type OpenPassage, passageReader } from "./passages.ts";
import type { Query } from "./query.ts";
import { byScore, type Scored } from "./rank.ts";
import type { Visible } from "./visible.ts";

/** This many more passages are read than were asked for, since reading one can still raise its score. */
const SPARE_HITS = 10;
/** A file that was read many times is that many passages, and each costs time to tell from a new one. */
const MOST_REPEATS = 30;
const MOST_JOINED_LINES = 4;
/** A match that the prompt already shows is pointed to, if one of its lines holds this share of the query. */
const IN_VIEW = { most: 5, share: 0.5 };
const TOGETHER_BONUS = 0.1;
const LITERAL_BONUS = 0.5;
/** A question shares a query's words and meaning, but its answer is what is wanted, unless the query quotes it. */
const QUESTION_PENALTY = 0.6;
/** A session's first message states its task, and the one after a question holds what was asked for. */
const TELLING_BONUS = 0.2;

const questionShareOf = (text: string): number =>
  sumOf(text.split(/(?<=[.!?]\s|[\n。？])/), (each) => (/[?？]\s*$/.test(each) ? each.length : 0)) / text.length;

/** What a message's part in its conversation does to its score. */
function weightInTalk({ text, place }: OpenPassage, before: OpenPassage | undefined, literal: number): number {
  const isTelling = place.tag === 1 || (before && questionShareOf(before.text) > 0);
  return (isTelling ? 1 + TELLING_BONUS : 1) * (1 - QUESTION_PENALTY * questionShareOf(text) * (1 - literal));
}

export interface Hit extends Place {
  source: Kind;
  /** Roughly where the passage begins in a long entry. */
  offset?: number;
  /** The matching lines, with secrets redacted. */
  text: string;
  score: number;
  holdsWords: boolean;
}

export interface Hits {
  hits: Hit[];
  /** Matches that are left out of the hits, because the asker's prompt already shows them. */
  inView: Place[];
}

export interface HitOptions {
  query: Query;
  words: readonly WordClue[];
  limit: number;
  visible?: Visible;
}

interface Found extends Scored {
  key: string;
  matching: string[];
  hit: Hit;
}

/** Reads the best passages. A document is one hit, and so is a text that was printed many times. */
export function readHits(db: Database, ranked: readonly Scored[], options: HitOptions): Hits {
  const { query, words, limit, visible } = options;
  const read = passageReader(db);
  const fitOf = lineFitter(words, query);
  const found: Found[] = [];
  const texts = new Set<string>();
  const keys = new Set<string>();
  const inView = new Map<string, Place>();
  let opened = 0;
  for (const { id, score: rough } of ranked) {
    if (keys.size >= limit + SPARE_HITS || (keys.size > 0 && opened >= limit + SPARE_HITS + MOST_REPEATS)) break;
    const passage = read(id);
    if (!passage || passage.hidden || visible?.isUndone(passage)) continue;
    const { key, entryId, place } = passage;
    const isShown = visible?.entry(passage);
    if (isShown && (inView.size >= IN_VIEW.most || entryId === visible?.questionId)) continue;
    if (!isShown) opened++;
    if (texts.has(passage.text)) continue;
    const { text, matching, together, literal } = excerptOf(passage.text, fitOf);
    if (isShown || (visible && matching.every(visible.line))) {
      if (together >= IN_VIEW.share && inView.size < IN_VIEW.most) inView.set(key, place);
      continue;
    }
    if (texts.has(text)) continue;
    texts.add(text).add(passage.text);
    keys.add(key);
    const source = kindOf(id);
    const inTalk = source === "message" ? weightInTalk(passage, read(messageBefore(db, id)), literal) : 1;
    const score = rough * inTalk * (1 + TOGETHER_BONUS * together + LITERAL_BONUS * literal);
    const offset = (entryId && passage.start) || undefined;
    found.push({ id, score, key, matching, hit: { source, ...place, offset, text, score, holdsWords: together > 0 } });
  }
  const byDocument = Map.groupBy(found.sort(byScore), ({ key }) => key);
  return { hits: [...byDocument.values()].slice(0, limit).map(joined), inView: [...inView.values()] };
}

/** A document's best passage, with new lines from those of its other passages that match about as well. */
function joined(passages: readonly Found[]): Hit {
  const [{ hit }, ...others] = passages as [Found, ...Found[]];
  const lines = others.filter(({ score }) => score > hit.score * 0.75).flatMap(({ matching }) => matching);
  const more = [...new Set(lines)].filter((line) => !hit.text.includes(line)).slice(0, MOST_JOINED_LINES);
  return { ...hit, text: [hit.text, ...more].join("\n… ") };
}
