import type { Reading, Replacement } from "../conversation/host-tools.ts";
import { plural } from "../text/format.ts";

const MOST_NAMES = { added: 3, removed: 2 };
const WORD = /(?<!\\)[\p{L}\p{N}_$]+(?:\.\d+)*/gu;
const MOST_WORD_CHARS = 32;
const DECLARED = /\b(?:function|class|interface|type|enum|struct|trait|def|fn|func)\s+(\w+)/g;
/** A line that opens a method, or gives its signature. A call has no `{` or type right after its first `)`. */
const METHOD =
  /^[ \t]*(?:(?:public|private|protected|static|async|override|get|set) )*(?!(?:if|for|while|switch|catch|with|function|return)\b)(\w+)(?:<[^>\n]*>)?\([^()\n]*\)(?: ?\{|: .*[;{])$/gm;
const MOST_SWAPS = 2;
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

const declaredIn = (text: string): string[] =>
  [...text.matchAll(DECLARED), ...text.matchAll(METHOD)].map(([, name = ""]) => name);

/** The names that only `text` has, those that it declares first. Plain words would tell nothing. */
function namesOnlyIn(text: string, other: string, most: number): string[] {
  const known = new Set(other.match(WORD));
  const used = (text.match(WORD) ?? []).filter((word) => !known.has(word) && LOOKS_LIKE_CODE.test(word));
  const declared = without(declaredIn(text), declaredIn(other));
  return [...new Set([...declared, ...used])].filter((name) => name.length <= MOST_WORD_CHARS).slice(0, most);
}

/** As in "3 became 2". Undefined unless a few words have taken the place of others, and nothing else has changed. */
function describeSwaps(before: string, after: string): string | undefined {
  if (before.replace(WORD, "w") !== after.replace(WORD, "w")) return undefined;
  const newWords = after.match(WORD) ?? [];
  const pairs = (before.match(WORD) ?? []).map((word, index) => [word, newWords[index] ?? ""]);
  const changed = pairs.filter(([old, now]) => old !== now);
  const swaps = new Set(changed.map((pair) => pair.join(" became ")));
  const isBrief = swaps.size <= MOST_SWAPS && changed.flat().every((word) => word.length <= MOST_WORD_CHARS);
  return isBrief ? [...swaps].join(", ") : undefined;
}

function describeWords(before: string, after: string): string {
  const names = (): string[] => [
    ...namesOnlyIn(after, before, MOST_NAMES.added).map((name) => `+${name}`),
    ...namesOnlyIn(before, after, MOST_NAMES.removed).map((name) => `-${name}`),
  ];
  return describeSwaps(before, after) ?? names().join(" ");
}

/** As in "+3 -1 lines (+retryDelay)". It has single words, since a quoted line would pass for the file's text. */
export function describeEdit(replacements: readonly Replacement[]): string {
  const before = replacements.map(({ oldText }) => oldText);
  const after = replacements.map(({ newText }) => newText);
  const oldLines = before.flatMap(linesOf);
  const newLines = after.flatMap(linesOf);
  const added = without(newLines, oldLines).length;
  const removed = without(oldLines, newLines).length;
  if (added + removed === 0) return "done";
  const counts = [added && `+${added}`, removed && `-${removed}`].filter(Boolean).join(" ");
  const words = describeWords(before.join("\n"), after.join("\n"));
  const reach = replacements.some(({ everywhere }) => everywhere) ? " at each match" : "";
  return `${counts} ${added + removed === 1 ? "line" : "lines"}${reach}${words && ` (${words})`}`;
}
