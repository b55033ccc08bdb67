// Our summary as Pi's own compaction entry, which Pi then reads in place of the messages before it.
import type { CompactionResult, ExtensionContext, SessionEntry, SessionManager } from "@earendil-works/pi-coding-agent";
import type { Model, Session } from "@magic-context/core";
import { entriesIn, sumOf } from "@magic-context/core";
import { branchOf, placedKeyOf, readEntry } from "./branch.ts";
import type { PiMessage } from "./dialect.ts";

/** Each entry repeats the whole summary in the session's file, so it must take this share of a window off Pi's hands. */
const LEAST_MARKED_SHARE = 0.25;

interface Details {
  firstKeptTag: number;
}

/**
 * Where a compaction must begin to keep the message with `key`, and the foreign ones just ahead of it.
 * Without a key it keeps the last step, by which the history is recognised afterwards.
 */
function cutBefore(branch: readonly SessionEntry[], key: string | undefined): SessionEntry | undefined {
  const kept = branch.findLastIndex((entry) =>
    readEntry(entry).some((message) => (key ? message.key === key : !message.foreign && message.role !== "tool")),
  );
  if (kept < 0) return undefined;
  const dropped = branch.findLastIndex((entry, index) => index < kept && placedKeyOf(entry));
  return branch.slice(dropped + 1).find((entry) => readEntry(entry).length > 0);
}

/** `keptFromId` is the entry at which Pi would cut by itself: the summary covers at least what comes before it. */
export function compactionOf(
  session: Session,
  model: Model,
  branch: readonly SessionEntry[],
  keptFromId?: string,
): CompactionResult<Details> | undefined {
  const { path, tokens } = session.view.history;
  const keptFrom = branch.findIndex(({ id }) => id === keptFromId);
  const keptKey = keptFrom < 0 ? undefined : branch.slice(keptFrom).map(placedKeyOf).find(Boolean);
  const keptTag = path.findLast(({ row }) => row.key === keptKey)?.tag ?? 1;
  const { summary, firstKept } = session.summaryForHost(model, keptTag);
  const cut = cutBefore(branch, firstKept?.row.key);
  const details = { firstKeptTag: firstKept?.tag ?? path.length };
  return cut && { summary, firstKeptEntryId: cut.id, tokensBefore: Math.round(tokens), details };
}

/**
 * Once the history has outgrown the window, lets Pi stop copying what a fold has removed, and open it without us.
 * Pi then merges all its system messages into one, which is returned.
 */
export function recordFold(ctx: ExtensionContext, session: Session, model: Model): PiMessage | undefined {
  const { view } = session;
  const { history } = view;
  const { windowTokens } = view.limits(model);
  if (history.tokens <= windowTokens) return undefined;
  const branch = branchOf(ctx);
  const marked = branch.findLast((entry) => entry.type === "compaction")?.details as Partial<Details> | undefined;
  const leaving = entriesIn(history.path, marked?.firstKeptTag ?? view.firstLiveTag, view.plan.tailStart - 1);
  if (sumOf(leaving, ({ tokens }) => tokens) < windowTokens * LEAST_MARKED_SHARE) return undefined;
  const compaction = compactionOf(session, model, branch);
  if (!compaction) return undefined;
  const { summary, firstKeptEntryId, tokensBefore, details } = compaction;
  // `ctx.compact()` would end the run, and `turn_end` can add the entry only after the reply.
  (ctx.sessionManager as SessionManager).appendCompaction(summary, firstKeptEntryId, tokensBefore, details, true);
  const entry = ctx.sessionManager.getLeafEntry();
  return entry?.type === "compaction" ? entry.systemMessage : undefined;
}
