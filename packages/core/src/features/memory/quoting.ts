// Shared words only find the sentence that a model has in mind. They prove nothing, so it is the sentence that is kept.
import { type Entry, isPrompt } from "../../conversation/entry.ts";
import { commands } from "./provenance.ts";
import { isQuestion, lastingWordsIn, leansBack, sentencesOf } from "./sentences.ts";
import { isNegative, stemsOf } from "./stems.ts";
import { shareIn, wordsOf } from "./text.ts";

const QUOTATION = /"([^"]+)"|“([^”]+)”|«([^»]+)»|„([^“]+)“|「([^」]+)」/g;
/** Fewer words between quotation marks are a name or a value. */
const QUOTED_WORDS = 3;
/** The share of a model's words that a sentence must have. A quotation may still mend a slip of the pen. */
const FOUND_SHARE = { quoted: 0.8, reworded: 0.6, whole: 0.4 };
/** A rewording that has less of a sentence than this only happens to share a word with it. */
const COVERED_SHARE = 0.25;
/** A sentence with this many words beyond a model's, and more than it shares with them, is about something else too. */
const OTHER_MATTER_WORDS = 5;
/** Signs that an order is meant for more than one occasion. */
const GENERAL =
  /\b(?:always|every|each|all|any|when(?:ever)?|before|after|only|must|should|use|prefer|keep|remember|rule|from now on)\b/i;

/** Before a quotation that has been taken out, this explains nothing. */
const ATTRIBUTION = /^(?:(?:per|from|the|user(?:['’]s)?|rule|said|says|stated|words|quote)\b[\s:,]*)+(?=…)/i;

interface Sentence {
  text: string;
  stems: Set<string>;
  entry: Entry;
}

/** Whole sentences from one message of the user's, none of them a question. */
export interface Quote {
  sentences: string[];
  entry: Entry;
  /** What the model's text adds to them, if anything. */
  gloss?: string;
  /** The part of them that the model names as the rule, if they are about something else too. */
  part?: string;
}

const spaced = (text: string): string => ` ${wordsOf(text).join(" ")} `;
const holdsWordForWord = (whole: string, part: string): boolean => spaced(whole).includes(spaced(part));

/** Of equally close ones, the first. */
function closest(claim: string, said: readonly Sentence[], leastShare: number): Sentence | undefined {
  const stems = stemsOf(claim);
  const closeness = (sentence: Sentence): number =>
    shareIn(stems, sentence.stems) + shareIn(sentence.stems, stems) * COVERED_SHARE;
  return said
    .filter((sentence) => shareIn(stems, sentence.stems) >= leastShare)
    .filter((sentence) => shareIn(sentence.stems, stems) >= COVERED_SHARE || holdsWordForWord(sentence.text, claim))
    .sort((a, b) => closeness(b) - closeness(a))[0];
}

function quotedIn(text: string, said: readonly Sentence[]): Sentence[] {
  return (text.match(QUOTATION) ?? [])
    .filter((quotation) => wordsOf(quotation).length >= QUOTED_WORDS || text.startsWith(quotation))
    .flatMap((quotation) => sentencesOf(quotation.slice(1, -1)))
    .flatMap((claim) => closest(claim, said, FOUND_SHARE.quoted) ?? []);
}

/** "Push to main" is no ground for "Always push to main", nor for "Never push to main". */
function couldGround(sentence: string, claim: string): boolean {
  if (isNegative(sentence)) return true;
  return !isNegative(claim) && (!/\balways\b/i.test(claim) || GENERAL.test(sentence));
}

function rewordedIn(text: string, said: readonly Sentence[]): Sentence[] {
  const found = sentencesOf(text).flatMap((claim) => {
    const sentence = closest(claim, said, FOUND_SHARE.reworded);
    return sentence && couldGround(sentence.text, claim) ? sentence : [];
  });
  // A closing aside such as "that is fine" must not take the place of all that came before it.
  const foundStems = stemsOf(found.map((sentence) => sentence.text).join(" "));
  return shareIn(stemsOf(text), foundStems) >= FOUND_SHARE.whole ? found : [];
}

/** What follows a question mostly gives its reason, and is no rule without it. */
function withoutQuestions(found: readonly Sentence[]): Sentence[] {
  const firstQuestion = found.findIndex(({ text }) => isQuestion(text));
  if (firstQuestion < 0) return [...found];
  return found.filter(({ text }, index) => !isQuestion(text) && (index < firstQuestion || commands(text)));
}

function isSmallPartOf(text: string, usersWords: string): boolean {
  const stems = stemsOf(text);
  const others = stemsOf(usersWords).difference(stems).size;
  return others >= OTHER_MATTER_WORDS && others > stems.size;
}

/** Nothing where a text turns the user's words around. */
function remarksOf(text: string, usersWords: string, isQuoted: boolean): Pick<Quote, "gloss" | "part"> {
  if (!isQuoted && isNegative(text) !== isNegative(usersWords)) return {};
  const repeats = (quotation: string): boolean =>
    wordsOf(quotation).length >= QUOTED_WORDS && shareIn(stemsOf(quotation), stemsOf(usersWords)) >= FOUND_SHARE.quoted;
  const gloss = text
    .replace(QUOTATION, (quotation) =>
      repeats(quotation) || holdsWordForWord(quotation, usersWords) ? "…" : quotation,
    )
    .replace(ATTRIBUTION, "")
    .replace(/^…[\s:;,.…–—]*|[\s:;,.…–—]+$/g, "");
  if (!stemsOf(gloss).isSubsetOf(stemsOf(usersWords))) return { gloss };
  // The historian quotes the whole sentence, and names the part after it.
  const part = stemsOf(gloss).size > 0 ? gloss : text;
  if (!commands(part) || !isSmallPartOf(part, usersWords)) return {};
  // To single out one of two rules would make the other look like a passing remark.
  const holdsAnotherRule = lastingWordsIn(usersWords) > lastingWordsIn(part);
  return holdsAnotherRule ? { part } : { part, gloss: `saved because it says: ${part}` };
}

/** Finds what a model's text quotes or rewords. The entry that the model cites is tried first, and then the newest. */
export function quoterOf(entries: readonly Entry[]): (text: string, cited?: Entry) => Quote | undefined {
  const all = entries
    .filter(isPrompt)
    .reverse()
    .flatMap((entry) => sentencesOf(entry.message.text).map((text) => ({ text, stems: stemsOf(text), entry })));

  function quoteAmong(said: readonly Sentence[], text: string): Quote | undefined {
    const quoted = quotedIn(text, said);
    const found = withoutQuestions(quoted.length > 0 ? quoted : rewordedIn(text, said));
    const entry = found[0]?.entry;
    if (!entry) return undefined;
    const inEntry = said.filter((own) => own.entry === entry);
    const givesSubject = (own: Sentence, next?: Sentence): boolean =>
      next !== undefined && found.includes(next) && leansBack(next.text) && !isQuestion(own.text);
    const sentences = inEntry
      .filter((own, index) => found.includes(own) || givesSubject(own, inEntry[index + 1]))
      .map((own) => own.text);
    return { sentences, entry, ...remarksOf(text, sentences.join(" "), quoted.length > 0) };
  }

  return (text, cited) => {
    const inCited = all.filter(({ entry }) => entry === cited);
    return quoteAmong(inCited, text) ?? quoteAmong(all, text);
  };
}
