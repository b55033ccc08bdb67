import { type Entry, entriesIn, isPrompt } from "../conversation/entry.ts";
import type { Message } from "../conversation/message.ts";

export interface Alignment {
  /** How many of the path's entries stay on it. */
  kept: number;
  /** The tag at which the host's list begins. It says nothing of earlier entries. */
  fromTag: number;
  /** For each message its entry, or undefined if it is new. */
  matches: (Entry | undefined)[];
}

/** The entries on the path that have this key, oldest first. */
type WithKey = (key: string) => readonly Entry[];
type Matches = Alignment["matches"];

/** Where a list begins, counted back from its first message that is on the path. */
function guessStartTag(withKey: WithKey, messages: readonly Message[]): number {
  const firstKnown = messages.findIndex((message) => !message.foreign && withKey(message.key).length > 0);
  const [entry] = withKey(messages[firstKnown]?.key ?? "");
  return Math.max(1, (entry?.tag ?? 1) - firstKnown);
}

/** For each message, the tag of the next own one that has an entry. */
function nextOwnTags(messages: readonly Message[], matches: Matches): number[] {
  let tag = Infinity;
  const backwards = messages.toReversed().map(({ foreign }, back) => {
    if (!foreign) tag = matches.at(-back - 1)?.tag ?? tag;
    return tag;
  });
  return backwards.reverse();
}

/** Gives each message an entry with its key, from `fromTag` on. No entry is given twice. */
function matchByKey(withKey: WithKey, messages: readonly Message[], fromTag: number): Matches {
  const matches: Matches = messages.map(() => undefined);
  const taken = new Set<Entry>();
  const isFree = (candidate: Entry): boolean => candidate.tag >= fromTag && !taken.has(candidate);

  /** `choose` gets the first free entry that follows the last own message, for each message that has none yet. */
  function matchEach(
    areForeign: boolean,
    choose: (inOrder: Entry | undefined, index: number) => Entry | undefined,
  ): void {
    let reachedTag = 0;
    // An extension may send one text at every turn, and all of those share a key. None is looked at twice.
    const passed = new Map<string, number>();
    const isNext = (candidate?: Entry): boolean => !candidate || (candidate.tag > reachedTag && isFree(candidate));
    for (const [index, { key, foreign = false }] of messages.entries()) {
      if (foreign === areForeign && !matches[index]) {
        const candidates = withKey(key);
        let position = passed.get(key) ?? 0;
        while (!isNext(candidates[position])) position++;
        if (candidates.length > 1) passed.set(key, position);
        matches[index] = choose(candidates[position], index);
      }
      const entry = matches[index];
      if (entry) taken.add(entry);
      if (!entry || foreign) continue;
      if (entry.tag < reachedTag) passed.clear();
      reachedTag = entry.tag;
    }
  }
  const anyFree = (index: number): Entry | undefined => withKey(messages[index]?.key ?? "").find(isFree);

  matchEach(false, (inOrder, index) => inOrder ?? anyFree(index));
  if (!messages.some(({ foreign }) => foreign)) return matches;
  // Those in their own place come first. Otherwise one without an entry would shift each later one to its neighbour's.
  const limits = nextOwnTags(messages, matches);
  matchEach(true, (inOrder, index) => (inOrder && inOrder.tag < (limits[index] ?? 0) ? inOrder : undefined));
  // Another extension may move one message to the end of every request. Elsewhere its messages keep their order.
  const lastOwnIndex = messages.findLastIndex(({ foreign }) => !foreign);
  matchEach(true, (inOrder, index) => inOrder ?? (index > lastOwnIndex ? anyFree(index) : undefined));
  return matches;
}

/** The last tag that the list still has. The entries after it were undone. */
function lastListedTag(path: readonly Entry[], messages: readonly Message[], matches: Matches): number {
  const lastIndex = matches.findLastIndex((entry, index) => entry && !messages[index]?.foreign);
  const matched = new Set(matches);
  let tag = matches[lastIndex]?.tag ?? 0;
  while (tag < path.length && matched.has(path[tag])) tag++;

  // An undo is followed by a prompt. If a reply follows, it answered a message that another extension has withdrawn.
  const firstNew = messages.slice(lastIndex + 1).find((message) => !message.foreign);
  const isReplyNext = lastIndex >= 0 && firstNew?.role === "assistant";
  return isReplyNext && path.slice(tag).every(({ message }) => message.role === "user") ? path.length : tag;
}

/**
 * A host may show us the next prompt before it removes the turns that were undone, which then vanish from the middle.
 * Whole turns that outnumber all that follows them are taken for that. Returns their first tag.
 */
function undoneFrom(span: readonly Entry[], matches: Matches): number | undefined {
  const matched = new Set(matches);
  const vanished = span.filter((entry) => !matched.has(entry) && !entry.message.foreign);
  const [first] = vanished;
  if (!first) return undefined;
  const holdsTurn = vanished.some(isPrompt) && vanished.some(({ message }) => message.role === "assistant");
  const following = matches.filter((entry) => entry && entry.tag > first.tag);
  return holdsTurn && vanished.length > following.length ? first.tag : undefined;
}

/**
 * Matches the host's list to a path by key. The list ends at the host's newest message and starts at `startTag`,
 * if that is known. Messages of other extensions come, go and move, so they never decide where the path ends.
 */
export function align(
  path: readonly Entry[],
  withKey: WithKey,
  messages: readonly Message[],
  startTag?: number,
): Alignment {
  const matches = matchByKey(withKey, messages, startTag ?? guessStartTag(withKey, messages));
  const lastTag = lastListedTag(path, messages, matches);
  const fromTag = startTag ?? matches.find(Boolean)?.tag ?? lastTag + 1;
  const undoneTag = undoneFrom(entriesIn(path, fromTag, lastTag), matches);
  const kept = undoneTag === undefined ? lastTag : undoneTag - 1;
  return { kept, fromTag, matches: matches.map((entry) => (entry && entry.tag <= kept ? entry : undefined)) };
}

/** More changed messages than this at once are taken for the work of a host or an extension, not of the user. */
const MOST_REWORDED = 3;

/** Whether `whole` only adds to `part`. "Port 80" to "port 8080" changes a word. */
function wraps(whole: string, part: string): boolean {
  const at = whole.indexOf(part);
  const splitsWord = (index: number): boolean => index > 0 && /^\w\w/.test(whole.slice(index - 1, index + 1));
  return at >= 0 && !splitsWord(at) && !splitsWord(at + part.length);
}

/**
 * Of the entries whose message has changed, those that the user has reworded in place. Hosts and extensions only add to
 * what was said, or rewrite much of it. On a branch just taken up, any number may have been reworded meanwhile.
 */
export function rewordedAmong(changed: ReadonlyMap<Entry, Message>, isNewBranch: boolean): Set<Entry> {
  const reworded = [...changed].filter(([{ message }, { role, foreign, text }]) => {
    const isSaid = role !== "tool" && !foreign;
    return isSaid && !wraps(text, message.text) && !wraps(message.text, text);
  });
  return new Set(isNewBranch || reworded.length <= MOST_REWORDED ? reworded.map(([entry]) => entry) : []);
}
