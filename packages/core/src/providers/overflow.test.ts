import { expect, it } from "vitest";
import { isThinkingRefusal, parseOverflow } from "./overflow.ts";

it.each(
  [
    ["prompt is too long: 900 tokens > 800 maximum", 800, 900],
    ["input length and max_tokens exceed context limit: 700 + 200 > 800", 800, 700],
    ["maximum context length is 800 tokens. However, you requested 900 tokens (700 in the messages", 800, 700],
    ["maximum context length of 131,072 tokens", 131072],
    ["input token count (900) exceeds the maximum number of tokens allowed (800)", 800, 900],
    ["prompt token count of 900 exceeds the limit of 800", 800, 900],
    ["maximum prompt length is 800 but the request contains 900 tokens", 800, 900],
    ["too large for model with 800 maximum context length", 800],
    ["The input (900 tokens) is longer than the model's context length (800 tokens)", 800, 900],
    ["exceeded model token limit: 800 (requested: 900)", 800, 900],
    [
      "maximum context length is 800 tokens. However, you requested 300 output tokens and your prompt contains at least 501 input tokens, for a total of at least 801 tokens.",
      800,
    ],
    [
      "maximum context length is 800 tokens. However, you requested 300 output tokens and your prompt contains 90000 characters",
      800,
    ],
    [
      "You passed 700 input tokens and requested 200 output tokens. However, the model's context length is only 800 tokens",
      800,
      700,
    ],
    [
      "'max_tokens' is too large: 200. This model's maximum context length is 800 tokens and your request has 700 input tokens (200 > 800 - 700).",
      800,
      700,
    ],
    ["The decoder prompt (length 900) is longer than the maximum model length of 800.", 800, 900],
    ["Input prompt (900 tokens) is too long and exceeds limit of 800", 800, 900],
    ["Input length (900) exceeds model's maximum context length (800).", 800, 900],
    ["Input length 900 exceeds the maximum allowed input length of 800 tokens.", 800, 900],
    ["Requested input length 900 exceeds maximum input length 800", 800, 900],
    ["Prompt has 9,000 tokens, but the configured context size is 8,000 tokens", 8000, 9000],
    [
      "The estimated number of input and maximum output tokens (900) exceeded this model context window limit (800)",
      800,
    ],
    [
      "`inputs` tokens + `max_new_tokens` must be \\u003c= 800. Given: 700 `inputs` tokens and 200 `max_new_tokens`",
      800,
      700,
    ],
    ["too many tokens: total number of tokens in the prompt cannot exceed 800 - received 900.", 800, 900],
    ["Please reduce the length of the messages or completion. Current length is 900 while limit is 800", 800, 900],
    ["request (900 tokens) exceeds the available context size (800 tokens), try increasing it", 800, 900],
    ["Input tokens exceed the configured limit of 800 tokens. Your messages resulted in 900 tokens.", 800, 900],
    ["Range of input length should be [1, 800]", 800],
    ['gateway -> 400 prompt is too long: 900 tokens > 800 maximum {"x-ratelimit-remaining":"5"}', 800, 900],
    ...[
      '{"code":"1261","message":"Prompt exceeds max length"}',
      "Prompt 超长",
      "400 token limit exceeded",
      "Too many tokens",
      "tokens in request more than max tokens allowed",
      "The model has reached its context window limit.",
      "Number of input tokens exceeds maximum length",
      "too large for the model's configured input limit",
      "Context Window exceeded for given call.",
      "Context size has been exceeded",
      "input is too long for requested model",
      "exceeds the context window",
      "context_length_exceeded",
      "reduce the length of the messages",
      "context window exceeds limit",
      "exceeds the available context size",
      "greater than the context length",
      "prompt too long; exceeded max context length by 12 tokens",
      "model_context_window_exceeded",
      "400 status code (no body)",
    ].map((text) => [text]),
  ].map(([text, limitTokens, sentTokens]) => ({ text, limitTokens, sentTokens })),
)("reads $text", ({ text, ...counts }) => {
  expect(parseOverflow(text)).toEqual({ kind: "tokens", ...counts });
});

it.each([
  "413 request_too_large",
  "413 status code (no body)",
  'github-copilot API error (413): {"message":"failed to parse request","code":""}',
  "400: Upstream request failed: [invalid_request_error] decoded body exceeds 50331648 bytes",
])("takes %j as too many bytes", (text) => expect(parseOverflow(text)).toEqual({ kind: "bytes" }));

it.each([
  "Too many tokens, please wait before trying again.",
  "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 342389.",
  "413 Request too large for model `llama` on tokens per minute (TPM): Limit 12000, Requested 14137",
  "This request would exceed the rate limit for your organization of 30,000 input tokens per minute.",
  "max_tokens: 128000 > 64000, which is the maximum allowed number of output tokens",
  "max_tokens must be less than or equal to 16384, the maximum value for max_tokens is less than the context_window",
  "too many tokens: max tokens must be less than or equal to 4096, the maximum output for this model - received 8192.",
  "max_completion_tokens=5000000 cannot be greater than max_model_len=262144. Please request fewer output tokens.",
  "Invalid 'tools[3].name': string too long. Expected a string with maximum length 64",
  "429 token limit exceeded",
  "Daily token limit exceeded",
  "500 Internal error in request 413",
])("takes %j for no overflow", (text) => expect(parseOverflow(text)).toBeUndefined());

it("knows refused thinking from missing thinking", () => {
  expect(isThinkingRefusal("The block is bound to a different conversation")).toBe(true);
  expect(isThinkingRefusal("Invalid `signature` in `thinking` block")).toBe(true);
  expect(isThinkingRefusal("block_binding.prefix_mismatch_behavior: Extra inputs are not permitted")).toBe(false);
  expect(isThinkingRefusal("missing a thought_signature")).toBe(false);
});
