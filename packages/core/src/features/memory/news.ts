import type { Entry } from "../../conversation/entry.ts";
import type { Message } from "../../conversation/message.ts";
import type { Database } from "../../store/driver.ts";
import { newestMessages, readMessage } from "../../store/entries.ts";
import { type Memory, sourceOf } from "../../store/memories.ts";
import { mayOverturn, statementsAfter } from "./overturned.ts";

/** How far back a session is read for what the user has said since a memory was stated. */
const LATER_ENTRIES = 300;

/** Tells which changes to memory are not worth a session's attention in the middle of its work. */
export interface NewsFilter {
  /** The historian drew it from this very session, which has it already in the conversation or a summary. */
  isOwn(memory: Memory): boolean;
  /** A model found it, and the user seems to have changed it since, in this session or the one that it came from. */
  isOverturned(memory: Memory): boolean;
}

export function newsFilterOf(db: Database, path: readonly Entry[]): NewsFilter {
  const sessions = new Map<string, Message[]>();
  function messagesOf(sessionId: string): Message[] {
    if (!sessions.has(sessionId)) sessions.set(sessionId, newestMessages(db, sessionId, LATER_ENTRIES));
    return sessions.get(sessionId) ?? [];
  }
  return {
    isOwn(memory) {
      const tag = memory.statedBy === "historian" && sourceOf(db, memory)?.tag;
      return Boolean(tag && path[tag - 1]?.id === memory.entryId);
    },
    isOverturned(memory) {
      const source = ["historian", "agent"].includes(memory.statedBy) && sourceOf(db, memory);
      if (!source) return false;
      const here = path.slice(-LATER_ENTRIES).map(({ message }) => message);
      // A host's clock may be ahead of ours.
      const statedAt = Math.max(memory.statedAt, readMessage(db, memory.entryId ?? "")?.time ?? 0);
      const statements = statementsAfter([...here, ...messagesOf(source.sessionId)], statedAt);
      return statements.some((statement) => mayOverturn(statement, memory.content));
    },
  };
}
