// Where a touch lies in a file as it is now, and whether the file still agrees with it.

import { memoised } from "../basics/memo.ts";
import type { Range } from "../conversation/range.ts";
import { countLines } from "../text/format.ts";
import type { Files, FileText, Found } from "./port.ts";
import { isText } from "./port.ts";
import type { Touch } from "./touches.ts";

/** Shorter lines, such as `break;`, are found in too many places to tell where an excerpt lies. */
const LEAST_ANCHOR_CHARS = 8;
/** Lines that were added between two known ones count as part of the region, up to this many. */
const MOST_INSERTED_LINES = 12;
/** File systems round times, and a host stamps a message a little before or after its tool runs. */
const CLOCK_SLACK_MS = 2000;

export const linesOf: (file: FileText) => string[] = memoised(({ text }) => text.replace(/\n$/, "").split("\n"));

/** Text without what formatters change. */
export const bare = (text: string): string => text.replace(/[\s"'`;,()]+/g, "");

const bareLinesOf = memoised((file: FileText) => linesOf(file).map(bare));

/** The index of each line that the file has only once, and -1 for each that it repeats. */
const anchorsOf = memoised((file: FileText) => {
  const anchors = new Map<string, number>();
  for (const [index, line] of bareLinesOf(file).entries()) anchors.set(line, anchors.has(line) ? -1 : index);
  return anchors;
});

/** The share of a text's telling lines that the file holds, formatting aside. */
export function shareHeld(file: FileText, text: string): number {
  const lines = text.split("\n").map(bare).filter(Boolean);
  const telling = lines.filter((line) => line.length >= LEAST_ANCHOR_CHARS);
  const judged = telling.length > 0 ? telling : lines;
  return judged.filter((line) => anchorsOf(file).has(line)).length / Math.max(1, judged.length);
}

/** Whether the file is exactly as the touch showed or left it. A print proves nothing either way. */
export function agrees(file: FileText, touch: Touch): boolean {
  if (touch.kind === "print") return true;
  if (touch.kind === "delete" || touch.kind === "move") return false;
  const { text, isWhole, cutLines } = touch.excerpt();
  if (cutLines?.length) return text.split("\n").every((line) => file.text.includes(line));
  return isWhole ? file.text.trimEnd() === text.trimEnd() : file.text.includes(text.trimEnd());
}

/**
 * The file that the agent's tools work on, as far as we can see it. If ours disagrees with their last result and has
 * not changed since, they work on another: in a container, or on another machine.
 */
export function lookUp(files: Files, name: string, touches: readonly Touch[]): Found {
  const found = files.look(name);
  const last = touches.findLast(({ kind }) => kind !== "print");
  if (!last || !isText(found)) return found;
  return found.changedAt < last.step.row.time - CLOCK_SLACK_MS && !agrees(found, last) ? "closed" : found;
}

/** Finds the lines of an excerpt one by one, for when the file has changed around or among them. */
function regionsByLine(file: FileText, text: string): Range[] {
  const wanted = text.split("\n").map(bare);
  const held = bareLinesOf(file);
  const runs: { start: number; end: number; first: number; last: number }[] = [];
  for (const [index, line] of wanted.entries()) {
    const at = line.length >= LEAST_ANCHOR_CHARS ? (anchorsOf(file).get(line) ?? -1) : -1;
    if (at < 0) continue;
    const run = runs.at(-1);
    const follows = run && at > run.end && at - run.end <= index - run.last + MOST_INSERTED_LINES;
    if (follows) Object.assign(run, { end: at, last: index });
    else runs.push({ start: at, end: at, first: index, last: index });
  }
  return runs.map(({ start, end, first, last }) => {
    while (first > 0 && held[start - 1] === wanted[first - 1]) [start, first] = [start - 1, first - 1];
    while (end + 1 < held.length && held[end + 1] === wanted[last + 1]) [end, last] = [end + 1, last + 1];
    return { start, end };
  });
}

function regionsOfText(file: FileText, text: string): Range[] {
  const trimmed = text.trimEnd();
  if (!trimmed) return [];
  const at = file.text.indexOf(trimmed);
  if (at < 0 || file.text.includes(trimmed, at + 1)) return regionsByLine(file, text);
  const start = countLines(file.text.slice(0, at)) - 1;
  return [{ start, end: Math.min(linesOf(file).length, start + countLines(trimmed)) - 1 }];
}

/** By the excerpt's text. From one fold to the next, most files and their touches stay the same. */
const regionsFoundIn = memoised((_: FileText) => new Map<string, readonly Range[]>());

/** The lines of the file, counted from 0, that a touch read or wrote. */
export function regionsOf(file: FileText, touch: Touch): readonly Range[] {
  const { text, isWhole } = touch.excerpt();
  if (isWhole) return [{ start: 0, end: linesOf(file).length - 1 }];
  const found = regionsFoundIn(file);
  const regions = found.get(text) ?? regionsOfText(file, text);
  found.set(text, regions);
  return regions;
}

/** Whether a read shows lines that the file has lost, and that no `later` edit of the agent's accounts for. */
export function isOutdatedRead(file: FileText, read: Touch, later: readonly Touch[]): boolean {
  if (agrees(file, read)) return false;
  const held = new Set(linesOf(file));
  const replaced = later.flatMap(
    ({ replacement }) => replacement?.oldText.split("\n").filter((line) => line.trim()) ?? [],
  );
  const { text, cutLines = [] } = read.excerpt();
  const isLost = (line: string): boolean =>
    line.trim() !== "" && !held.has(line) && !cutLines.includes(line) && !replaced.some((old) => line.includes(old));
  return text.split("\n").some(isLost);
}
