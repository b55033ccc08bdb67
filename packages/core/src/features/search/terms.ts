import { stemmer } from "stemmer";

const UNSPACED = "\\p{scx=Han}\\p{scx=Hiragana}\\p{scx=Katakana}\\p{sc=Hangul}\\p{sc=Thai}";
const ASCII_WORD = /\w+/g;
const WORD = new RegExp(`[[${UNSPACED}]--[\\p{P}\\p{S}]]+|[[\\p{L}\\p{N}\\p{M}_]--[${UNSPACED}]]+`, "gv");
const IS_UNSPACED = new RegExp(`^[${UNSPACED}]`, "v");
const PART = /\p{Lu}{2,}s?(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{Lo}\p{M}]+|\p{Lu}|\p{N}+/gu;
const RUSSIAN_ENDING =
  /(?<=\p{sc=Cyrillic}{3})(?:[ая]ми|[ое]го|[оеыи]м[уи]?|[аяиы]х|[ое]в|[аяие](?:ть|л[аио]?)|[аеиоуыэюяйь]{1,2})$/u;
const LONGEST_TERM = 64;
/** A word with more parts than this is a hash or encoded data, and is split only at underscores. */
const MOST_PARTS = 8;
const CACHED_WORDS = 30_000;

/** Forms that a suffix stemmer cannot join. */
const IRREGULAR = new Map(
  `began:begin begun:begin broke:break broken:break brought:bring built:build came:come caught:catch children:child
  chose:choose chosen:choose drawn:draw drew:draw forgot:forget forgotten:forget found:find froze:freeze
  frozen:freeze gave:give given:give gone:go got:get grew:grow grown:grow held:hold hid:hide hidden:hide hung:hang
  indices:index kept:keep knew:know known:know led:lead lost:lose made:make meant:mean overrode:override
  overridden:override overwrote:overwrite overwritten:overwrite ran:run rebuilt:rebuild rewrote:rewrite
  rewritten:rewrite said:say saw:see seen:see sent:send shown:show spent:spend stuck:stick taken:take thought:think
  threw:throw thrown:throw told:tell took:take understood:understand went:go written:write wrote:write`
    .split(/\s+/)
    .map((pair) => pair.split(":") as [string, string]),
);

/** Runs of letters and digits. Text in a script without spaces stays one run. */
export const wordsOf = (text: string): string[] =>
  (/[\u0080-\uffff]/.test(text) ? text.normalize("NFKC").match(WORD) : text.match(ASCII_WORD)) ?? [];

export const isUnspaced = (word: string): boolean => IS_UNSPACED.test(word);

function stem(word: string): string {
  const plain = word
    .slice(0, LONGEST_TERM)
    .toLowerCase()
    .normalize("NFD")
    .replace(/[\u0300-\u036f]/g, "")
    .toWellFormed();
  return /^[a-z]+$/.test(plain) ? stemmer(IRREGULAR.get(plain) ?? plain) : plain.replace(RUSSIAN_ENDING, "");
}

/** Overlapping pairs of characters, which find a word of any length without a dictionary. */
export function pairsOf(run: string): string[] {
  const characters = [...run];
  return characters.length === 1 ? characters : characters.slice(1).map((second, index) => characters[index] + second);
}

const cache = new Map<string, string[]>();

function remember(word: string, terms: string[]): string[] {
  if (cache.size >= CACHED_WORDS) cache.clear();
  // A copy, since a matched word would keep its whole text in memory.
  if (word.length <= LONGEST_TERM) cache.set(Buffer.from(word).toString(), terms);
  return terms;
}

/** The whole word first, then its parts: `maxRetries` and `MAX_RETRIES` both give maxretri, max and retri. */
export function termsOfWord(word: string): string[] {
  const known = cache.get(word);
  if (known) return known;
  if (isUnspaced(word)) return [...pairsOf(word), ...word];
  if (/^[A-Z]?[a-z]+$/.test(word)) return remember(word, [stem(word)]);
  const parts = word.match(PART) ?? [];
  const whole = stem(word.replaceAll("_", ""));
  const pieces = parts.length <= MOST_PARTS ? parts : [];
  return remember(word, [...new Set([whole, ...[...word.split("_"), ...pieces].map(stem)])].filter(Boolean));
}

export function termsOf(text: string): Set<string> {
  const terms = new Set<string>();
  for (const word of wordsOf(text)) for (const term of termsOfWord(word)) terms.add(term);
  return terms;
}
