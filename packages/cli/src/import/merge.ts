// What the archive takes from another copy of a session that it holds. The copy may be older, damaged or sanitised.
import type { Message } from "@magic-context/core";
import { type Entry, fullText } from "@magic-context/core/history";
import type { PastSession } from "./past-session.ts";

export interface Held {
  path: readonly Entry[];
  updatedAt: number;
  /** The keys of the messages that it has undone. */
  undone: ReadonlySet<string>;
  /** A host has run it with us, and so showed us messages that its files do not have in that form. */
  wasLive: boolean;
}

export interface Merged {
  /** The whole history from now on. */
  messages: Message[];
  added: number;
  /** Entries that it rewords, takes out or brings back. */
  changed: number;
  /** It has a new message before an old one. */
  inserts: boolean;
}

/** What hosts and scrubbing tools leave in place of text. */
const PLACEHOLDER = /redacted|saniti[sz]ed|truncated|omitted|elided|cleared|[[<]removed|\*{3}|x{4}|█|…|\.{3}|\uFFFD/gi;

const placeholdersIn = (text: string): number => text.match(PLACEHOLDER)?.length ?? 0;

/** Whether `part` is `whole` with one stretch cut out, or both of its ends. */
function isCutFrom(part: string, whole: string): boolean {
  let shared = 0;
  while (shared < part.length && part[shared] === whole[shared]) shared++;
  return part.length < whole.length && (whole.endsWith(part.slice(shared)) || whole.includes(part));
}

/** Whether a copy of a message is ours with something taken out, rather than a new wording. */
export function isLesser(copy: Message, ours: Message): boolean {
  if ((copy.attachments?.length ?? 0) < (ours.attachments?.length ?? 0)) return true;
  const text = fullText(copy);
  const ourText = fullText(ours);
  if (text.startsWith(ourText)) return false;
  if (placeholdersIn(text) > placeholdersIn(ourText) || isCutFrom(text, ourText)) return true;
  // Nobody rewords what a tool printed. An error may stand for a call that was still running.
  return ours.result?.isError === false && text.length < ourText.length;
}

/** For each entry the index of its message in the copy, if that has it. */
function placesIn(messages: readonly Message[], path: readonly Entry[]): (number | undefined)[] {
  const indexes = Map.groupBy(messages.keys(), (index) => messages[index]?.key);
  return path.map(({ row }) => indexes.get(row.key)?.shift());
}

/** `isOriginal` says that the copy is the one that the host itself uses. */
export function merge({ path, updatedAt, undone, wasLive }: Held, copy: PastSession, isOriginal: boolean): Merged {
  const places = placesIn(copy.messages, path);
  const entryAt = new Map<number, Entry>();
  /** The entries that the copy lacks, by the index of the message that they follow. */
  const lacking = new Map<number, Entry[]>();
  let lastShared = -1;
  for (const [position, entry] of path.entries()) {
    const index = places[position];
    if (index !== undefined) {
      entryAt.set(index, entry);
      lastShared = Math.max(lastShared, index);
    } else if (!entry.absent) {
      if (!lacking.has(lastShared)) lacking.set(lastShared, []);
      lacking.get(lastShared)?.push(entry);
    }
  }

  const isNewer = copy.changedAt > updatedAt;
  const ourEnd = lacking.get(lastShared)?.findLast(({ message }) => !message.foreign);
  const goesFurther = (copy.messages.at(-1)?.time ?? 0) > (ourEnd?.row.time ?? Infinity);
  const merged: Merged = { messages: [], added: 0, changed: 0, inserts: false };
  // An old backup must neither undo turns, nor redo them.
  if (ourEnd && !isNewer && !goesFurther && !copy.gapsAfter.has(lastShared)) return merged;
  if (!isNewer && copy.messages.some(({ key, foreign }, index) => !foreign && !entryAt.has(index) && undone.has(key))) {
    return merged;
  }
  const takesWording = isOriginal || copy.changedAt >= updatedAt;
  const takesDeletions = !wasLive && (isOriginal || isNewer);

  function settleLackingAfter(index: number): void {
    const run = lacking.get(index) ?? [];
    const isUndoOrDeletion = (index === lastShared || takesDeletions) && run.some(({ message }) => !message.foreign);
    if (isUndoOrDeletion && !copy.gapsAfter.has(index)) merged.changed += run.length;
    else for (const { message } of run) merged.messages.push(message);
  }

  function takeNew(message: Message, isInMiddle: boolean): void {
    // A live session's tags cannot shift, so it would stand at the end, as if it were the latest news.
    if (isInMiddle && wasLive && message.foreign) return;
    merged.messages.push(message);
    merged.added++;
    merged.inserts ||= isInMiddle;
  }

  function takeKnown(message: Message, entry: Entry): void {
    if (entry.absent && (message.foreign || !takesDeletions)) return;
    const isSame = entry.confirm(message);
    const isReworded = !isSame && takesWording && !entry.message.cutChars && !isLesser(message, entry.message);
    merged.messages.push(isSame || isReworded ? message : entry.message);
    if (isReworded || entry.absent) merged.changed++;
  }

  settleLackingAfter(-1);
  for (const [index, message] of copy.messages.entries()) {
    const entry = entryAt.get(index);
    if (entry) takeKnown(message, entry);
    else takeNew(message, index < lastShared);
    settleLackingAfter(index);
  }
  return merged;
}
