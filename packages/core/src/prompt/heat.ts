import { sumOf } from "../text/numbers.ts";
import { type KnownFile, type Touch, tellingLines } from "./excerpts.ts";

export const CHUNK_LINES = 8;
const WEIGHTS: Record<Touch["kind"], number> = { edit: 1, write: 0.5, read: 0.3 };
/** Entries after which a touch counts half. It fades slowly from there, since agents return to old files. */
const HALF_AGE = 15;
const MOST_TOUCHES = 40;
/** Agents work down a file, so a touch reaches further ahead than back. In lines. */
const REACH = { back: 10, ahead: 80 };
/** The share of a touch that warms the whole file. */
const WHOLE_FILE_SHARE = 0.15;

/** A few lines of an excerpt. */
export interface Chunk {
  file: KnownFile;
  excerptIndex: number;
  firstLine: number;
  text: string;
  /** How likely the next edits are to need each of its lines. */
  heat: number;
}

/** Each touch warms the lines around it, and a little the whole file; all of it cools with age. */
export function chunksOf(file: KnownFile, touches: readonly Touch[], newestTag: number): Chunk[] {
  const warm = touches.slice(-MOST_TOUCHES).map(({ kind, tag, text }) => ({
    weight: WEIGHTS[kind] / (1 + (newestTag - tag) / HALF_AGE),
    touched: tellingLines(text),
  }));
  const excerpts = file.excerpts.map(({ text }) => text.split("\n"));
  const everywhere = (WHOLE_FILE_SHARE * sumOf(warm, ({ weight }) => weight)) / (excerpts.flat().length + REACH.back);
  return excerpts.flatMap((lines, excerptIndex) => {
    const places = Map.groupBy(lines.keys(), (index) => lines[index]?.trim());
    const spans = warm.flatMap(({ weight, touched }) => {
      const found = touched.flatMap((line) => (places.get(line)?.length === 1 ? (places.get(line) ?? []) : []));
      const [from, to = from] = [found[0], found.at(-1)];
      if (from === undefined || to === undefined || to < from) return [];
      return [{ from, to, density: ((1 - WHOLE_FILE_SHARE) * weight) / (to - from + 2 * REACH.back) }];
    });
    return Array.from({ length: Math.ceil(lines.length / CHUNK_LINES) }, (_, index) => {
      const firstLine = index * CHUNK_LINES;
      const nearby = sumOf(spans, ({ from, to, density }) => {
        const distance = Math.max(0, (from - firstLine - CHUNK_LINES) / REACH.back, (firstLine - to) / REACH.ahead);
        return density * Math.exp(-distance);
      });
      const text = lines.slice(firstLine, firstLine + CHUNK_LINES).join("\n");
      return { file, excerptIndex, firstLine, text, heat: everywhere + nearby };
    });
  });
}
