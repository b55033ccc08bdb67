import { sumOf } from "../../basics/numbers.ts";
import { serialOf } from "../../store/passages.ts";
import { formatDate } from "../../text/format.ts";
import { withoutOurMarkup } from "./documents.ts";
import { excerptOf, lineFitter } from "./excerpt.ts";
import { usableIndex } from "./index-version.ts";
import { findMatches, type WordClue } from "./matches.ts";
import type { SearchOwner } from "./owner.ts";
import { passageReader } from "./passages.ts";
import { isStopWord, parseQuery } from "./query.ts";
import { bestMatches } from "./rank.ts";
import { genresAllowed } from "./scope.ts";
import { termsOf, termsOfWord, wordsOf } from "./terms.ts";
import type { Visible } from "./visible.ts";

/** The request is waiting. Past this there is no hint. */
const HINT_MS = 25;
/**
 * A hint searches only this many passages. A query over more could outlast HINT_MS, and SQLite cannot be interrupted.
 */
const NEWEST_PASSAGES = 200_000;
const PROMPT_CHARS = 600;
const CANDIDATES = 30;
const SUGGESTED_WORDS = 4;
/**
 * A line earns a hint with this share of the weight of a prompt's words, or that much weight. A unique word weighs 1.
 */
const LEAST_SHARE = 0.6;
const LEAST_WEIGHT = { name: 0.5, words: 1.1, alone: 2.6 };
/** In a shorter history even "export" and "null" are rare, so a few shared words may well be chance. */
const PASSAGES_FOR_RARITY = 2000;

/** Words of any request, which say nothing of its subject. */
const EVERYDAY = termsOf(
  `add again ahead better change check code continue create done error explain fail file fine fix get give go good great
  help issue keep know let like look make need new next now ok okay one problem proceed remember remove right run see
  seem show start still sure tell test thank thing think try update use want way work write yes yet`,
);

/** What the user typed, without pasted code, a host's notices, markup or text of ours. */
export const typedText = (prompt: string): string =>
  withoutOurMarkup(prompt.slice(0, PROMPT_CHARS * 20))
    .replace(/```[\s\S]*?(?:```|$)|<!--[\s\S]*?(?:-->|$)|<([a-z]+[-_][\w-]+)[^<>]*>[\s\S]*?(?:<\/\1>|$)/g, " ")
    .replace(/<\/?[a-z][^<>\n]*>|§\d+§|https?:\/\/\S+/gi, " ")
    .trim()
    .slice(0, PROMPT_CHARS);

export interface Hint {
  text: string;
  /** The document that it points to. */
  key: string;
}

/**
 * Says that history holds something on a prompt's subject, in the prompt's own words and with none of the content.
 * One line must hold most of what is rare in the prompt, or too much of it for chance.
 */
export function hintFor(owner: SearchOwner, projectId: string, prompt: string, visible?: Visible): Hint | undefined {
  const deadline = performance.now() + HINT_MS;
  const { store, settings } = owner;
  const index = usableIndex(store, projectId, NEWEST_PASSAGES);
  const query = parseQuery(typedText(prompt));
  const telling = query.words.filter(({ term, isPart }) => !isPart && !EVERYDAY.has(term) && !/^\d{1,3}$/.test(term));
  if (!index || telling.length === 0 || wordsOf(query.text).every(isStopWord)) return undefined;
  const matches = findMatches(store.db, index, { ...query, words: telling }, { deadline });
  // The weight of a word that only one passage holds. One that none holds counts as no rarer.
  const unique = Math.log(1 + (index.passages - 0.5) / 1.5);
  const weigh = (words: readonly WordClue[]): number => sumOf(words, ({ weight }) => Math.min(1, weight / unique));
  const typed = new Map(wordsOf(query.text).map((word) => [termsOfWord(word)[0], word]));
  const convinces = (held: readonly WordClue[]): boolean => {
    const isName = held.some(({ term }) => termsOfWord(typed.get(term) ?? "").length > 2);
    const isMost =
      weigh(held) >= LEAST_SHARE * weigh(matches.words) &&
      weigh(held) >= (isName ? LEAST_WEIGHT.name : LEAST_WEIGHT.words);
    return isMost || (index.passages >= PASSAGES_FOR_RARITY && weigh(held) >= LEAST_WEIGHT.alone);
  };

  const read = passageReader(store.db);
  for (const id of bestMatches(matches, [{ genres: genresAllowed(settings), count: CANDIDATES }])) {
    if (performance.now() > deadline) return undefined;
    if (!convinces(matches.words.filter(({ bit }) => (matches.bits.get(serialOf(id)) ?? 0) & bit))) continue;
    const passage = read(id);
    if (!passage || passage.hidden || visible?.isUndone(passage) || visible?.entry(passage)) continue;
    const { label, timestamp } = passage.place;
    const [line = ""] = excerptOf(passage.text, lineFitter(matches.words, query), Infinity).matching;
    const terms = termsOf(line);
    const held = matches.words.filter(({ term }) => terms.has(term)).sort((a, b) => b.weight - a.weight);
    if (!convinces(held) || visible?.line(line)) continue;
    const words = held.slice(0, SUGGESTED_WORDS).map(({ term }) => typed.get(term) ?? term);
    const text = `History has something on this (${label}, ${formatDate(timestamp)}). If it may help, try ctx_search "${words.join(" ")}".`;
    return { text, key: passage.key };
  }
  return undefined;
}
