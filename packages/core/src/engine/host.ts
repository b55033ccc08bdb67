import type { Models } from "../background/completion.ts";
import type { HostName } from "../config/paths.ts";
import type { Edit, RecordBlock } from "../prompt/render.ts";
import type { Model } from "../providers/model.ts";
import type { Message } from "../store/message.ts";

export interface Notice {
  text: string;
  level: "info" | "warning";
  sessionId?: string;
}

/** What an adapter gives the engine. */
export interface Host {
  name: HostName;
  models: Models;
  /** Shows the user a line. It must never reach the model or start a turn. */
  notify(notice: Notice): void;
}

/** How a host spells its messages. */
export interface Dialect<HostMessage> {
  /** The entries in one host message: none for one that the model never sees, which then passes through. */
  read(message: HostMessage): Message[];
  /** A copy with one edit for each of those entries. Unknown fields stay; the original is not changed. */
  rewrite(message: HostMessage, edits: readonly Edit[]): HostMessage;
}

export interface SessionInfo {
  id: string;
  /** Set for a subagent's session. A fork has none. */
  parentId?: string;
  /** For a new session that is to share nothing with the project of the engine's folder. */
  projectId?: string;
  title?: string;
  createdAt?: number;
  /** The selected "provider/model". A command needs it in a session that has made no request yet. */
  modelId?: string;
}

/** The host's list no longer starts at the session's first message. */
export interface Compaction<HostMessage> {
  summary: string;
  /** The whole history up to the newest message, without compaction messages. Asked for only if we lack it. */
  fullHistory(): Promise<readonly HostMessage[]>;
}

export interface ModelRequest<HostMessage> {
  /** Oldest first, without the host's compaction messages. */
  messages: readonly HostMessage[];
  dialect: Dialect<HostMessage>;
  model: Model;
  compaction?: Compaction<HostMessage>;
  /** The system prompt and tool definitions of this request, as any text, where the host can tell in time. */
  fixedText?: string;
  /** A guess at their size, where `fixedText` is not all of them. It serves until the provider reports usage. */
  fixedTokens?: number;
}

/** What to send: the records as user-role text, then the tail. */
export interface Prompt<HostMessage> {
  records: RecordBlock[];
  tail: HostMessage[];
  /** The plan changed for this request. */
  folded: boolean;
}
