import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import type { Message } from "@magic-context/core";
import { dialect, type PiMessage } from "./dialect.ts";

/** What an entry of a session file adds to the conversation. A compaction adds nothing. */
export function messagesIn(entry: SessionEntry): PiMessage[] {
  if (entry.type === "message") return [entry.message];
  if (entry.type === "custom_message") return [{ ...entry, role: "custom", timestamp: Date.parse(entry.timestamp) }];
  if (entry.type === "branch_summary") {
    return [{ ...entry, role: "branchSummary", timestamp: Date.parse(entry.timestamp) }];
  }
  return [];
}

export const readEntry = (entry: SessionEntry): Message[] => messagesIn(entry).flatMap(dialect.read);

/** The key of an entry that has a fixed place in the conversation. */
export const placedKeyOf = (entry: SessionEntry): string | undefined =>
  readEntry(entry).find(({ foreign }) => !foreign)?.key;

/**
 * Where a compaction must begin to keep the message with `key`, and the foreign ones just ahead of it.
 * Without a key it keeps the last step, by which the history is recognised afterwards.
 */
export function cutBefore(branch: readonly SessionEntry[], key: string | undefined): SessionEntry | undefined {
  const kept = branch.findLastIndex((entry) =>
    readEntry(entry).some((message) => (key ? message.key === key : !message.foreign && message.role !== "tool")),
  );
  if (kept < 0) return undefined;
  const dropped = branch.findLastIndex((entry, index) => index < kept && placedKeyOf(entry));
  return branch.slice(dropped + 1).find((entry) => readEntry(entry).length > 0);
}
