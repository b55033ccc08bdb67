import { expect, it } from "vitest";
import { isDenial, retryAfterMsOf } from "./call-errors.ts";

it.each([
  [{ "retry-after": "90" }, 90_000],
  [{ "retry-after": "2", "retry-after-ms": "1500" }, 1500],
  [{ "retry-after": "Mon, 04 Jan 2027 12:10:00 GMT" }, 600_000],
  [{ "retry-after": "Mon, 04 Jan 2027 11:00:00 GMT" }, undefined],
  [{ "retry-after": "999999999" }, 86_400_000],
  [{ "retry-after": "0" }, undefined],
  [{ "retry-after": "soon" }, undefined],
  [{}, undefined],
])("reads a wait from %j", (headers, ms) => {
  expect(retryAfterMsOf(headers, Date.parse("2027-01-04T12:00:00Z"))).toBe(ms);
});

it.each([
  ["Error from provider (Console): OpenCode's free tier can only be used from within OpenCode", true],
  ['400 {"message":"This credential is only authorized for use with Claude Code"}', true],
  ["OpenAI API error (403): not allowed for this plan", true],
  ["401 invalid x-api-key", true],
  ["403 Your input was flagged by moderation", false],
  ["429 rate limit", false],
  ["500 request 403 failed", false],
])("takes %j for a denial: %s", (text, expected) => expect(isDenial(text)).toBe(expected));
