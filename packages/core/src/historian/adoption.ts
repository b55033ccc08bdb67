// History that came before us: a long backlog, or a summary that the host wrote itself.

import { sumOf } from "../basics/numbers.ts";
import { stepStart } from "../conversation/entry.ts";
import { gapsIn, lengthOf } from "../conversation/range.ts";
import type { Compartment } from "../conversation/summary.ts";
import type { HistoryView } from "../history/history.ts";
import { opening } from "../text/clip.ts";

/** More unsummarised entries than this, arriving at once, are a backlog. */
const BACKLOG_ENTRIES = 300;
const RECENT_ENTRIES = 100;

/** The last tag of a long history that we met late. It is summarised only if the user asks. */
export const backlogEndOf = (history: HistoryView): number => history.marks("backlog").at(-1)?.value ?? 0;

/** Where a long history that we meet for the first time ends. Summarising it costs money, so it is the user's call. */
export function newBacklogEnd(history: HistoryView, lastSentTag: number): number | undefined {
  const { path, chain } = history;
  // One step may bring any number of results.
  const end = stepStart(path, path.length);
  if (end - lastSentTag <= BACKLOG_ENTRIES) return undefined;
  const gaps = gapsIn({ start: Math.max(lastSentTag, backlogEndOf(history)) + 1, end }, chain);
  return sumOf(gaps, lengthOf) > BACKLOG_ENTRIES ? stepStart(path, path.length - RECENT_ENTRIES) - 1 : undefined;
}

/** Makes a compartment of the host's own summary, for the entries that it replaced and none of ours covers. */
export function hostCompartmentOf(
  history: HistoryView,
  summary: string,
  firstLiveTag: number,
): Omit<Compartment, "id"> | undefined {
  const start = (history.chain.findLast(({ start }) => start < firstLiveTag)?.end ?? 0) + 1;
  const last = history.path[firstLiveTag - 2];
  if (!last || start > last.tag || !summary.trim() || summary.includes("<ctx-record>")) return undefined;
  return {
    kind: "flat",
    generation: 0,
    ...last.anchor,
    start,
    end: last.tag,
    title: "The host's summary",
    importance: 90,
    type: "other",
    p1: summary,
    p2: summary,
    p3: opening(summary, 600),
    p4: opening(summary, 200),
  };
}
