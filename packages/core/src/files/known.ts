import { memoised } from "../basics/memo.ts";
import type { Range } from "../conversation/range.ts";
import { redact } from "../secrets/redact.ts";
import { defuse } from "../text/markup.ts";
import { linesOf, regionsOf } from "./places.ts";
import type { FileText } from "./port.ts";
import type { Touch } from "./touches.ts";

/** A file's older edits say little about where the next will be, and each costs a search. */
const MOST_TOUCHES = 40;

export interface PlacedTouch extends Touch {
  regions: readonly Range[];
}

/** A file as it is on disk, with what the transcript says about it. Lines are counted from 0. */
export interface KnownFile {
  name: string;
  file: FileText;
  lines: readonly string[];
  touches: PlacedTouch[];
  /** The tag of the newest touch. */
  lastTag: number;
  /** 1 for each line in a region that the agent has read or written. */
  visited: Uint8Array;
  /** Whether a line can be put into the prompt exactly as it is, and gives away no secret. */
  mayShow(index: number): boolean;
}

/** The file is redacted as a whole, since a private key spans several lines. */
const redactedLinesOf = memoised((file: FileText) => redact(file.text).split("\n"));

/** Our markup would have to be escaped, and U+FFFD stands for bytes that were not UTF-8. */
const isVerbatim = (line: string): boolean => defuse(line) === line && !line.includes("\uFFFD");

export function knownFile(name: string, file: FileText, all: readonly Touch[]): KnownFile {
  const lines = linesOf(file);
  const wholeRead = all.slice(0, -MOST_TOUCHES).findLast((touch) => touch.excerpt().isWhole);
  const touches = [...(wholeRead ? [wholeRead] : []), ...all.slice(-MOST_TOUCHES)].map((touch) => ({
    ...touch,
    regions: regionsOf(file, touch),
  }));
  const visited = new Uint8Array(lines.length);
  for (const { start, end } of touches.flatMap(({ regions }) => regions)) visited.fill(1, start, end + 1);

  let transcribed: Set<string> | undefined;
  const mayShow = (index: number): boolean => {
    const line = lines[index] ?? "";
    if (!isVerbatim(line)) return false;
    if (redactedLinesOf(file)[index] === line) return true;
    transcribed ??= new Set(touches.flatMap((touch) => touch.excerpt().text.split("\n")));
    return transcribed.has(line);
  };
  return { name, file, lines, touches, lastTag: all.at(-1)?.result.tag ?? 0, visited, mayShow };
}

/** The lines of a file that `touches` put before the model's eyes, as they still are. */
export function linesShownBy({ lines }: KnownFile, touches: readonly PlacedTouch[]): Set<number> {
  const shown = new Set<number>();
  for (const touch of touches) {
    const held = new Set(touch.excerpt().text.split("\n"));
    for (const { start, end } of touch.regions) {
      for (let index = start; index <= end; index++) if (held.has(lines[index] ?? "")) shown.add(index);
    }
  }
  return shown;
}
