import type { Reading, Replacement } from "../conversation/host-tools.ts";
import { plural } from "../text/format.ts";

const MOST_WORDS = { added: 3, removed: 2 };
const WORD = /(?<!\\)[\p{L}\p{N}_$]+(?:\.\d+)*/gu;
const MOST_WORD_CHARS = 32;
const DECLARED = /\b(?:function|class|interface|type|enum|struct|trait|def|fn|func)\s+(\w+)/g;
const LOOKS_LIKE_CODE = /\p{Ll}\p{Lu}|_/u;

const linesOf = (text: string): string[] => (text ? text.replace(/\n$/, "").split("\n") : []);

export const describeSize = (text: string): string => plural(linesOf(text).length, "line");

export function describeRead({ text, lines, isListing }: Reading): string {
  if (isListing) return "listed";
  if (!lines) return text ? describeSize(text) : "no lines";
  const { first, last, total } = lines;
  if (first === 1 && last === total) return `all ${plural(total, "line")}`;
  return `lines ${first}-${last}${total ? ` of ${total}` : ""}`;
}

/** The items of `all` that are left once each of `others` has cancelled one. */
function without(all: readonly string[], others: readonly string[]): string[] {
  const spare = Map.groupBy(others, (item) => item);
  return all.filter((item) => spare.get(item)?.pop() === undefined);
}

/** The words that only `text` has: all of them if they are few, or else the names, those that it declares first. */
function wordsOnlyIn(text: string, other: string, most: number): string[] {
  const known = new Set(other.match(WORD));
  const words = [...new Set(text.match(WORD))].filter((word) => !known.has(word) && word.length <= MOST_WORD_CHARS);
  if (words.length <= most) return words;
  const declared = new Set([...text.matchAll(DECLARED)].map((match) => match[1]));
  const names = words.filter((word) => declared.has(word) || LOOKS_LIKE_CODE.test(word));
  return names.sort((a, b) => Number(declared.has(b)) - Number(declared.has(a))).slice(0, most);
}

/** As in "+3 -1 lines (+retryDelay +60 -30)". It has single words, since a quoted line would pass for the file's text. */
export function describeEdit(replacements: readonly Replacement[]): string {
  const before = replacements.map(({ oldText }) => oldText);
  const after = replacements.map(({ newText }) => newText);
  const oldLines = before.flatMap(linesOf);
  const newLines = after.flatMap(linesOf);
  const added = without(newLines, oldLines).length;
  const removed = without(oldLines, newLines).length;
  if (added + removed === 0) return "done";
  const counts = [added && `+${added}`, removed && `-${removed}`].filter(Boolean).join(" ");
  const words = [
    ...wordsOnlyIn(after.join("\n"), before.join("\n"), MOST_WORDS.added).map((word) => `+${word}`),
    ...wordsOnlyIn(before.join("\n"), after.join("\n"), MOST_WORDS.removed).map((word) => `-${word}`),
  ];
  const reach = replacements.some(({ everywhere }) => everywhere) ? " at each match" : "";
  return `${counts} ${added + removed === 1 ? "line" : "lines"}${reach}${words.length > 0 ? ` (${words.join(" ")})` : ""}`;
}
