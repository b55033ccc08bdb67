import { InputError } from "../../basics/errors.ts";
import { shortHash } from "../../basics/hash.ts";
import { redact } from "../../secrets/redact.ts";
import type { MemoryState } from "../../store/memories.ts";
import { stripTagEchoes } from "../../text/markup.ts";
import { differInParticulars, withoutIdleCapitals } from "./particulars.ts";

export const MOST_CHARS = 2000;
export const UNCONFIRMED = "(unconfirmed) ";

/** One line without secrets, fit to be stored as a memory or a note. */
export type CleanText = string & { readonly clean: true };

/** Undefined for text that is empty or too long. */
export function ifClean(text: string, mostChars = MOST_CHARS): CleanText | undefined {
  if (text.length > mostChars) return undefined;
  const line = stripTagEchoes(redact(text)).replace(/[\s\p{Cc}]+/gu, " ");
  return (line.trim().toWellFormed() as CleanText) || undefined;
}

/** Like `ifClean`, but throws an InputError that gives the reason. */
export function cleanText(text: string, mostChars = MOST_CHARS): CleanText {
  const line = ifClean(text, mostChars);
  if (line) return line;
  const tooLong = `The text has ${text.length} characters, and the limit is ${mostChars}. Shorten or split it.`;
  throw new InputError(text.length > mostChars ? tooLong : "The text is empty.");
}

/** A memory's text as people and agents are shown it. */
export const labelled = ({ content, unconfirmed }: MemoryState): string => (unconfirmed ? UNCONFIRMED : "") + content;

/** The same for texts that differ only in quotes, a closing stop or the case of ordinary words. */
export const wordingHashOf = (text: string): string =>
  shortHash(withoutIdleCapitals(text.normalize("NFKC")).replace(/[`"“”]|(?<![\s.])[.!。]+$/g, ""));

/** What the log is indexed by. It ignores all case, so it finds candidates and proves no match. */
export const indexKeyOf = (text: string): string =>
  shortHash(
    text
      .normalize("NFKC")
      .toLowerCase()
      .replace(/[`"“”]|[.!。\s]+$/g, ""),
  );

/** In scripts without spaces, each character counts as a word. */
export const wordsOf = (text: string): string[] =>
  text
    .toLowerCase()
    .match(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]|(?:(?![\u3040-\u9fff])[\p{L}\p{M}\p{N}])+/gu) ?? [];

/** The share of `words` that `others` has too. */
export const shareIn = (words: ReadonlySet<string>, others: ReadonlySet<string>): number =>
  words.intersection(others).size / Math.max(1, words.size);

/** From 0, no word in common or a difference in a value or a negation, to 1, the same words. */
export function likeness(a: string, b: string): number {
  const left = new Set(wordsOf(a));
  const right = new Set(wordsOf(b));
  const shared = Math.min(shareIn(left, right), shareIn(right, left));
  return shared > 0 && differInParticulars(a, b) ? 0 : shared;
}
