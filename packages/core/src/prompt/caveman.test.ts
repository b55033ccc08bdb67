import { expect, it } from "vitest";
import { shortenProse } from "./caveman.ts";

it.each([
  [1, "I will fix the test that is failing."],
  [2, "I will fix test that is failing."],
  [3, "Will fix test failing."],
])("shortens at level %i", (level, expected) => {
  expect(shortenProse("Great! I will simply fix the test that is failing.", level)).toBe(expected);
});

it.each([
  "```\nfix the test\n```",
  'Run `the test` and "the rest" with src/the/a.ts',
  "It is not really 42 and never was.",
  "Voy a revisar el archivo.",
])("leaves %j alone", (text) => expect(shortenProse(text, 3)).toBe(text));
