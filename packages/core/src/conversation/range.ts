import { InputError } from "../basics/errors.ts";

/** Tags or lines, both ends included. */
export interface Range {
  start: number;
  end: number;
}

/** Reads "3-5,9", as models and people write it. Ranges are returned as they are, never spelt out. */
export function parseRanges(text: string, lastTag: number): Range[] {
  const pieces = text
    .replace(/[§[\]]/g, "")
    .replace(/\s+/g, " ")
    .replace(/ ?(?:[-–—]|\.\.|\bto\b) ?/g, "-")
    .split(/[ ,;]+/)
    .filter(Boolean);
  if (pieces.length === 0) throw new InputError('Name some tags, such as "3-5,9".');
  return pieces.map((piece) => {
    const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(piece) ?? [];
    const start = Number(first);
    const end = Number(last);
    if (!(start <= end)) {
      throw new InputError(`"${piece.slice(0, 40)}" is not a tag or a rising range. Write them as in "3-5,9".`);
    }
    if (start < 1 || end > lastTag) {
      throw new InputError(`"${piece.slice(0, 40)}" is outside this session's tags, 1 to ${lastTag}.`);
    }
    return { start, end };
  });
}

/** The reverse, for rising tags. */
export function formatTags(tags: readonly number[]): string {
  return tags
    .map((tag, index) => {
      const joinsLast = tags[index - 1] === tag - 1;
      const joinsNext = tags[index + 1] === tag + 1;
      return joinsLast ? (joinsNext ? "" : `-${tag}`) : `${index > 0 ? "," : ""}${tag}`;
    })
    .join("");
}

/** How many tags a range holds. Both ends are in it. */
export const lengthOf = ({ start, end }: Range): number => Math.max(0, end - start + 1);

export const byStart = (a: Range, b: Range): number => a.start - b.start;

/** The parts of `range` that none of `covered` holds. */
export function gapsIn(range: Range, covered: readonly Range[]): Range[] {
  const gaps: Range[] = [];
  let start = range.start;
  for (const next of [...covered.toSorted(byStart), { start: range.end + 1, end: range.end }]) {
    const end = Math.min(next.start - 1, range.end);
    if (start <= end) gaps.push({ start, end });
    start = Math.max(start, next.end + 1);
  }
  return gaps;
}

/** The same tags in as few ranges as possible, in order. */
export function mergeRanges(ranges: readonly Range[]): Range[] {
  const merged: Range[] = [];
  for (const { start, end } of ranges.toSorted(byStart)) {
    const last = merged.at(-1);
    if (last && start <= last.end + 1) last.end = Math.max(last.end, end);
    else merged.push({ start, end });
  }
  return merged;
}
