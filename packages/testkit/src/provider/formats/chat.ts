/** OpenAI's chat completions, as compatible servers speak it. */
import type { Block, Message, ModelRequest, ToolSpec } from "../request.ts";
import { textOf } from "../request.ts";
import { type Completion, dataEvent, type Format, openAiError, partsOf } from "./format.ts";

type Part = { type: "text"; text: string } | { type: "image_url" | "file"; image_url?: { url: string } };

interface WireMessage {
  role: "system" | "developer" | "user" | "assistant" | "tool";
  content?: string | Part[] | null;
  reasoning_content?: string;
  tool_calls?: { id: string; function: { name: string; arguments: string } }[];
  tool_call_id?: string;
}

interface Body {
  model: string;
  max_tokens?: number;
  max_completion_tokens?: number;
  tools?: { function: ToolSpec }[];
  messages: WireMessage[];
}

function messageOf({ role, content, reasoning_content, tool_calls = [], tool_call_id = "" }: WireMessage): Message {
  const blocks = partsOf(content || []).map(
    (part): Block =>
      part.type === "text" ? { type: "text", text: part.text } : { type: "image", data: part.image_url?.url ?? "" },
  );
  if (role === "tool") {
    return { role: "user", blocks: [{ type: "result", id: tool_call_id, text: blocks.map(textOf).join("\n") }] };
  }
  if (reasoning_content) blocks.unshift({ type: "thinking", text: reasoning_content });
  for (const { id, function: call } of tool_calls) {
    blocks.push({ type: "call", id, name: call.name, args: JSON.parse(call.arguments) });
  }
  return { role: role === "developer" ? "system" : role, blocks };
}

function read(body: Body): ModelRequest {
  const messages = body.messages.map(messageOf);
  const system = messages[0]?.role === "system" ? messages.shift() : undefined;
  return {
    model: body.model,
    system: system?.blocks ?? [],
    tools: (body.tools ?? []).map((tool) => tool.function),
    messages,
    maxOutputTokens: body.max_completion_tokens ?? body.max_tokens,
  };
}

function piecesOf({ id, model, thinking, text, calls, cutOff, usage, promptTokens, outputTokens }: Completion) {
  const toolCalls = calls.map(({ id, name, args }, index) => ({
    index,
    id,
    type: "function",
    function: { name, arguments: JSON.stringify(args) },
  }));
  return {
    head: { id: `chatcmpl-${id}`, created: 0, model },
    deltas: [
      { role: "assistant", reasoning_content: thinking || undefined },
      { content: text },
      { tool_calls: calls.length ? toolCalls : undefined },
    ],
    finish_reason: cutOff ? "length" : calls.length ? "tool_calls" : "stop",
    usage: {
      prompt_tokens: promptTokens,
      completion_tokens: outputTokens,
      total_tokens: promptTokens + outputTokens,
      prompt_tokens_details: { cached_tokens: usage.read },
    },
  };
}

function whole(completion: Completion): object {
  const { head, deltas, finish_reason, usage } = piecesOf(completion);
  const message = Object.assign({}, ...deltas);
  return { ...head, object: "chat.completion", choices: [{ index: 0, message, finish_reason }], usage };
}

function stream(completion: Completion): string {
  const { head, deltas, finish_reason, usage } = piecesOf(completion);
  const chunk = (choice: object, rest = {}): string =>
    dataEvent({ ...head, object: "chat.completion.chunk", choices: [{ index: 0, ...choice }], ...rest });
  const chunks = [...deltas.map((delta) => chunk({ delta })), chunk({ delta: {}, finish_reason }, { usage })];
  return `${chunks.join("")}data: [DONE]\n\n`;
}

const UNANSWERED =
  "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'.";

export const chat: Format = {
  name: "chat",
  path: /\/chat\/completions$/,
  cachesAtBreakpoints: false,
  read,
  whole,
  stream,
  error: openAiError,
  overflow: (tokens, windowTokens) => ({
    message: `This model's maximum context length is ${windowTokens} tokens. However, you requested ${tokens} tokens.`,
    code: "context_length_exceeded",
  }),
  refusals: {
    "lone-surrogate": "Failed to parse the request body as JSON: lone leading surrogate in hex escape",
    "system-not-first": "System message must be at the beginning.",
    "call-without-result": UNANSWERED,
    "text-before-result": UNANSWERED,
    "result-without-call": "Messages with role 'tool' must be a response to a preceding message with 'tool_calls'.",
    "duplicate-call-id": "Duplicate value for 'tool_call_id'.",
    "reasoning-not-returned": "The `reasoning_content` in the thinking mode must be passed back to the API.",
  },
};
