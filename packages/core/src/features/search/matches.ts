import type { Database } from "../../store/driver.ts";
import { matchingIds, type ProjectIndex, serialOf } from "../../store/passages.ts";
import type { Query } from "./query.ts";

/** A term in more passages than this is common. Bounding each list keeps a search quick at any size of store. */
const LONGEST_LIST = 1000;
/** Of a query's common terms, this many of the rarest are also looked up in older passages. */
const MOST_FOLLOWED = 4;
/** This many common terms are looked for together. Each one more costs a pass through a long list, and tells little. */
const MOST_TOGETHER = 8;

export interface Clue {
  /** Its bit in `Matches.bits`. */
  bit: number;
  /** How rare it is, times its share of the query. */
  weight: number;
}

export interface WordClue extends Clue {
  term: string;
  isPart: boolean;
  /** How many passages hold it; an estimate for a common one. */
  count: number;
}

/** Which passages hold which parts of a query. */
export interface Matches {
  words: WordClue[];
  dates: Clue[];
  /** Every passage that holds a word. */
  ids: number[];
  /** By serial number: the clues that a passage holds. */
  bits: Map<number, number>;
}

/** Terms hold no quotation mark, so quoting is all that they need. */
const either = (terms: readonly string[]): string => `(${terms.map((term) => `"${term}"`).join(" OR ")})`;

interface MatchOptions {
  /** As in `Scope`. */
  required?: readonly string[][];
  deadline?: number;
}

export function findMatches(db: Database, index: ProjectIndex, query: Query, options: MatchOptions = {}): Matches {
  const { required = [], deadline = Infinity } = options;
  const list = (expression: string, lastId = index.lastId): number[] => {
    if (performance.now() > deadline || required.some((terms) => terms.length === 0)) return [];
    const inScope = [expression, ...required.map(either)].join(" AND ");
    return matchingIds(db, inScope, index.firstId, lastId, LONGEST_LIST);
  };
  const ids: number[] = [];
  const bits = new Map<number, number>();
  const mark = (found: readonly number[], bit: number): void => {
    for (const id of found) {
      const serial = serialOf(id);
      const held = bits.get(serial) ?? 0;
      if (held === 0) ids.push(id);
      bits.set(serial, held | bit);
    }
  };

  const serialsFrom = (id: number): number => index.lastSerial - serialOf(id) + 1;
  const dateGroups = query.dates.length > 0 ? [query.dates] : [];
  const groups = [...query.words.map(({ term }) => [term]), ...dateGroups].map((terms, position) => {
    const found = list(either(terms));
    const oldest = found.length === LONGEST_LIST ? found.at(-1) : undefined;
    const count = found.length * (oldest ? serialsFrom(index.firstId) / serialsFrom(oldest) : 1);
    const rarity = Math.log(1 + Math.max(0.5, index.passages - count + 0.5) / (count + 0.5));
    mark(found, 1 << position);
    return { terms, bit: 1 << position, oldest, count, rarity };
  });

  // The list for a common term holds only new passages. Older ones that could rank are found through their rare terms.
  const rare = groups.filter(({ oldest, count }) => !oldest && count > 0).flatMap(({ terms }) => terms);
  const common = groups.filter(({ oldest }) => oldest).sort((a, b) => a.count - b.count);
  for (const { terms, bit, oldest } of rare.length > 0 ? common.slice(0, MOST_FOLLOWED) : [])
    mark(list(`${either(terms)} AND ${either(rare)}`, oldest), bit);
  // With several rare terms in the query, a passage that has none of them would not rank.
  if (common.length > 1 && rare.length < 3) {
    const together = common.slice(0, MOST_TOGETHER);
    const allBits = together.reduce((all, { bit }) => all | bit, 0);
    mark(list(together.map(({ terms }) => either(terms)).join(" AND ")), allBits);
  }

  const words = query.words.map(({ term, share, isPart }, position): WordClue => {
    const { bit, count, rarity } = groups[position] as (typeof groups)[number];
    return { term, isPart, bit, count, weight: share * rarity };
  });
  const dates = groups.slice(words.length).map(({ bit, rarity }) => ({ bit, weight: rarity }));
  return { words, dates, ids, bits };
}
