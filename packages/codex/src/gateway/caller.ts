// What Codex's own headers say about a request.
import type { IncomingHttpHeaders } from "node:http";
import { parsedOr } from "../wire/items.ts";

export interface Caller {
  threadId: string;
  /** Set for a subagent. */
  parentId?: string;
  /** The thread that it was copied from, for a fork or a subagent. */
  originId?: string;
  turnId?: string;
  isCompaction: boolean;
  /** How often the thread has been compacted. */
  compactions: number;
  hasChatGptLogin: boolean;
}

const THREAD_SOURCES = [undefined, "user", "subagent"];
const SUBAGENTS = [undefined, "collab_spawn", "compact"];

export const hasChatGptLogin = (headers: IncomingHttpHeaders): boolean => "chatgpt-account-id" in headers;

/** Undefined for a side request, such as a title, a review of a command, or Codex's own memories. */
export function callerOf(headers: IncomingHttpHeaders): Caller | undefined {
  const header = (name: string): string | undefined => headers[name]?.toString();
  const about = Object(parsedOr(header("x-codex-turn-metadata") ?? ""));
  const { request_kind: kind = "turn", thread_source, forked_from_thread_id, window_number = 0 } = about;
  const threadId = header("thread-id");
  const isConversation = THREAD_SOURCES.includes(thread_source) && SUBAGENTS.includes(header("x-openai-subagent"));
  if (!threadId || !isConversation || (kind !== "turn" && kind !== "compaction")) return undefined;
  const parentId = header("x-codex-parent-thread-id");
  return {
    threadId,
    parentId,
    originId: forked_from_thread_id ?? parentId,
    turnId: about.turn_id,
    isCompaction: kind === "compaction",
    compactions: window_number,
    hasChatGptLogin: hasChatGptLogin(headers),
  };
}
