import { type Entry, entriesIn, isPrompt } from "../conversation/entry.ts";
import type { Message } from "../conversation/message.ts";

export interface Alignment {
  /** How many of the path's entries stay on it. */
  kept: number;
  /** The first tag that the list speaks for. */
  fromTag: number;
  /** For each message its entry, or undefined if it is new. */
  matches: (Entry | undefined)[];
}

/**
 * Matches the host's list to a path by key. The list ends at the host's newest message and starts at `startTag`,
 * if that is known. Foreign messages come, go and move, so they never decide where the path ends.
 */
export function align(
  path: readonly Entry[],
  withKey: (key: string) => readonly Entry[],
  messages: readonly Message[],
  startTag?: number,
): Alignment {
  const firstKnown = messages.findIndex((message) => !message.foreign && withKey(message.key).length > 0);
  const fromTag = startTag ?? Math.max(1, (withKey(messages[firstKnown]?.key ?? "")[0]?.tag ?? 1) - firstKnown);
  const matched = new Set<Entry>();
  const lastPlaced = messages.findLastIndex(({ foreign }) => !foreign);
  let reachedTag = 0;
  const matches = messages.map((message, index) => {
    const isFree = (candidate: Entry): boolean => candidate.tag >= fromTag && !matched.has(candidate);
    // Of entries that share a key, one that keeps the order is the likeliest. A foreign one may ride at the end.
    const namesakes = withKey(message.key);
    const inOrder = namesakes.find((own) => own.tag > reachedTag && isFree(own));
    const entry = inOrder ?? (!message.foreign || index > lastPlaced ? namesakes.find(isFree) : undefined);
    if (entry) matched.add(entry);
    if (entry && !message.foreign) reachedTag = entry.tag;
    return entry;
  });

  const last = matches.findLastIndex((entry, index) => entry && !messages[index]?.foreign);
  let kept = matches[last]?.tag ?? 0;
  while (matched.has(path[kept] as Entry)) kept++;
  // A reply cannot follow an undo directly. What it answered was a passing message of another extension.
  const next = messages.slice(last + 1).find((message) => !message.foreign);
  if (last >= 0 && next?.role === "assistant" && path.slice(kept).every((entry) => entry.message.role === "user")) {
    kept = path.length;
  }
  const firstTag = startTag ?? matches.find(Boolean)?.tag ?? kept + 1;
  // Whole turns that outnumber all that follows them were undone. We saw the next prompt before the host removed them.
  const vanished = entriesIn(path, firstTag, kept).filter((entry) => !matched.has(entry) && !entry.message.foreign);
  const gapStart = vanished[0]?.tag ?? kept + 1;
  const holdsTurn = vanished.some(isPrompt) && vanished.some(({ message }) => message.role === "assistant");
  if (holdsTurn && vanished.length > [...matched].filter(({ tag }) => tag > gapStart).length) kept = gapStart - 1;
  return { kept, fromTag: firstTag, matches: matches.map((entry) => (entry && entry.tag <= kept ? entry : undefined)) };
}

/** More than these at once are the work of a host or an extension, and summarising all again would cost too much. */
const MOST_REWORDED = 3;

/** Whether `whole` only adds to `part`. "Port 80" to "port 8080" changes a word. */
function wraps(whole: string, part: string): boolean {
  const at = whole.indexOf(part);
  const splitsWord = (index: number): boolean => index > 0 && /^\w\w/.test(whole.slice(index - 1, index + 1));
  return at >= 0 && !splitsWord(at) && !splitsWord(at + part.length);
}

/**
 * Of the entries whose message has changed, those that the user has reworded in place. Hosts and extensions only add to
 * what was said, or rewrite much of it. A list that `isNewBranch` may differ in all that was ever reworded.
 */
export function rewordedAmong(changed: ReadonlyMap<Entry, Message>, isNewBranch: boolean): Set<Entry> {
  const reworded = [...changed].filter(([{ message }, { role, foreign, text }]) => {
    const isSaid = role !== "tool" && !foreign;
    return isSaid && !wraps(text, message.text) && !wraps(message.text, text);
  });
  return new Set(isNewBranch || reworded.length <= MOST_REWORDED ? reworded.map(([entry]) => entry) : []);
}
