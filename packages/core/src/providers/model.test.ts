import { expect, it } from "vitest";
import { reasoningRuleOf, thinkingSwitchFor } from "./model.ts";

it.each([
  ["anthropic/claude-opus-5-5", "bound"],
  ["amazon-bedrock/us.anthropic.claude-fable-5-1", "bound"],
  ["gateway/anthropic/claude-mythos-5.1", "bound"],
  ["openrouter/~anthropic/claude-sonnet-latest", "bound"],
  ["anthropic/claude-fable-5", "removable"],
  ["vertex/claude-opus-5@20260701", "removable"],
  ["anthropic/claude-sonnet-4-20250514", "removable"],
  ["anthropic/claude-3-7-sonnet-latest", "removable"],
  ["claude-proxy/deepseek-v4", "inseparable"],
  ["openai/gpt-6.2", "lapsing"],
  ["openai/gpt-5.6-codex", "inseparable"],
  ["azure/gpt-35-turbo", "inseparable"],
])("takes the reasoning of %s as %s", (id, rule) => expect(reasoningRuleOf({ id })).toBe(rule));

it.each([
  ["ollama/qwen3:14b", "/no_think"],
  ["ollama/qwen3.5:9b", undefined],
  ["nvidia/nemotron-nano-9b-v2", "/no_think"],
  ["nvidia/llama-3.3-nemotron-super-49b-v1.5", "/no_think"],
  ["nvidia/llama-3.3-nemotron-super-49b-v1", "detailed thinking off"],
  ["nvidia/nemotron-3-nano-30b-a3b", undefined],
])("switches off the thinking of %s with %s", (id, line) => expect(thinkingSwitchFor(id)).toBe(line));
