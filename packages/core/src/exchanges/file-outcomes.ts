import { plural } from "../text/format.ts";
import type { Replacement } from "./actions.ts";

const MOST_WORDS = { added: 3, removed: 2 };
const WORD = /(?<!\\)[\p{L}\p{N}_$]+(?:\.\d+)*/gu;
const MOST_WORD_CHARS = 32;
const DECLARED = /\b(?:function|class|interface|type|enum|struct|trait|def|fn|func)\s+(\w+)/g;
const LOOKS_LIKE_CODE = /\p{Ll}\p{Lu}|_/u;

/** Pi ends a partial read with one of these. */
const PAGING_NOTE = /\n\n\[(?:Showing lines \d+-\d+ of (\d+)|(\d+) more lines in file)[^\n]*\]$/;
const READ_ARGUMENTS = /^(?:filePath|path|file_path|offset|limit)$/;

const linesOf = (text: string): string[] => (text ? text.replace(/\n$/, "").split("\n") : []);

export const describeSize = (text: string): string => plural(linesOf(text).length, "line");

function describeRange(first: number, last: number, total?: number): string {
  if (first === 1 && last === total) return `all ${plural(total, "line")}`;
  return `lines ${first}-${last}${total ? ` of ${total}` : ""}`;
}

/** The lines that a read gave, which may be fewer than it asked for. */
export function describeRead(input: Record<string, unknown>, output: string): string {
  // OpenCode 2 names the range in its first line. OpenCode 1 numbers the lines, and ends with the total.
  const header = /^Read file .*, lines (\d+)-(\d+)/.exec(output);
  if (header) return describeRange(Number(header[1]), Number(header[2]));
  if (/^Read directory |^<path>.*\n<type>directory/.test(output)) return "listed";
  if (/^<(?:path|file)>/.test(output)) {
    const numbers = output.split("\n</content>")[0]?.match(/^\d+(?=: )/gm);
    const total = /^\((?:End of file - total|Showing lines \S+ of) (\d+)/m.exec(output)?.[1];
    return numbers ? describeRange(Number(numbers[0]), Number(numbers.at(-1)), Number(total)) : "no lines";
  }
  if (!output || /^(?:Read file .*, 0 lines|\[Line \d+ is .* exceeds .*\])$/.test(output)) return "no lines";
  if (!Object.keys(input).every((name) => READ_ARGUMENTS.test(name))) return describeSize(output);

  const note = PAGING_NOTE.exec(output);
  const first = Math.max(1, Number(input.offset) || 1);
  const last = first + output.slice(0, note?.index).split("\n").length - 1;
  if (note) return describeRange(first, last, Number(note[1] ?? last + Number(note[2])));
  return describeRange(first, last, input.limit ? undefined : last);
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
