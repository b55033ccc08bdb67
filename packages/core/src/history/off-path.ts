import type { Message } from "../conversation/message.ts";
import type { FoundEntry } from "../store/entries.ts";

/** This many of the newest messages are each looked up. Further back, ever more are passed over. */
const DENSE_PROBES = 100;

export interface EntryLookup {
  isOnPath(key: string): boolean;
  /** The project's stored entries that could be this message. */
  candidatesFor(message: Message): FoundEntry[];
  textOf(entryId: string): string;
}

/**
 * The newest message that is in the store but not on the session's path: where a fork came from, or a branch that the
 * session returns to. Passing over a stored message does no harm, since it is appended again under the same id.
 */
export function findOffPath(messages: readonly Message[], lookup: EntryLookup): FoundEntry | undefined {
  let keys: Set<string> | undefined;
  for (let index = messages.length - 1; index >= 0; index -= Math.ceil((messages.length - index) / DENSE_PROBES)) {
    const message = messages[index] as Message;
    if (message.foreign) continue;
    if (lookup.isOnPath(message.key)) return undefined;
    for (const found of lookup.candidatesFor(message)) {
      keys ??= new Set(messages.map(({ key }) => key));
      // Sessions that run side by side can share a key, but not its text and its parent as well.
      const hasSameParent = found.parentKey === null || index === 0 || keys.has(found.parentKey);
      if (hasSameParent && lookup.textOf(found.id) === message.text) return found;
    }
  }
  return undefined;
}
