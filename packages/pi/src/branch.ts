// Reads the entries of Pi's session file.
import type { ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import type { Message } from "@magic-context/core";
import { dialect, type PiMessage } from "./dialect.ts";

/**
 * The current branch, from the newest entry that `isStart` accepts, or else from the root.
 * Pi's own `getBranch` always walks all of it.
 */
export function branchOf(
  { sessionManager }: ExtensionContext,
  isStart?: (entry: SessionEntry) => boolean,
): SessionEntry[] {
  const entries: SessionEntry[] = [];
  for (let entry = sessionManager.getLeafEntry(); entry; entry = sessionManager.getEntry(entry.parentId ?? "")) {
    entries.push(entry);
    if (isStart?.(entry)) break;
  }
  return entries.reverse();
}

/** What an entry adds to the conversation. A compaction adds nothing. */
function messagesIn(entry: SessionEntry): PiMessage[] {
  if (entry.type === "message") return [entry.message];
  const timestamp = Date.parse(entry.timestamp);
  if (entry.type === "custom_message") return [{ ...entry, role: "custom", timestamp }];
  return entry.type === "branch_summary" ? [{ ...entry, role: "branchSummary", timestamp }] : [];
}

/** As the model would get them: a later entry may rewrite a message, or take it out. */
export function messagesByEntry(branch: readonly SessionEntry[]): [id: string, messages: PiMessage[]][] {
  const edits = branch.filter((entry) => entry.type === "context_edit");
  const replacements = new Map(edits.map(({ targetId, replacement }) => [targetId, replacement]));
  return branch.map((entry) => {
    const replacement = replacements.get(entry.id);
    const messages = replacement === null ? [] : messagesIn(entry);
    return [entry.id, messages.map((message) => ({ ...message, ...replacement }) as PiMessage)];
  });
}

export const messagesOn = (branch: readonly SessionEntry[]): PiMessage[] =>
  messagesByEntry(branch).flatMap(([, messages]) => messages);

export const readBranch = (branch: readonly SessionEntry[]): Message[] => messagesOn(branch).flatMap(dialect.read);

export const readEntry = (entry: SessionEntry): Message[] => messagesIn(entry).flatMap(dialect.read);

/** The key of an entry that has a fixed place in the conversation. */
export const placedKeyOf = (entry: SessionEntry): string | undefined =>
  readEntry(entry).find(({ foreign }) => !foreign)?.key;
