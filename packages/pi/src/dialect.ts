import type { ImageContent, TextContent, ThinkingContent, ToolCall } from "@earendil-works/pi-ai";
import type { ContextEvent } from "@earendil-works/pi-coding-agent";
import type { Attachment, Dialect, Edit, Message, Usage } from "@magic-context/core";
import { shortHash } from "@magic-context/core";

export type PiMessage = ContextEvent["messages"][number];
type Block = TextContent | ImageContent | ThinkingContent | ToolCall;
type Content = string | readonly Block[] | null | undefined;

/** The hidden message that makes Pi send a refused request again. No model sees it. */
export const RETRY_TYPE = "magic-context-retry";
export const isRetry = (message: PiMessage): boolean => message.role === "custom" && message.customType === RETRY_TYPE;

/** Session files that were edited by hand, or written by an early Pi, may have no content. */
const blocksOf = (content: Content): readonly Block[] =>
  typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);

export const textOf = (content: Content): string =>
  blocksOf(content)
    .flatMap((block) => (block.type === "text" ? block.text : []))
    .join("\n");

export function usageOf({ input = 0, cacheRead = 0, cacheWrite = 0, output = 0 }: Partial<Usage>): Usage {
  return { input, cacheRead, cacheWrite, output };
}

function said(content: Content): Pick<Message, "text" | "attachments"> {
  const attachments = blocksOf(content).flatMap((block): Attachment[] =>
    block.type === "image" ? [{ mime: block.mimeType, data: block.data }] : [],
  );
  return { text: textOf(content), ...(attachments.length > 0 && { attachments }) };
}

function read(message: PiMessage): Message[] {
  const time = message.timestamp;
  const key = `${message.role} ${time}`;
  const foreign = { role: "user", foreign: true, time } as const;
  switch (message.role) {
    case "user":
      return [{ key, role: "user", time, ...said(message.content) }];
    case "assistant": {
      // Pi never sends these to a model.
      if (message.stopReason === "error" || message.stopReason === "aborted") return [];
      const blocks = blocksOf(message.content);
      const thoughts = blocks.flatMap((block) => (block.type === "thinking" ? block.thinking : []));
      const calls = blocks.flatMap((block) =>
        block.type === "toolCall" ? { id: block.id, name: block.name, input: block.arguments } : [],
      );
      return [
        {
          key,
          role: "assistant",
          time,
          text: textOf(blocks),
          usage: usageOf(message.usage ?? {}),
          ...(thoughts.length > 0 && { reasoning: thoughts.join("\n") }),
          ...(calls.length > 0 && { calls }),
        },
      ];
    }
    case "toolResult": {
      const result = { callId: message.toolCallId, tool: message.toolName, isError: message.isError };
      return [{ key: `${key} ${result.callId}`, role: "tool", time, result, ...said(message.content) }];
    }
    case "custom": {
      if (isRetry(message)) return [];
      // Its timestamp changes when Pi saves it.
      const content = said(message.content);
      return [{ ...foreign, ...content, key: `custom ${shortHash(message.customType, content.text)}` }];
    }
    case "bashExecution": {
      const exit = message.exitCode ? `\nExit code ${message.exitCode}` : "";
      const text = `$ ${message.command}\n${message.output}${exit}`;
      return message.excludeFromContext ? [] : [{ ...foreign, key, text }];
    }
    case "branchSummary":
      return [{ ...foreign, key: `branch ${shortHash(message.summary)}`, text: message.summary }];
    default:
      return [];
  }
}

/** New text takes the place of the first text block, or comes first. */
function edited(content: Content, { text, dropAttachments, dropReasoning }: Edit): Block[] {
  const blocks = blocksOf(content).filter(
    ({ type }) => !(type === "image" && dropAttachments) && !(type === "thinking" && dropReasoning),
  );
  if (text === undefined) return blocks;
  const first = blocks.find((block) => block.type === "text");
  if (!first) return [{ type: "text", text }, ...blocks];
  return blocks.flatMap((block): Block[] =>
    block === first ? [{ ...first, text }] : block.type === "text" ? [] : [block],
  );
}

function rewrite(message: PiMessage, [edit]: readonly Edit[]): PiMessage {
  if (!edit) return message;
  if ("content" in message) return { ...message, content: edited(message.content, edit) } as PiMessage;
  // Pi would send a shell execution or a branch summary as a user message too.
  return edit.text === undefined ? message : { role: "user", content: edit.text, timestamp: message.timestamp };
}

/** This file imports nothing of Pi at run time, so it also reads session files where Pi is not installed. */
export const dialect: Dialect<PiMessage> = { read, rewrite };
