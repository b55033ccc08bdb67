// The particulars of a text are its numbers, names, paths, flags and negations. Code cannot tell whether two texts mean
// the same, but it can tell whether these have survived. In doubt it says no, which at worst leaves a duplicate.
import { stemmer } from "stemmer";

/** Words that name nothing, so that a rewording may add, drop or exchange them. */
const PLAIN = new Set(
  `a an the this that these those it its they their them there here i we our us you your my me he she one all each every
  any some both whole and or but so then if when while because since as than also just only always now currently still
  of in on at to for from by with via into per about instead rather longer ever more is are was were be been being am
  has have had do does did done can could may might must shall should will would need needs please note remember
  basically today yesterday seems turns out found user agent project use uses used using run runs execute executes keep
  keeps kept make makes made sure ensure set sets get gets go goes come comes hold holds live lives listen listens put
  prefer prefers want wants like likes stored stores located defined called named which who what where`.split(/\s+/),
);
const NEGATIONS = new Set(
  `no not never none nothing nobody neither nor cannot dont without avoid avoids except forbidden prohibited banned
  disallowed не нет никогда нельзя без nicht nie niemals kein keine keinen ohne pas jamais sans nunca sin não
  不 没 勿 别 禁 无 ない ません`.split(/\s+/),
);
const NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split(" ");
const UNITS: Record<string, string> = {
  ms: "ms|milliseconds?",
  s: "s|secs?|seconds?",
  min: "mins?|minutes?",
  h: "h|hrs?|hours?",
  d: "d|days?",
  w: "weeks?",
  mo: "months?",
  y: "years?",
  "%": "%|percent",
  kb: "kb",
  mb: "mb",
  gb: "gb",
};
/** The word after one of these is a name even in lower case, as in "use pnpm". */
const INTRODUCES_NAME = /^(use[sd]?|using|via|with|prefers?|called|named)$/i;
const PLURAL_VERB = /^(are|were|have|get|go|use|run|live|must|should)$/;

