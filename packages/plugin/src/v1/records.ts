import type { Model, Prompt } from "@magic-context/core";
import { container } from "@magic-context/core";
import type { Message as Info, Part, UserMessage } from "@opencode-ai/sdk/v2";
import { cacheControlFor } from "../models.ts";
import type { OpenCodeMessage } from "./dialect.ts";

const ACKNOWLEDGEMENT = "Noted.";
const RESUMPTION = container("record", {}, "The newest steps follow.");

/** The metadata of the text part that carries our cache breakpoint. */
export type CacheMark = { anthropic?: { cacheControl: { type: "ephemeral"; ttl?: string } } };

/** Undefined for a model whose SDK takes no breakpoint from us. */
export function cacheMarkFor(model: Model): CacheMark | undefined {
  return model.api === "anthropic" ? { anthropic: { cacheControl: cacheControlFor(model) } } : undefined;
}

export interface Layout {
  /** The message that the model is answering. */
  asked: UserMessage;
  /** The host's reminders on that message, which hold even once a fold has taken it. */
  reminders: Part[];
  mark?: CacheMark;
}

/**
 * The records, then the tail, with roles alternating. The host passes a breakpoint on only from an assistant's text,
 * so where there is a mark each stable record gets a constant reply, and the last of those carries it.
 */
export function layOut(
  { records, tail }: Prompt<OpenCodeMessage>,
  { asked, reminders, mark }: Layout,
): OpenCodeMessage[] {
  if (records.length === 0) return tail;
  const messages: OpenCodeMessage[] = [];
  const add = (role: Info["role"], parts: object[]): void => {
    const id = `msg_record_${messages.length}`;
    messages.push({ info: { ...asked, ...asked.model, id, role } as Info, parts: parts as Part[] });
  };
  const textPart = (text: string, metadata?: CacheMark): object => ({ type: "text", text, synthetic: true, metadata });

  const answered = mark ? records.filter(({ stable }) => stable) : [];
  for (const record of answered) {
    add("user", [textPart(record.text)]);
    add("assistant", [textPart(ACKNOWLEDGEMENT, record === answered.at(-1) ? mark : undefined)]);
  }
  const rest = records.slice(answered.length).map(({ text }) => textPart(text));
  if (!tail.some(({ info }) => info.id === asked.id)) rest.push(...reminders);

  const [first, ...others] = tail;
  if (first?.info.role === "user") {
    return [...messages, { ...first, parts: [...(rest as Part[]), ...first.parts] }, ...others];
  }
  add("user", rest.length > 0 ? rest : [textPart(RESUMPTION)]);
  return [...messages, ...tail];
}
