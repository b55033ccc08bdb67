import { namedDate } from "./dates.ts";
import { isUnspaced, pairsOf, termsOfWord, wordsOf } from "./terms.ts";

const MOST_WORDS = 24;

const STOP_WORDS = new Set(
  `a about after again all also am an and any are as at be because been before being both but by can could d did didn
  do does doesn doing don during each for from had has have having he her here hers him his how i if in into is isn it
  its just ll m many me might more most much my no nor not of on once only or other our out over own please re s same
  she should so some such t than that the their them then there these they this those through to too up us ve very was
  we were what when where which while who whom whose why will with would you your`.split(/\s+/),
);

export const isStopWord = (word: string): boolean => STOP_WORDS.has(word.toLowerCase());
/** A query this short is a list of keywords rather than a sentence, so every word counts. */
const FEW_WORDS = 3;

export interface QueryTerm {
  term: string;
  /** A word counts as 1, which its parts share. */
  share: number;
  isPart: boolean;
}

export interface Query {
  text: string;
  words: QueryTerm[];
  /** Each list holds the terms of one span of time. */
  dates: string[][];
  /** What a line may hold letter for letter, in lower case: the whole query, quotations, paths and dotted names. */
  literals: string[];
  /** Its words as they were typed, in lower case, since stems join words that differ. */
  spellings: string[];
}

function termsFor(word: string): QueryTerm[] {
  if (isUnspaced(word)) return pairsOf(word).map((term) => ({ term, share: 0.6, isPart: false }));
  const terms = termsOfWord(word);
  return terms.map((term, index) => ({ term, share: index === 0 ? 1 : 1 / (terms.length - 1), isPart: index > 0 }));
}

/** No character of a query is syntax. */
export function parseQuery(text: string, now: number): Query {
  const date = namedDate(text, now);
  const all = wordsOf(date ? text.replace(date.text, " ") : text);
  const telling = all.filter((word) => !isStopWord(word));
  const small = all.length <= FEW_WORDS ? all.filter(isStopWord).flatMap(termsFor) : [];
  // A date may also be what a log or a file name says.
  const dateWords = wordsOf(date?.text ?? "").flatMap(termsFor);
  const found = [
    ...(telling.length > 0 || date ? telling : all).flatMap(termsFor),
    ...small.map(({ term }) => ({ term, share: 0.4, isPart: true })),
    ...dateWords.map(({ term }) => ({ term, share: 0.5 / dateWords.length, isPart: true })),
  ];
  const words = [...Map.groupBy(found, ({ term }) => term).values()]
    .map((same) => same.reduce((best, each) => (each.share > best.share ? each : best)))
    .sort((a, b) => Number(a.isPart) - Number(b.isPart))
    .slice(0, MOST_WORDS);
  const quoted = [...text.matchAll(/"([^"]+)"|`([^`]+)`/g)].map((match) => match[1] ?? match[2] ?? "");
  const joined = text.match(/\w+(?:[-./:\\]+\w+)+/g) ?? [];
  const literals = [...new Set([text, ...quoted, ...joined].map((literal) => literal.trim().toLowerCase()))];
  return {
    text,
    words,
    dates: date ? [date.exact, date.near].filter((terms) => terms.length > 0) : [],
    literals,
    spellings: telling.slice(0, MOST_WORDS).map((word) => word.toLowerCase()),
  };
}
