// Claude Code keeps a conversation as rows: one for each prompt, block of a reply, tool result and reminder.

import type { Usage } from "@magic-context/core";

/** A block of the Messages API. Only the fields that we read are named. */
export interface Block {
  type: string;
  text?: string;
  thinking?: string;
  id?: string;
  name?: string;
  input?: unknown;
  tool_use_id?: string;
  content?: string | Block[];
  is_error?: boolean;
  tool_name?: string;
  source?: { type?: string; media_type?: string; data?: string };
}

/** A row, whether it comes from the running host or from a transcript. */
export interface Row {
  uuid: string;
  type: "user" | "assistant" | "attachment" | "system";
  /** The kind of an attachment or a system row. */
  name?: string;
  content: Block[];
  time: number;
  /** Who caused it, in the host's words, where the host tells. */
  origin?: { kind: string; name?: string; model?: string };
  /** The user did not see it as typed. */
  isMeta?: boolean;
  /** A prompt that came in mid-turn, as it was typed. It reads as any other, but the host lists it as no message. */
  isUnrendered?: boolean;
  /** The same for all rows of one reply. */
  replyId?: string;
  usage?: Usage;
  /** A compaction wrote it, so it tells of nothing new. */
  isCopy?: boolean;
  /** It is the summary of the host's own compaction. */
  isSummary?: boolean;
}

export interface ApiUsage {
  input_tokens?: number;
  output_tokens?: number;
  cache_read_input_tokens?: number;
  cache_creation_input_tokens?: number;
}

export const usageOf = (usage: ApiUsage): Usage => ({
  input: usage.input_tokens ?? 0,
  cacheRead: usage.cache_read_input_tokens ?? 0,
  cacheWrite: usage.cache_creation_input_tokens ?? 0,
  output: usage.output_tokens ?? 0,
});

export const blocksOf = (content: Block["content"]): Block[] =>
  typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);

export const textOf = (blocks: readonly Block[]): string =>
  blocks.flatMap(({ type, text = "" }) => (type === "text" ? text : [])).join("\n");

export const ofType = ({ content }: Row, type: string): Block[] => content.filter((block) => block.type === type);

export const isBoundary = ({ name }: Row): boolean => name === "compact_boundary";

/** The host lists these as messages. An attachment rides on the message before it. */
export const isMessage = ({ type }: Row): boolean => type === "user" || type === "assistant";
