// The text of the files that the agent is working on, from disk.
import { element } from "../text/markup.ts";
import { estimateTokens } from "../text/tokens.ts";
import type { Chunk } from "./heat.ts";
import type { KnownFile } from "./known.ts";

const FILE_LABEL_TOKENS = 30;
const RANGE_LABEL_TOKENS = 3;
/** A gap this short between two excerpts is filled, since code with a hole in it misleads. */
const CLOSED_GAP_LINES = 10;

const indexes = (start: number, end: number): number[] =>
  Array.from({ length: end - start + 1 }, (_, at) => start + at);

/** Lines of each file, counted from 0. */
export type Selection = Map<KnownFile, Set<number>>;

/** The warmest chunks that fit, but for those that are in view already. `ranked` has the warmest first. */
export function selectLines(ranked: readonly Chunk[], inView: Selection, budgetTokens: number): Selection {
  const selection: Selection = new Map();
  let left = budgetTokens;
  for (const { known, start, end } of ranked) {
    const chosen = selection.get(known) ?? new Set();
    const isNews = (index: number): boolean => known.visited[index] === 1 && !chosen.has(index);
    const isMissed = (index: number): boolean => !inView.get(known)?.has(index) && Boolean(known.lines[index]?.trim());
    if (!indexes(start, end).filter(isNews).some(isMissed)) continue;
    const before = indexes(start - CLOSED_GAP_LINES - 1, start).findLast((index) => chosen.has(index)) ?? start;
    const after = indexes(end, end + CLOSED_GAP_LINES + 1).find((index) => chosen.has(index)) ?? end;
    const lines = indexes(before, after).filter(isNews).filter(known.mayShow);
    const label = RANGE_LABEL_TOKENS + (selection.has(known) ? 0 : FILE_LABEL_TOKENS);
    const tokens = label + estimateTokens(lines.map((index) => known.lines[index]).join("\n"));
    if (lines.length === 0 || tokens > budgetTokens / 2) continue;
    if (tokens > left) break;
    left -= tokens;
    selection.set(known, new Set([...chosen, ...lines]));
  }
  return selection;
}

/** Every line is the file's own, or starts with `⋮` and says which lines follow or are left out. */
export function renderFile({ name, lines }: KnownFile, chosen: ReadonlySet<number>, asOf: string): string {
  const shown: string[] = [];
  for (const index of [...chosen].sort((a, b) => a - b)) {
    if (!chosen.has(index - 1)) {
      let last = index;
      while (chosen.has(last + 1)) last++;
      shown.push(`⋮ lines ${index + 1}-${last + 1}${shown.length === 0 ? ` of ${lines.length}` : ""}`);
    }
    shown.push(lines[index] ?? "");
  }
  if (!chosen.has(lines.length - 1)) shown.push(`⋮ not shown: the rest, to line ${lines.length}`);
  return element("file", { path: name, "on-disk-after": asOf }, shown.join("\n"));
}
