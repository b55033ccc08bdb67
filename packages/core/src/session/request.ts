// What an adapter hands a session before each request, and what it gets back.

import type { Message } from "../conversation/message.ts";
import type { Edit, RecordBlock } from "../prompt/render.ts";
import type { Model } from "../providers/model.ts";

/** How a host spells its messages. */
export interface Dialect<HostMessage> {
  /** The entries in one host message: none for one that the model never sees, which then passes through. */
  read(message: HostMessage): Message[];
  /** A copy with one edit for each of those entries. Unknown fields stay; the original is not changed. */
  rewrite(message: HostMessage, edits: readonly Edit[]): HostMessage;
}

/** The host's list no longer starts at the session's first message. */
export interface Compaction<HostMessage> {
  summary: string;
  /** The whole history up to the newest message, without compaction messages. Asked for only if we lack it. */
  fullHistory(): Promise<readonly HostMessage[]>;
}

/**
 * The host sends its own history as it stands, and lets us replace that history now and then. The adapter does so,
 * with `Session.rewrite`, whenever `viewOf` the plan is not the one that the host holds.
 */
export interface HeldPrompt {
  /** It can be replaced before this request. Otherwise any fold waits. */
  canRewrite: boolean;
}

export interface ModelRequest<HostMessage> {
  /** Oldest first, without the host's compaction messages. */
  messages: readonly HostMessage[];
  dialect: Dialect<HostMessage>;
  model: Model;
  compaction?: Compaction<HostMessage>;
  /** Only for a host that keeps the prompt as its own history. */
  held?: HeldPrompt;
  /** The system prompt and tool definitions of this request, as any text, where the host can tell in time. */
  fixedText?: string;
  /** A guess at their size, where `fixedText` is not all of them. It serves until the provider reports usage. */
  fixedTokens?: number;
  /**
   * Counts a whole request with the model's own template and tokenizer, for a host that can. The prompt is then folded
   * until that count fits, and `fixedTokens` is taken as exact. Undefined leaves it to our estimate.
   */
  count?(prompt: Prompt<HostMessage>): Promise<number | undefined>;
}

/** What to send: the records as user-role text, then the tail. */
export interface Prompt<HostMessage> {
  records: RecordBlock[];
  tail: HostMessage[];
  /** The plan changed for this request. */
  folded: boolean;
  /** The provider refuses the usual form, so the records should share one message with the user's words after them. */
  isPlain?: boolean;
  /** By the host's own count, no fold makes it fit. The user has been told why, and it should not be sent. */
  isTooLarge?: boolean;
}
