// Marks the words that a search found, in its hits and in what they open.
import type { RefObject } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { params } from "../address.ts";

const LETTER = "[\\p{sc=Latin}\\p{sc=Cyrillic}\\p{sc=Greek}\\p{N}]";
const marks = new Highlight();
CSS.highlights.set("found", marks);

/** Finds whole words, where the script has spaces. Its one group is the word. */
export function patternOf(words: readonly string[]): RegExp {
  const isSpaced = new RegExp(`^${LETTER}`, "u");
  const choices = words
    .map((word) => word.replace(/[^\p{L}\p{N}\p{M}_]/gu, ""))
    .filter(Boolean)
    .map((word) => (isSpaced.test(word) ? `(?<!${LETTER})${word}(?!${LETTER})` : word));
  return new RegExp(`(${choices.join("|") || "(?!)"})`, "giu");
}

function rangesIn(element: Element, pattern: RegExp): Range[] {
  const ranges: Range[] = [];
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    for (const { index, 0: word } of node.textContent?.matchAll(pattern) ?? []) {
      const range = new Range();
      range.setStart(node, index);
      range.setEnd(node, index + word.length);
      ranges.push(range);
    }
  }
  return ranges;
}

/** Marks the words of the address's `mark` in an element. The text itself is left alone, since Preact owns it. */
export function useMarks(element: RefObject<Element | null>, isWanted = true): void {
  const words = isWanted ? params.value.mark?.split(" ") : undefined;
  useLayoutEffect(() => {
    const ranges = words && element.current ? rangesIn(element.current, patternOf(words)) : [];
    for (const range of ranges) marks.add(range);
    return () => {
      for (const range of ranges) marks.delete(range);
    };
  });
}

/** How far down the window the line is that has the most different marked words. */
export function topOfBestMark(): number | undefined {
  const lines = Map.groupBy([...marks] as Range[], (range) => Math.round(range.getBoundingClientRect().top));
  const variety = (ranges: Range[]): number => new Set(ranges.map((range) => String(range).toLowerCase())).size;
  return [...lines].sort(([, a], [, b]) => variety(b) - variety(a))[0]?.[0];
}
