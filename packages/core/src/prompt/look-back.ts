// A fold reads only so far back, so that its time and memory do not grow with the session.

import { type Entry, entriesIn, stepStart } from "../conversation/entry.ts";
import { does, type Exchange } from "../exchanges/actions.ts";
import type { Situation } from "./situation.ts";
import type { Rule } from "./standing.ts";

const LOOK_BACK_ENTRIES = 2400;
/** More of the user's messages than their budget could hold, however short. */
const MOST_WORDS = 2000;

/** The next fold reads every entry from this tag on. */
export const lookBackStart = ({ path, plan }: Situation): number =>
  stepStart(path, Math.min(plan.madeAt, path.length - LOOK_BACK_ENTRIES));

/** What a fold reads: the newest entries, and the older ones that the last plan named. Without a plan, all. */
export function entriesToFold(situation: Situation): Entry[] {
  const { path, plan } = situation;
  const start = lookBackStart(situation);
  const older = plan.landmarks.flatMap((tag) => (tag < start ? entriesIn(path, tag, tag) : []));
  return older.concat(entriesIn(path, start));
}

/**
 * The tags of what matters at any age: the user's words and the task list, with the calls that brought them, and the
 * entries that brought standing instructions.
 */
export function landmarksOf(
  words: readonly Entry[],
  exchanges: readonly Exchange[],
  rules: readonly Rule[],
  tasks?: Exchange,
): number[] {
  const calls = [...exchanges.filter((exchange) => does(exchange, "user")), ...(tasks ? [tasks] : [])];
  const entries = [
    ...words.slice(0, 1),
    ...words.slice(-MOST_WORDS),
    ...rules.map(({ entry }) => entry),
    ...calls.flatMap(({ step, result }) => [step, result ?? step]),
  ];
  return [...new Set(entries.map(({ tag }) => tag))].sort((a, b) => a - b);
}
