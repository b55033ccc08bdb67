import { Refusal } from "./errors.ts";

/** Reads "3-5,9", as models and people write it. Ranges are returned as they are, never spelt out. */
export function parseRanges(text: string, lastTag: number): { start: number; end: number }[] {
  const pieces = text
    .replace(/[§[\]]/g, "")
    .replace(/\s+/g, " ")
    .replace(/ ?(?:[-–—]|\.\.|\bto\b) ?/g, "-")
    .split(/[ ,;]+/)
    .filter(Boolean);
  if (pieces.length === 0) throw new Refusal('Name some tags, such as "3-5,9".');
  return pieces.map((piece) => {
    const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(piece) ?? [];
    const [start, end] = [Number(first), Number(last)];
    if (!(start <= end)) {
      throw new Refusal(`"${piece.slice(0, 40)}" is not a tag or a rising range. Write them as in "3-5,9".`);
    }
    if (start < 1 || end > lastTag) {
      throw new Refusal(`"${piece.slice(0, 40)}" is outside this session's tags, 1 to ${lastTag}.`);
    }
    return { start, end };
  });
}

/** The reverse, for rising tags. */
export function formatTags(tags: readonly number[]): string {
  return tags
    .map((tag, index) => {
      const [joinsLast, joinsNext] = [tags[index - 1] === tag - 1, tags[index + 1] === tag + 1];
      return joinsLast ? (joinsNext ? "" : `-${tag}`) : `${index > 0 ? "," : ""}${tag}`;
    })
    .join("");
}

/** How many tags a range holds. Both ends are in it. */
export const lengthOf = ({ start, end }: { start: number; end: number }): number => Math.max(0, end - start + 1);
