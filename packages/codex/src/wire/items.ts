// The items of the Responses API, as far as we read them. Every other field goes through as it is.
import { type Attachment, shortHash } from "@magic-context/core";

export interface Part {
  type: string;
  text?: string;
  image_url?: string;
  audio_url?: string;
  prompt_cache_breakpoint?: { mode: "explicit" };
}

export interface Item {
  type?: string;
  id?: string;
  role?: string;
  phase?: string;
  status?: string;
  execution?: string;
  content?: string | Part[] | null;
  summary?: Part[];
  encrypted_content?: string | null;
  name?: string;
  namespace?: string;
  call_id?: string | null;
  arguments?: unknown;
  input?: string;
  action?: unknown;
  output?: string | Part[];
  tools?: unknown[];
  /** In transcripts, and in requests to OpenAI's own provider. */
  internal_chat_message_metadata_passthrough?: { create_time?: number; content_item_kinds?: string[] };
}

export const textPart = (text: string, type = "input_text"): Part => ({ type, text });

export const partsOf = (content: Item["content"]): Part[] =>
  typeof content === "string" ? [textPart(content)] : (content ?? []);

export const textOf = (content: Item["content"]): string =>
  partsOf(content)
    .flatMap(({ text }) => text ?? [])
    .join("\n");

export const isMessage = ({ type = "message" }: Item): boolean => type === "message";
export const isCall = ({ type = "" }: Item): boolean => type.endsWith("_call");
export const isOutput = ({ type = "" }: Item): boolean => type.endsWith("_output");
export const isFromModel = (item: Item): boolean =>
  item.type === "reasoning" || isCall(item) || (isMessage(item) && item.role === "assistant");

export const isMedia = ({ type }: Part): boolean => type === "input_image" || type === "input_audio";

export function attachmentsIn(parts: readonly Part[]): { attachments?: Attachment[] } {
  const attachments = parts.filter(isMedia).map(({ type, image_url, audio_url }): Attachment => {
    const url = image_url ?? audio_url ?? "";
    const [lead, mime] = /^data:([^;,]+);base64,/.exec(url) ?? [];
    return lead && mime ? { mime, data: url.slice(lead.length) } : { mime: `${type.slice("input_".length)}/*` };
  });
  return attachments.length > 0 ? { attachments } : {};
}

/** Ids survive resume, fork and compaction. Old transcripts have none. */
export const identityOf = (item: Item): string =>
  item.call_id ?? item.id ?? shortHash(textOf(item.content), item.encrypted_content ?? "");

/** When a transcript's row was written, for items that do not say. */
export const recordedAt = new WeakMap<Item, number>();

/** Codex's own ids are UUIDs of version 7, which begin with the time. */
const TIMED_ID = /_([\da-f]{8})-([\da-f]{4})-7/;

/** Undefined for an id that the provider gave, or that Codex made up for a missing output. */
export const uniqueIdOf = ({ id = "" }: Item): string | undefined => (TIMED_ID.test(id) ? id : undefined);

export function timeOf(item: Item): number | undefined {
  const [, high, low] = TIMED_ID.exec(item.id ?? "") ?? [];
  return high ? Number.parseInt(high + low, 16) : recordedAt.get(item);
}

export function parsedOr(json: string, otherwise?: unknown): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return otherwise;
  }
}
