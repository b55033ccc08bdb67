import { expect, it } from "vitest";
import { stripReasoning } from "./reasoning.ts";

it.each([
  "<think>hm</think>Done",
  "<thinking>hm</thinking>\nDone",
  "[THINK]hm[/THINK]Done",
  "◁think▷hm◁/think▷Done",
  "<reasoning>hm</reasoning>Done",
  "<mm:think>hm</mm:think>Done",
  "</mm:think>Done",
  "hm\n</think>\nDone",
  "Done\n<think>hm",
  "<|channel|>analysis<|message|>hm<|end|><|start|>assistant<|channel|>final<|message|>Done<|return|>",
])("finds the answer in %j", (reply) => expect(stripReasoning(reply)).toBe("Done"));

it.each(["<think>hm", "<|channel|>analysis<|message|>hm"])("finds none in %j", (reply) =>
  expect(stripReasoning(reply)).toBe(""),
);

it.each(["Strip <think> tags.", "It ends at </think> here.", "Use `</think>`.", "```\n<think>\n```\nDone"])(
  "keeps the quoted marker in %j",
  (reply) => expect(stripReasoning(reply)).toBe(reply),
);
