import { type Entry, entriesIn, isPlaced, isPrompt, stepStart } from "../conversation/entry.ts";
import { changesFiles } from "../exchanges/actions.ts";
import type { Situation } from "./situation.ts";

/** When the agent edits a file, it may still need the results of this many steps, counting the edit itself. */
const STEPS_IN_USE = 3;
/** A go-ahead uses the last turn's results at once. A turn this long has gone its own way. */
const STEPS_INTO_NEXT_TURN = 5;

type Place = Pick<Situation, "path" | "plan" | "settings" | "firstLiveTag">;

/** A fold never brings back what an earlier one, or the host, has taken out. */
export const earliestCut = ({ plan, firstLiveTag }: Place): number => Math.max(plan.tailStart, firstLiveTag);

/** Where the tail starts if it keeps `count` entries. It always keeps the newest step. */
export function cutKeeping(place: Place, count: number): number {
  const newest = place.path.findLast(isPlaced)?.tag ?? 1;
  return Math.max(earliestCut(place), stepStart(place.path, Math.min(newest, place.path.length - count + 1)));
}

export const protectedStart = (place: Place): number => cutKeeping(place, place.settings.protected_tags);

/**
 * Where the tail starts if it keeps all that the agent may still be using. The agent has moved on from a result
 * once an edit came some steps after it, or the next turn is well under way.
 */
export function movedOnCut(place: Place): number {
  const { path, settings } = place;
  const tail = entriesIn(path, earliestCut(place));
  const steps = tail.filter(({ message }) => message.role === "assistant");
  const beforeEdit = steps[steps.findLastIndex(changesFiles) - STEPS_IN_USE + 1]?.tag ?? 0;
  const turns = tail.filter((entry, index) => isPrompt(entry) && tail[index - 1]?.message.role !== "user");
  const stepsInTurn = steps.filter(({ tag }) => tag > (turns.at(-1)?.tag ?? Infinity)).length;
  const oldestTurnInUse = turns.at(stepsInTurn >= STEPS_INTO_NEXT_TURN ? -1 : -2);
  const cut = Math.max(beforeEdit, oldestTurnInUse?.tag ?? 0, path.length - settings.auto_drop_tool_age + 1);
  return Math.max(earliestCut(place), Math.min(stepStart(path, cut), protectedStart(place)));
}

/** The model is about to answer a tool result. */
export const isMidRound = (path: readonly Entry[]): boolean => path.findLast(isPlaced)?.message.role === "tool";

/** The tag of the prompt that began this turn, if it is in the tail. */
export const turnStart = (place: Place): number =>
  entriesIn(place.path, earliestCut(place)).findLast(isPrompt)?.tag ?? earliestCut(place);
