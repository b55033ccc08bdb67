import { sumOf } from "../../basics/numbers.ts";
import type { WordClue } from "./matches.ts";
import type { Query } from "./query.ts";
import { termsOf } from "./terms.ts";

const LINE_CHARS = 400;
const MOST_LINES = 8;
const MOST_FOLLOWING = 6;

export type FitOf = (line: string) => Fit;

/** From 0 to 1: how much of the query a line holds, and how much of it letter for letter. */
interface Fit {
  together: number;
  literal: number;
}

/** It has the fit of its best line. */
export interface Excerpt extends Fit {
  text: string;
  /** The lines that made it a hit. */
  matching: string[];
}

/** The function judges each line only once, since a file that was read many times repeats most of them. */
export function lineFitter(words: readonly WordClue[], { literals, spellings }: Query): FitOf {
  const total = sumOf(words, ({ weight, count }) => (count > 0 ? weight : 0)) || 1;
  const known = new Map<string, Fit>();
  function judge(line: string): Fit {
    const terms = termsOf(line);
    const lower = line.toLowerCase();
    const shareOf = (all: string[]): number => all.filter((each) => lower.includes(each)).length / (all.length || 1);
    const together = sumOf(words, ({ term, weight }) => (terms.has(term) ? weight : 0)) / total;
    const fit = { together, literal: together > 0 ? Math.max(shareOf(literals), 0.6 * shareOf(spellings) ** 4) : 0 };
    known.set(line, fit);
    return fit;
  }
  return (line) => known.get(line) ?? judge(line);
}

/** A long line is cut between sentences or words. */
const piecesOf = (line: string): string[] =>
  line.length <= LINE_CHARS ? [line] : (line.match(/.{1,400}$|.{150,400}[.!?。]\s|.{150,400}\s|.{1,400}/gsu) ?? []);

export const linesOf = (text: string): string[] =>
  text
    .split(/\r?\n/)
    .flatMap(piecesOf)
    .map((line) => line.trim())
    .filter(Boolean);

/** The lines of a text that match best, then those around the best, in their order and in about so many characters. */
export function excerptOf(passage: string, fitOf: FitOf, chars: number): Excerpt {
  const lines = linesOf(passage).map((text, position) => {
    const { together, literal } = fitOf(text);
    return { text, position, together, literal };
  });
  // Among equals the shortest line is best, but where none matches the first is.
  const ranked = lines.toSorted(
    (a, b) => b.together + b.literal - a.together - a.literal || (a.together && a.text.length - b.text.length),
  );
  const { together = 0, literal = 0, position: bestAt = 0 } = ranked[0] ?? {};
  const good = ranked.filter((line) => line.together > together / 2);
  const distinct = [...Map.groupBy(good, ({ text }) => text).values()].slice(0, MOST_LINES);
  const best = distinct.flatMap((same) => same.slice(0, 1));
  const matching = best.filter((line) => line.together >= together).map(({ text }) => text);
  if (passage.length <= chars) return { together, literal, matching, text: passage.trim() };

  const shown = new Set<number>();
  let room = chars;
  const show = (line: (typeof lines)[number] | undefined): boolean => {
    if (!line || shown.has(line.position)) return Boolean(line);
    if (shown.size > 0 && line.text.length > room) return false;
    shown.add(line.position);
    room -= line.text.length + 1;
    return true;
  };
  for (const line of [lines[bestAt], ...best, lines[bestAt + 1], lines[bestAt - 1]]) show(line);
  // A heading, a declaration or an error is explained by what follows it.
  for (let after = 2; after <= MOST_FOLLOWING && show(lines[bestAt + after]); ) after++;
  const text = lines
    .filter(({ position }) => shown.has(position))
    .map(({ text, position }, index) => (index === 0 || shown.has(position - 1) ? text : `… ${text}`))
    .join("\n");
  return { together, literal, matching, text };
}
