import {
  type Attachment,
  type Dialect,
  type Edit,
  type Message,
  type Standing,
  stripTagEchoes,
} from "@magic-context/core";
import type { SessionMessageInfo } from "@opencode/client";
import { usageOf } from "../models.ts";
import type { HostRequest } from "./api.ts";

export type HostMessage = HostRequest["messages"][number];
export type Part = HostMessage["content"][number];
type Synthetic = Extract<SessionMessageInfo, { type: "synthetic" }>;
type Result = Extract<Part, { type: "tool-result" }>;

/** What the host stores of a message and leaves out of a request. A fork changes ids, but not times. */
export type Details = Pick<Message, "time" | "foreign" | "report" | "standing" | "usage">;

/** One message with the tool results that follow it. It has no details if the host does not store it. */
export interface Step {
  messages: HostMessage[];
  details?: Details;
}

const SHELL_FAILURE = /(?:Exited with code \d+|Killed by \w+|Timed out before completion)\s*$/;
/** The terminal's note of the open file has the same wrapper. */
const MODE_REMINDER = /^<system-reminder>\s+You are (NO LONGER )?in Plan mode\./;

function standingIn({ text, metadata }: Synthetic): Standing | undefined {
  const { paths } = Object(metadata?.instruction);
  if (Array.isArray(paths)) return { files: paths.map(String) };
  return MODE_REMINDER.test(text) ? { mode: text } : undefined;
}

function syntheticDetails(stored: Synthetic): Details {
  const time = stored.time.created;
  const source = stored.metadata?.source;
  // What the user asks for with /goal is a request like any other. The host's later nudges have no description.
  if (source === "goal" && stored.description) return { time };
  return { time, foreign: true, report: source === "subagent" || undefined, standing: standingIn(stored) };
}

export function detailsOf(stored: SessionMessageInfo): Details {
  if (stored.type === "synthetic") return syntheticDetails(stored);
  return {
    time: stored.time.created,
    foreign: ["user", "skill", "assistant", "compaction"].includes(stored.type) ? undefined : true,
    usage: stored.type === "assistant" && stored.tokens ? usageOf(stored.tokens) : undefined,
  };
}

export const textIn = (parts: readonly { type: string; text?: unknown }[], type = "text"): string =>
  parts.flatMap((part) => (part.type === type ? [part.text] : [])).join("\n");

const unlessEmpty = <T>(items: T[]): T[] | undefined => (items.length > 0 ? items : undefined);

/** The host stores a reply as it came, with any tags that the model has copied. */
function withoutEchoes(message: HostMessage): HostMessage {
  if (message.role !== "assistant") return message;
  const content = message.content.map((part) =>
    part.type === "text" ? { ...part, text: stripTagEchoes(part.text) || "…" } : part,
  );
  return { ...message, content } as HostMessage;
}

function readResult({ id: callId, name: tool, result }: Result, time: number): Message {
  const { error, content = [] } = result.type === "content" ? { content: result.value } : Object(result.value);
  const plain = typeof result.value === "string" ? result.value : undefined;
  const text = plain ?? [error?.message, textIn(content)].filter(Boolean).join("\n");
  const files = (result.type === "content" ? result.value : []).filter((part) => part.type === "file");
  return {
    key: `tool:${time}:${callId}`,
    role: "tool",
    time,
    text,
    attachments: unlessEmpty(files.map(({ mime, name, uri }) => ({ mime, name, data: uri.split(";base64,")[1] }))),
    result: { callId, tool, isError: result.type === "error" || (tool === "shell" && SHELL_FAILURE.test(text)) },
  };
}

function rewriteResult(part: Result, { text, dropAttachments }: Edit = {}): Result {
  // A tool that the provider ran itself must get its result back in the provider's own form.
  if (text === undefined || part.providerExecuted) return part;
  const { type, value } = part.result;
  const files = type === "content" && !dropAttachments ? value.filter((item) => item.type === "file") : [];
  if (files.length > 0) return { ...part, result: { type: "content", value: [{ type: "text", text }, ...files] } };
  return { ...part, result: { type: type === "error" ? type : "text", value: text } };
}

export const dialect: Dialect<Step> = {
  read({ messages, details }) {
    const { role, content = [] } = messages.map(withoutEchoes)[0] ?? {};
    if (!details || content.length === 0 || (role !== "user" && role !== "assistant")) return [];
    const calls = content.filter((part) => part.type === "tool-call");
    const media = content.filter((part) => part.type === "media");
    const attachments = media.map(
      ({ media, filename }): Attachment => ({ mime: media.mediaType, name: filename, data: media.inline()?.base64 }),
    );
    const own: Message = {
      ...details,
      key: `${role}:${details.time}`,
      role,
      text: textIn(content),
      attachments: unlessEmpty(attachments),
      reasoning: content.some(({ type }) => type === "reasoning") ? textIn(content, "reasoning") : undefined,
      calls: unlessEmpty(calls.map(({ id, name, input }) => ({ id, name, input }))),
    };
    const results = messages.flatMap(({ content }) => content.filter((part) => part.type === "tool-result"));
    return [own, ...results.map((part) => readResult(part, details.time))];
  },

  rewrite(step, [{ text, dropReasoning, dropAttachments } = {}, ...results]) {
    const messages = step.messages.map(withoutEchoes).map((message, index) => {
      const replacing = index === 0 && text !== undefined;
      const first = message.content.find(({ type }) => type === "text");
      const content = message.content.flatMap((part): Part[] => {
        if (part.type === "tool-result") return [rewriteResult(part, results.shift())];
        if (part.type === "text" && replacing) return part === first ? [{ ...part, text }] : [];
        return (dropReasoning && part.type === "reasoning") || (dropAttachments && part.type === "media") ? [] : [part];
      });
      if (replacing && !first) content.unshift({ type: "text", text });
      return { ...message, content } as HostMessage;
    });
    return { ...step, messages: messages.filter(({ content }) => content.length > 0) };
  },
};

/** A stored message, as near as it takes to how the host will send it. The next request corrects any difference. */
export function stepOf(stored: SessionMessageInfo): Step {
  const partsOf = (item: Extract<SessionMessageInfo, { type: "assistant" }>["content"][number]): object[] => {
    if (item.type !== "tool") return item.text && !(item.type === "reasoning" && "error" in stored) ? [item] : [];
    const { id, name, state } = item;
    const result =
      state.status === "completed" ? { type: "content", value: state.content } : { type: "error", value: state };
    return [
      { type: "tool-call", id, name, input: state.input },
      { type: "tool-result", id, name, result },
    ];
  };
  const said = "text" in stored && stored.type !== "system" ? [{ type: "text", text: stored.text }] : [];
  const message =
    stored.type === "assistant"
      ? { role: "assistant", content: stored.content.flatMap(partsOf) }
      : { role: "user", content: said };
  return { messages: [message as HostMessage], details: detailsOf(stored) };
}
