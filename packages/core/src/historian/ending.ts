// The summary of a session's end. It is for other sessions: a session that goes on never shows its own.

import { type Entry, entriesIn, stepEnd, stepStart } from "../conversation/entry.ts";
import type { Range } from "../conversation/range.ts";
import type { Database } from "../store/driver.ts";
import { readValue, writeValue } from "../store/values.ts";
import { type Source, type Transcript, transcriptOf } from "./transcript.ts";

/** An end is at most this long, so that one call can read it. */
export const END_ENTRIES = 200;
/** A call that an exit cut short is made once more. */
const MOST_STARTS = 2;
const ENDS_REMEMBERED = 12;

/** What follows the last of `covered`, if anything does. */
export function unsummarisedEnd(path: readonly Entry[], covered: readonly Pick<Range, "end">[]): Range | undefined {
  const earliest = stepStart(path, path.length - END_ENTRIES + 1);
  const start = covered.reduce((first, { end }) => Math.max(first, end + 1), earliest);
  // Another extension's message may be gone by the next request, and would take the summary with it.
  const last = entriesIn(path, start).findLast(({ message }) => !message.foreign);
  return last && { start, end: last.tag };
}

/** As many of the range's last steps as fit. */
export function transcriptOfEnd(source: Source, budgetTokens: number): Transcript {
  const { path, range } = source;
  const transcript = transcriptOf(source, budgetTokens);
  const leftOut = range.end - transcript.end;
  if (leftOut === 0) return transcript;
  // Steps differ in size, so it moves by half of what seems needed.
  const start = Math.max(stepEnd(path, range.start) + 1, stepStart(path, range.start + Math.floor(leftOut / 2)));
  return transcriptOfEnd({ ...source, range: { start, end: range.end } }, budgetTokens);
}

/** The calls that all processes have made for one end, which is known by its newest entry. */
interface Attempts {
  headId: string | null;
  starts: number;
  isOver: boolean;
}

type End = Pick<Attempts, "headId"> & { projectId: string };

const keyOf = ({ projectId }: End): string => `endings ${projectId}`;
const attemptsIn = (db: Database, end: End): Attempts[] => readValue<Attempts[]>(db, keyOf(end)) ?? [];
const attemptsAt = (db: Database, end: End): Attempts =>
  attemptsIn(db, end).find(({ headId }) => headId === end.headId) ?? { headId: end.headId, starts: 0, isOver: false };

export function mayCallFor(db: Database, end: End): boolean {
  const { starts, isOver } = attemptsAt(db, end);
  return !isOver && starts < MOST_STARTS;
}

/** A call is counted before it is made, since its process may be killed. One that the daily cap held back is not. */
export function recordCall(db: Database, end: End, event: "started" | "held back" | "over"): void {
  const { headId, starts } = attemptsAt(db, end);
  const counted = { started: starts + 1, "held back": starts - 1, over: starts }[event];
  const others = attemptsIn(db, end).filter((other) => other.headId !== headId);
  const all = [...others, { headId, starts: counted, isOver: event === "over" }];
  writeValue(db, keyOf(end), all.slice(-ENDS_REMEMBERED));
}
