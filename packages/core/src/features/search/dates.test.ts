import { expect, it, vi } from "vitest";
import { formatDate } from "../../text/format.ts";
import { namedSpan, spanTerms } from "./dates.ts";

const WEDNESDAY = new Date(2026, 2, 18, 12).getTime();

it.each([
  ["on 2026-03-14", "2026-03-14", "2026-03-14"],
  ["March 14th, 2025", "2025-03-14", "2025-03-14"],
  ["on 2 April", "2025-04-02", "2025-04-02"],
  ["from 3 March to 5 March", "2026-03-03", "2026-03-05"],
  ["in January", "2026-01-01", "2026-01-31"],
  ["in June", "2025-06-01", "2025-06-30"],
  ["2025-02", "2025-02-01", "2025-02-28"],
  ["2025年1月", "2025-01-01", "2025-01-31"],
  ["2025年1月9日", "2025-01-09", "2025-01-09"],
  ["Yesterday", "2026-03-17", "2026-03-17"],
  ["on Monday", "2026-03-16", "2026-03-16"],
  ["on Friday", "2026-03-13", "2026-03-13"],
  ["this week", "2026-03-16", "2026-03-22"],
  ["last week", "2026-03-09", "2026-03-15"],
  ["two weeks ago", "2026-03-02", "2026-03-08"],
  ["the last 3 days", "2026-03-15", "2026-03-18"],
  ["last month", "2026-02-01", "2026-02-28"],
  ["last year", "2025-01-01", "2025-12-31"],
])("reads %j as %s to %s", async (text, first, last) => {
  const { from, to } = await namedSpan(text, WEDNESDAY);
  expect([formatDate(from), formatDate(to - 1)]).toEqual([first, last]);
});

it.each([
  "timeout of 2000 ms",
  "a buffer of 2048 bytes",
  "it may fail in 3 ways",
  "3/4 tests pass now",
  "keep logs for 3 days",
  "the job sat idle",
])("finds no date in %j", async (text) => expect(await namedSpan(text, WEDNESDAY)).toBeUndefined());

it("covers a span with its whole months and its other days", async () => {
  expect(spanTerms(await namedSpan("30 January to 1 March", WEDNESDAY))).toEqual([
    "@20260130",
    "@20260131",
    "@202602",
    "@20260301",
  ]);
});

it("counts days by the calendar when the clocks change", async () => {
  vi.stubEnv("TZ", "Europe/Berlin");
  expect(spanTerms(await namedSpan("yesterday", new Date(2026, 9, 25, 23, 30).getTime()))).toEqual(["@20261024"]);
  vi.unstubAllEnvs();
});
