import { sumOf } from "../basics/numbers.ts";
import type { Settings } from "../config/schema.ts";
import { type Entry, entriesIn, isPrompt, stepEnd, stepStart } from "../conversation/entry.ts";
import type { Range } from "../conversation/range.ts";
import { gapsIn, lengthOf } from "../conversation/range.ts";
import { commits, exchangesIn } from "../exchanges/actions.ts";

/** Each call pays for the fixed prompt, so it waits for this many entries. */
const DUE_ENTRIES = 70;
export const MOST_ENTRIES = 140;
const LEAST_ENTRIES = 4;
const TOOL_LINE_TOKENS = 30;

/** The start of `gap`, ending where possible at a commit or the end of a turn. */
export function chunkOf(path: readonly Entry[], gap: Range, { isOpenEnded }: { isOpenEnded: boolean }): Range {
  const { start } = gap;
  const fits = gap.end - start < MOST_ENTRIES;
  if (fits && !isOpenEnded) return gap;
  const last = fits ? gap.end : Math.max(stepEnd(path, start), stepStart(path, start + MOST_ENTRIES) - 1);
  const candidates = entriesIn(path, Math.ceil(start + (last - start) * 0.7), last + 1);
  const turnEnd = (candidates.findLast(isPrompt)?.tag ?? 0) - 1;
  const commit = exchangesIn(candidates).findLast(commits)?.result?.tag;
  const natural = turnEnd >= start ? turnEnd : commit ? stepEnd(path, commit) : last;
  return { start, end: Math.min(natural, last) };
}

/** The number of turns that made at least one commit. */
function commitClusters(entries: readonly Entry[]): number {
  const turnOf = (tag: number): number | undefined =>
    entries.findLast((entry) => entry.tag <= tag && isPrompt(entry))?.tag;
  return new Set(
    exchangesIn(entries)
      .filter(commits)
      .map(({ step }) => turnOf(step.tag)),
  ).size;
}

export interface Outlook {
  path: readonly Entry[];
  /** What needs no summary: compartments, and a backlog that the user has not asked for. */
  covered: readonly Range[];
  /** The first tag that the agent may still be using, and the first that is protected. */
  inUseFrom: number;
  protectedFrom: number;
  /** The last tag that only a digest stands for. */
  digestedThrough: number;
  bridgeBudgetTokens: number;
  settings: Settings;
}

/** What the historian should read next, and why; or why nothing. */
export function dueChunk(outlook: Outlook): { range?: Range; why: string } {
  const { path, covered, inUseFrom, protectedFrom, settings } = outlook;
  const [gap] = gapsIn({ start: 1, end: path.length }, covered);
  if (!gap) return { why: "all is summarised" };
  const before = (tag: number): Range => ({ start: gap.start, end: Math.min(gap.end, tag - 1) });
  const due = (range: Range, why: string): { range: Range; why: string } => ({
    range: chunkOf(path, range, { isOpenEnded: range.end < gap.end }),
    why,
  });
  const left = before(inUseFrom);
  const count = lengthOf(left);
  if (count >= DUE_ENTRIES || left.end === gap.end) return due(left, `${count} entries await a summary`);
  if (count >= LEAST_ENTRIES) {
    if (left.start <= outlook.digestedThrough) return due(left, "a digest awaits its summary");
    const said = sumOf(entriesIn(path, left.start, left.end), (entry) =>
      entry.message.result ? TOOL_LINE_TOKENS : entry.saidTokens,
    );
    if (said >= outlook.bridgeBudgetTokens * 0.4) return due(left, `${said} tokens of talk await a summary`);
  }
  const { enabled, min_clusters } = settings.commit_cluster_trigger;
  const clusters = enabled
    ? commitClusters(entriesIn(path, gap.start, Math.min(gap.end, gap.start + MOST_ENTRIES)))
    : 0;
  const settled = before(protectedFrom);
  if (clusters >= min_clusters && lengthOf(settled) >= LEAST_ENTRIES) {
    return due(settled, `${clusters} turns with commits await a summary`);
  }
  return { why: `too few entries have been left behind: ${count}` };
}