/** In scripts without spaces, each character counts as a word. */
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}`;
const WORD = new RegExp(String.raw`ない|ません|[${UNSPACED}]|[^\s${UNSPACED}()[\]{}"“”«»\x60,;、]+`, "gu");
const CLAUSE_END = /[,;.!?](?:\s|$)|[，；。！？]|\s(?:but|because|since|so|[—–-]|and(?= always| use))\s/i;

interface Word {
  text: string;
  /** What it is compared by: a literal itself, or else its stem. */
  key: string;
  /** A literal is a number, path, flag or identifier, and must survive letter for letter. */
  kind: "literal" | "name" | "negation" | "plain" | "other";
}
type Clause = Word[];

/** Spells alike what is only spelt differently: "1,000" and "1000", "three seconds" and "3s", "isn't" and "is not". */
function respelt(text: string): string {
  let result = text
    .normalize("NFKC")
    .replace(/\b(?:can|won|(\w+)n)['’]t\b/gi, "$1 not")
    .replace(/(?<=\p{L})['’]s\b/gu, "")
    .replace(/\b(instead of|rather than)\b/gi, "not")
    .replace(/(?<=\b\d{1,3}),(?=\d{3}\b)/g, "")
    .replace(/(?<![\w/.-])[a-z]+(?![\w/-])/gi, (word) => {
      const number = NUMBERS.indexOf(word.toLowerCase());
      // "One" is mostly a pronoun.
      return number < 0 || number === 1 ? word : String(number);
    });
  for (const [unit, spellings] of Object.entries(UNITS)) {
    result = result.replace(new RegExp(`(?<=\\d)[ -]?(?:${spellings})(?!\\w)`, "gi"), unit);
  }
  return result;
}

const isLiteral = (word: string): boolean => /\p{N}|^--?\p{L}|[/\\_@=$#+]|\.\p{L}|\p{Ll}\p{Lu}|^[<>≤≥]$/u.test(word);

function wordOf(text: string, before: string | undefined, quoted: ReadonlySet<string>): Word {
  if (isLiteral(text)) return { text, key: text, kind: "literal" };
  const lower = text.toLowerCase();
  const word = { text, key: stemmer(lower) };
  if (NEGATIONS.has(lower)) return { ...word, kind: "negation" };
  if (quoted.has(text)) return { ...word, kind: "name" };
  if (PLAIN.has(lower)) return { ...word, kind: "plain" };
  const isCapitalised = before === undefined ? /^\p{Lu}{2}/u.test(text) : /^\p{Lu}/u.test(text);
  return { ...word, kind: isCapitalised || INTRODUCES_NAME.test(before ?? "") ? "name" : "other" };
}

const splitWords = (text: string): string[] =>
  (text.match(WORD) ?? [])
    .map((word) => word.replace(/^['‘*:]+|['’*:.!?]+$/g, ""))
    .filter((word) => /[\p{L}\p{N}<>≤≥]/u.test(word));

function clausesOf(text: string): Clause[] {
  const spelt = respelt(text);
  const quoted = new Set(spelt.match(/`[^`]+`/g)?.flatMap(splitWords));
  return spelt.split(CLAUSE_END).map((clause) => {
    const words = splitWords(clause);
    return words.map((word, at) => wordOf(word, words[at - 1], quoted));
  });
}

const isTelling = ({ kind }: Word): boolean => kind !== "plain" && kind !== "negation";
const isValue = ({ kind }: Word): boolean => kind === "literal" || kind === "name";
const keysOf = (words: readonly Word[]): Set<string> => new Set(words.map(({ key }) => key));
const textsOf = (words: readonly Word[]): string[] => [...new Set(words.map(({ text }) => text))];

function missingFrom(clauses: readonly Clause[], words: readonly Word[]): Word[] {
  const keys = keysOf(clauses.flat());
  return words.filter(({ key }) => !keys.has(key));
}

/** What a clause denies: the words after its negation, or in "npm is never used" those before. */
function deniedIn(clause: Clause): Word[] {
  const at = clause.findIndex(({ kind }) => kind === "negation");
  if (at < 0) return [];
  const after = clause.slice(at).filter(isTelling);
  return after.length > 0 ? after : clause.filter(isTelling);
}

function negationsLost(from: readonly Clause[], to: readonly Clause[]): string[] {
  const denied = keysOf(to.flatMap(deniedIn));
  const denials = to.filter((clause) => deniedIn(clause).length > 0);
  return from.map(deniedIn).flatMap((words) => {
    const [first] = words;
    const survives = !first || (denied.has(first.key) && missingFrom(denials, words).length === 0);
    return survives ? [] : `not ${textsOf(words).join(" ")}`;
  });
}

const particularsLost = (from: readonly Clause[], to: readonly Clause[]): string[] => [
  ...textsOf(missingFrom(to, from.flat().filter(isValue))),
  ...negationsLost(from, to),
];

/** A capital at the start shows no name, but a singular verb after it does, as in "Redis holds the sessions". */
function openingName([first = []]: readonly Clause[]): Word[] {
  const [subject, verb, next] = first;
  const isSingular = /^(\w+s|must|can|will|should)$/.test(verb?.text ?? "") && !PLURAL_VERB.test(next?.text ?? "");
  return subject && isSingular && isTelling(subject) && !/(ed|ing|ly)$/.test(subject.text) ? [subject] : [];
}

/** All the words of a statement, if the result has none of them. */
function whollyDropped(statement: Clause, result: readonly Clause[]): Word[] {
  const words = statement.filter(isTelling);
  return words.length > 1 && missingFrom(result, words).length === words.length ? words : [];
}

/** Words in whose place the other text has another, as "staging" and "production" in "Deploy to … first". */
function contrasts(own: readonly Clause[], other: readonly Clause[]): Word[] {
  const placed = (clauses: readonly Clause[], against: readonly Clause[]): [Word, string][] =>
    clauses.flatMap((clause) =>
      missingFrom(against, clause.filter(isTelling)).map((word): [Word, string] => {
        const at = clause.indexOf(word);
        return [word, `${clause[at - 1]?.key} ${clause[at + 1]?.key}`];
      }),
    );
  const places = new Set(placed(other, own).map(([, place]) => place));
  return placed(own, other).flatMap(([word, place]) => (places.has(place) ? word : []));
}

/** Literals of one source that stand, in the result, only beside the words of another. */
function misplaced(own: readonly Clause[], others: readonly Clause[], result: readonly Clause[]): Word[] {
  const ownWords = missingFrom(others, own.flat().filter(isTelling));
  const ownKeys = keysOf(ownWords.filter(({ kind }) => kind !== "literal"));
  const otherKeys = keysOf(missingFrom(own, others.flat().filter(isTelling)).filter(({ kind }) => kind !== "literal"));
  const strays = result
    .flatMap(splitAtAnd)
    .filter((clause) => keysOf(clause).isDisjointFrom(ownKeys) && !keysOf(clause).isDisjointFrom(otherKeys));
  const strayKeys = keysOf(strays.flat());
  const isSaidApart = !keysOf(result.flat()).isDisjointFrom(ownKeys);
  return ownWords.filter(({ kind, key }) => isSaidApart && kind === "literal" && strayKeys.has(key));
}

/** "A is 1 and B is 2" is two statements, but "A and B are 1" is one. */
function splitAtAnd(clause: Clause): Clause[] {
  const at = clause.findIndex(({ key }, index) => key === "and" && clause[index - 1]?.kind === "literal");
  return at < 0 ? [clause] : [clause.slice(0, at), ...splitAtAnd(clause.slice(at + 1))];
}

/** Why `text` cannot stand for all of `sources`, as in "it loses 8081". Undefined if it can. */
export function flawInRewording(sources: readonly string[], text: string): string | undefined {
  const result = clausesOf(text);
  const all = sources.map(clausesOf);
  const lost = all.flatMap((own) => {
    const others = all.filter((other) => other !== own);
    // One text that is being shortened may shed an aside. In a merge, each clause counts.
    const statements = others.length > 0 ? own : [own.flat()];
    const dropped = statements.flatMap((statement) => whollyDropped(statement, result));
    const names = [...openingName(own), ...dropped, ...others.flatMap((other) => contrasts(own, other))];
    return [...particularsLost(own, result), ...textsOf(missingFrom(result, names))];
  });
  if (lost.length > 0) return `it loses ${[...new Set(lost)].join(", ")}`;
  const invented = particularsLost(result, all.flat());
  if (invented.length > 0) return `it adds ${invented.join(", ")}`;
  const statements = all.flat().flatMap(splitAtAnd);
  const moved = statements.flatMap((own) => misplaced([own], statements.toSpliced(statements.indexOf(own), 1), result));
  return moved.length > 0 ? `it says ${textsOf(moved).join(", ")} of something else` : undefined;
}

/**
 * Why `text` cannot replace `old`. A correction may change the statements that it speaks of, but drop no other. A text
 * that brings nothing new is no correction, and may lose nothing.
 */
export function flawInCorrection(old: string, text: string): string | undefined {
  const before = clausesOf(old).flatMap(splitAtAnd);
  const after = clausesOf(text);
  const said = keysOf(after.flat());
  const isUntouched = (clause: Clause): boolean => {
    const others = before.filter((other) => other !== clause);
    const ownWords = missingFrom(others, clause.filter(isTelling));
    return ownWords.some(({ kind }) => kind !== "literal") && keysOf(ownWords).isDisjointFrom(said);
  };
  const isReversal = before.some(isDenial) !== after.some(isDenial);
  const isNews = particularsLost(after, before).length > 0 || contrasts(after, before).length > 0 || isReversal;
  const changesSubject = keysOf(before.flat().filter(isTelling)).isDisjointFrom(said);
  const isVaguer = changesSubject && hasLiteral(before) && !hasLiteral(after);
  const valued = before.filter((clause) => clause.some(isValue) || isDenial(clause));
  const untouched = valued.length > 1 ? valued.filter(isUntouched) : [];
  const lost = particularsLost(isNews && !isVaguer ? untouched : before, after);
  return lost.length > 0 ? `it loses ${lost.join(", ")}` : undefined;
}

const hasLiteral = (clauses: readonly Clause[]): boolean => clauses.flat().some(({ kind }) => kind === "literal");
const isDenial = (clause: Clause): boolean => deniedIn(clause).length > 0;

/** Whether `text` has every telling word of `other`, and denies something only if that does too. */
export function saysAllOf(text: string, other: string): boolean {
  const own = clausesOf(text);
  const theirs = clausesOf(other);
  const lacking = [...missingFrom(own, theirs.flat().filter(isTelling)), ...negationsLost(theirs, own)];
  return lacking.length === 0 && own.some(isDenial) === theirs.some(isDenial);
}

export function differInParticulars(a: string, b: string): boolean {
  const [left, right] = [clausesOf(a), clausesOf(b)];
  return particularsLost(left, right).length + particularsLost(right, left).length > 0;
}

/** Lowers the capitals that carry no meaning. Those of a flag, a path, an identifier or quoted code stay. */
export const withoutIdleCapitals = (text: string): string =>
  text.replace(/`[^`]*`|[^\s`]+/g, (word) => {
    if (word.startsWith("`") || isLiteral(word)) return word;
    const lower = word.toLowerCase();
    return /\p{Lu}{2}/u.test(word) && !PLAIN.has(lower) && !NEGATIONS.has(lower) ? word : lower;
  });
