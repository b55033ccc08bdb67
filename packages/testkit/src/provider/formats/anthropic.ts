/** The Anthropic Messages API. */
import { type Args, type Block, imagesOf, type ModelRequest, ofType, textOf } from "../request.ts";
import { type Completion, type Format, namedEvents, partsOf } from "./format.ts";

type Part = { cache_control?: object } & (
  | { type: "text"; text: string }
  | { type: "thinking"; thinking: string; signature?: string }
  | { type: "tool_use"; id: string; name: string; input: Args }
  | { type: "tool_result"; tool_use_id: string; content?: string | Part[]; is_error?: boolean }
  | { type: "image" | "document"; source?: { data?: string } }
);

interface Body {
  model: string;
  max_tokens?: number;
  system?: string | Part[];
  tools?: { name: string; description?: string; input_schema?: object; cache_control?: object }[];
  messages: { role: "user" | "assistant" | "system"; content: string | Part[] }[];
  cache_control?: object;
  thinking?: { block_binding?: { prefix_mismatch_behavior?: string } };
}

const ERROR_TYPES: Record<number, string> = {
  400: "invalid_request_error",
  401: "authentication_error",
  413: "request_too_large",
  429: "rate_limit_error",
  529: "overloaded_error",
};

const blocksIn = (content: string | Part[] | undefined): Block[] =>
  partsOf(content).map((part: Part) => (part.cache_control ? { ...blockOf(part), breakpoint: true } : blockOf(part)));

function blockOf(part: Part): Block {
  switch (part.type) {
    case "text":
      return { type: "text", text: part.text };
    case "thinking":
      return { type: "thinking", text: part.thinking, signature: part.signature };
    case "tool_use":
      return { type: "call", id: part.id, name: part.name, args: part.input };
    case "tool_result": {
      const inner = blocksIn(part.content);
      return {
        type: "result",
        id: part.tool_use_id,
        text: ofType(inner, "text").map(textOf).join("\n"),
        isError: part.is_error,
        images: inner.flatMap(imagesOf),
        breakpoint: inner.some((block) => block.breakpoint),
      };
    }
    default:
      return { type: "image", data: part.source?.data ?? "" };
  }
}

function read(body: Body): ModelRequest {
  return {
    model: body.model,
    system: blocksIn(body.system),
    tools: (body.tools ?? []).map((tool) => ({
      name: tool.name,
      description: tool.description ?? "",
      parameters: tool.input_schema,
      breakpoint: Boolean(tool.cache_control),
    })),
    messages: body.messages.map(({ role, content }) => ({ role, blocks: blocksIn(content) })),
    maxOutputTokens: body.max_tokens,
    cachesForAnHour: [body, ...partsOf(body.system)].some((part) => Object(Object(part).cache_control).ttl === "1h"),
    cachesToEnd: Boolean(body.cache_control),
    dropsStaleThinking: body.thinking?.block_binding?.prefix_mismatch_behavior === "drop_block",
  };
}

function whole({ id, model, thinking, signature, text, calls, cutOff, usage, outputTokens }: Completion) {
  const content: Part[] = [];
  if (thinking) content.push({ type: "thinking", thinking, signature });
  if (text) content.push({ type: "text", text });
  for (const call of calls) content.push({ type: "tool_use", id: call.id, name: call.name, input: call.args });
  return {
    id: `msg_${id}`,
    type: "message",
    role: "assistant",
    model,
    content,
    stop_reason: cutOff ? "max_tokens" : calls.length ? "tool_use" : "end_turn",
    stop_sequence: null,
    usage: {
      input_tokens: usage.uncached,
      cache_read_input_tokens: usage.read,
      ...(usage.isLongLived && {
        cache_creation: { ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: usage.written },
      }),
      cache_creation_input_tokens: usage.written,
      output_tokens: outputTokens,
    },
  };
}

/** A part as its empty opening and the deltas that fill it. */
function piecesOf(part: Part): object[] {
  if (part.type === "tool_use") {
    return [
      { ...part, input: {} },
      { type: "input_json_delta", partial_json: JSON.stringify(part.input) },
    ];
  }
  if (part.type !== "thinking")
    return [
      { type: "text", text: "" },
      { ...part, type: "text_delta" },
    ];
  return [
    { type: "thinking", thinking: "" },
    { type: "thinking_delta", thinking: part.thinking },
    { type: "signature_delta", signature: part.signature },
  ];
}

function stream(completion: Completion): string {
  const message = whole(completion);
  const events = [
    { type: "message_start", message: { ...message, content: [], stop_reason: null } },
    ...message.content
      .map(piecesOf)
      .flatMap(([content_block, ...deltas], index) => [
        { type: "content_block_start", index, content_block },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ]),
    { type: "message_delta", delta: { stop_reason: message.stop_reason, stop_sequence: null }, usage: message.usage },
    { type: "message_stop" },
  ];
  return namedEvents(events);
}

const UNBOUND = "Invalid `signature` in `thinking` block. The block is bound to a different conversation.";

export const anthropic: Format = {
  name: "anthropic",
  path: /\/messages(\?|$)/,
  cachesAtBreakpoints: true,
  read,
  whole,
  stream,
  overflow: (tokens, windowTokens) => ({ message: `prompt is too long: ${tokens} tokens > ${windowTokens} maximum` }),
  error: (status, message) => ({ type: "error", error: { type: ERROR_TYPES[status] ?? "api_error", message } }),
  refusals: {
    "empty-message": "messages: all messages must have non-empty content",
    "empty-text": "messages: text content blocks must be non-empty",
    "lone-surrogate": "The request body is not valid JSON: no low surrogate in string",
    "first-not-user": 'messages: first message must use the "user" role',
    "last-not-user":
      "This model does not support assistant message prefill. The conversation must end with a user message.",
    "too-many-breakpoints": "A maximum of 4 blocks with cache_control may be provided.",
    "too-many-images": "Too much media: a request may hold at most 100 images",
    "call-without-result": "`tool_use` ids were found without `tool_result` blocks immediately after",
    "result-without-call": "unexpected `tool_use_id` found in `tool_result` blocks",
    "text-before-result": "Did not find `tool_result` block(s) at the beginning of this message",
    "duplicate-call-id": "`tool_use` ids must be unique",
    "thinking-altered": "Invalid `signature` in `thinking` block",
    "thinking-prefix-changed": UNBOUND,
    "thinking-gap": UNBOUND,
    "latest-thinking-removed": "Expected `thinking` or `redacted_thinking`, but found `tool_use`",
  },
};
