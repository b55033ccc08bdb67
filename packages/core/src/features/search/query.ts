import { type NamedSpan, spanTerms } from "./dates.ts";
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
  /** The terms of the time that it names, if any. */
  dates: string[];
  /** It asks what the user said. */
  asksOfUser: boolean;
  /** Matches the declaration of an identifier that it holds. */
  declaration?: RegExp;
  /** If it is nothing but identifiers and file names: those, as `plainName` gives them. A hit must hold one. */
  names: string[];
  /** What a line may hold letter for letter, in lower case: the whole query, quotations, paths and dotted names. */
  literals: string[];
  /** Its words as they were typed, in lower case, since stems join words that differ. */
  spellings: string[];
}

function termsFor(word: string): QueryTerm[] {
  if (isUnspaced(word)) return pairsOf(word).map((term) => ({ term, share: 0.6, isPart: false }));
  // The "k" of "k8s" would match everywhere.
  const terms = termsOfWord(word).filter((term, index) => index === 0 || term.length > 1);
  return terms.map((term, index) => ({ term, share: index === 0 ? 1 : 1 / (terms.length - 1), isPart: index > 0 }));
}

const NAMES_THE_USER = /\b(?:the user|user['’]s)\b|^\W*user\b(?![-./])|\buser (?:said|asked|told|want(?:s|ed))\b/i;
/** In a question about the user, these mostly just report that they spoke. In "the user table" one is meant. */
const REPORTING = /^(?:user|ask(?:ed)?|sa(?:y|id)|tell|told|request(?:ed)?|instruct(?:ed|ions?)?|mention(?:ed)?)$/i;
const IDENTIFIER = /\p{Ll}\p{Lu}|\p{Lu}{2}\p{Ll}{2}|[^_]_+[^_]/u;
const DECLARING_WORDS = "function|class|interface|type|enum|struct|trait|def|fn|func|const";
const FILE_NAME = /(?<![\w.-])[\w-]+(?:\.[\w-]+)*\.[a-z]\w{0,4}(?=[^\w/]*$|:\d)/;

/** The same for `maxRetries` and `MAX_RETRIES`. */
export const plainName = (text: string): string => text.toLowerCase().replaceAll("_", "");

function namesIn(text: string): string[] {
  const names = text
    .trim()
    .split(/\s+/)
    .map((token) => {
      const identifiers = wordsOf(token).filter((word) => IDENTIFIER.test(word));
      return identifiers.length > 0 ? identifiers : (token.match(FILE_NAME) ?? []);
    });
  return names.every((some) => some.length > 0) ? names.flat().map(plainName) : [];
}

/** After a keyword, or as a method at the head of a block. */
function declarationOf(text: string): RegExp | undefined {
  const identifiers = wordsOf(text).filter((word) => IDENTIFIER.test(word));
  if (identifiers.length === 0) return undefined;
  const name = `(?:${identifiers.slice(0, MOST_WORDS).join("|")})\\b`;
  return new RegExp(`\\b(?:${DECLARING_WORDS}) ${name}|(?<![\\w.(!])${name}\\(.*\\{$`, "m");
}

export const quotationsIn = (text: string): string[] =>
  [...text.matchAll(/"([^"]+)"|`([^`]+)`/g)].map((match) => match[1] ?? match[2] ?? "");

/** No character of a query is syntax. `date` is the time that it names. */
export function parseQuery(text: string, date?: NamedSpan): Query {
  const all = wordsOf(date ? text.replace(date.text, " ") : text);
  const asksOfUser = NAMES_THE_USER.test(text);
  const reporting = asksOfUser ? all.filter((word) => REPORTING.test(word)) : [];
  const telling = all.filter((word) => !isStopWord(word) && !reporting.includes(word));
  const small = all.length <= FEW_WORDS ? all.filter(isStopWord).flatMap(termsFor) : [];
  // A date may also be what a log or a file name says.
  const dateWords = wordsOf(date?.text ?? "").flatMap(termsFor);
  const found = [
    ...(telling.length > 0 || date ? telling : all).flatMap(termsFor),
    ...small.map(({ term }) => ({ term, share: 0.4, isPart: true })),
    ...reporting.flatMap(termsFor).map(({ term }) => ({ term, share: 0.2, isPart: true })),
    ...dateWords.map(({ term }) => ({ term, share: 0.5 / dateWords.length, isPart: true })),
  ];
  const words = [...Map.groupBy(found, ({ term }) => term).values()]
    .map((same) => same.reduce((best, each) => (each.share > best.share ? each : best)))
    .sort((a, b) => Number(a.isPart) - Number(b.isPart))
    .slice(0, MOST_WORDS);
  const joined = text.match(/\w+(?:[-./:\\]+\w+)+/g) ?? [];
  const literals = [
    ...new Set([text, ...quotationsIn(text), ...joined].map((literal) => literal.trim().toLowerCase())),
  ];
  return {
    text,
    words,
    dates: date ? spanTerms(date) : [],
    asksOfUser,
    names: namesIn(text),
    declaration: declarationOf(text),
    literals,
    spellings: telling.slice(0, MOST_WORDS).map((word) => word.toLowerCase()),
  };
}

/**
 * The words of `text` that the query asks for in any form, as `text` spells them. They are what to mark in it. Parts of
 * an identifier count only where nothing else does.
 */
export function matchingWords(query: string, text: string): string[] {
  const asked = parseQuery(query).words;
  const pieces = [...new Set(wordsOf(text).flatMap((word) => (isUnspaced(word) ? pairsOf(word) : word)))];
  const having = (terms: QueryTerm[]): string[] =>
    pieces.filter((piece) => termsOfWord(piece).some((own) => terms.some(({ term }) => term === own)));
  const whole = having(asked.filter(({ isPart }) => !isPart));
  return whole.length > 0 ? whole : having(asked);
}
