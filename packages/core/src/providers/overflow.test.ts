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
    ...[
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

it("tells large bodies and throttles from full windows", () => {
  expect(parseOverflow("413 request_too_large")).toEqual({ kind: "bytes" });
  expect(parseOverflow("Too many tokens, please wait")).toBeUndefined();
  expect(parseOverflow("Request too large on tokens per min (TPM)")).toBeUndefined();
});

it("knows refused thinking from missing thinking", () => {
  expect(isThinkingRefusal("The block is bound to a different conversation")).toBe(true);
  expect(isThinkingRefusal("Invalid `signature` in `thinking` block")).toBe(true);
  expect(isThinkingRefusal("missing a thought_signature")).toBe(false);
});
