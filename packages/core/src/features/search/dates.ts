import type { ParsedResult } from "chrono-node/en";
import { dayTerm, monthTerm } from "./labels.ts";

/**
 * Text about code is full of what could be a date, such as "3/4", "now", "sat" and "for 3 days". Only these forms are
 * taken for one, and a query that has none does not wait for the parser to load.
 */
const NAMES_A_TIME = new RegExp(
  [
    /\b(?:ago|yesterday|today|(?:mon|tues|wednes|thurs|fri|satur|sun)day)\b/,
    /\b(?:last|past|this) (?:\w+ )?(?:morning|night|day|week|month|year)s?\b/,
    /\b(?:january|february|march|april|may|june|july|august|september|october|november|december)\b/,
    /\b(?:jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\b/,
    /\b\d{4}[-/]\d\d?[-/]\d\d?/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "i",
);

/** Whole days by the local calendar. `from` is the first moment of the first, and `to` is that of the day after. */
export interface Span {
  from: number;
  to: number;
}

export interface NamedSpan extends Span {
  /** The words that name it. */
  text: string;
}

/** Dates are built from their parts, since a day on which the clocks change is not 24 hours long. */
const startOfDay = (date: Date, daysLater = 0): number =>
  new Date(date.getFullYear(), date.getMonth(), date.getDate() + daysLater).getTime();

const startOfMonth = (date: Date, monthsLater = 0): number =>
  new Date(date.getFullYear(), date.getMonth() + monthsLater).getTime();

/** The day, week, month or year that was meant. History lies behind, so it is the last such, never the next. */
function spanOf(named: ParsedResult["start"], text: string, now: number): Span {
  const date = named.date();
  const isAhead = startOfDay(date) > now;
  if (isAhead && named.isCertain("month") && !named.isCertain("year")) date.setFullYear(date.getFullYear() - 1);
  if (isAhead && !named.isCertain("month")) date.setDate(date.getDate() - 7);

  if (/\bweeks?\b/i.test(text)) {
    // The parser begins "this week" on a Sunday, and ours begins on Monday.
    const day = /^this/i.test(text) ? new Date(now) : date;
    const sinceMonday = (day.getDay() + 6) % 7;
    return { from: startOfDay(day, -sinceMonday), to: startOfDay(day, 7 - sinceMonday) };
  }
  if (/\byears?\b/i.test(text))
    return { from: startOfMonth(date, -date.getMonth()), to: startOfMonth(date, 12 - date.getMonth()) };
  const isMonth = /\bmonths?\b/i.test(text) || (named.isCertain("month") && !named.isCertain("day"));
  return isMonth
    ? { from: startOfMonth(date), to: startOfMonth(date, 1) }
    : { from: startOfDay(date), to: startOfDay(date, 1) };
}

/** Writes 2026-03, 2026年3月 and 2026年3月14日 in forms that the parser knows. */
const inKnownForms = (text: string): string =>
  text
    .replace(/(\d{4})年(\d\d?)月(\d\d?)日/, " $1-$2-$3 ")
    .replace(/\b(20\d\d)(?:[-/](0[1-9]|1[0-2])(?![-/\w])|年(\d\d?)月)/, (_, year, month, hanMonth) =>
      new Date(year, (month ?? hanMonth) - 1).toLocaleDateString("en", { month: "long", year: "numeric" }),
    );

/** The first time that a text names: "2026-03-14", "14 March", "in March", "yesterday", "two weeks ago". */
export async function namedSpan(typed: string, now: number): Promise<NamedSpan | undefined> {
  const known = inKnownForms(typed);
  if (!NAMES_A_TIME.test(known)) return undefined;
  const { casual } = await import("chrono-node/en");
  const found = casual.parse(known, new Date(now)).find(({ text }) => NAMES_A_TIME.test(text));
  if (!found) return undefined;
  const { text, start, end } = found;
  const { from, to } = spanOf(start, text, now);
  const reachesToday = /\bpast |\blast \w+ (?:day|week|month|year)/i.test(text);
  if (reachesToday) return { text, from: startOfDay(start.date()), to: startOfDay(new Date(now), 1) };
  return { text, from, to: end ? spanOf(end, text, now).to : to };
}

/** The terms of which each passage from a span has one: its whole months, and the days that are left. */
export function spanTerms({ from, to }: Span): string[] {
  const terms: string[] = [];
  for (let time = from; time < to; ) {
    const date = new Date(time);
    const isWholeMonth = date.getDate() === 1 && startOfMonth(date, 1) <= to;
    terms.push(isWholeMonth ? monthTerm(time) : dayTerm(time));
    time = isWholeMonth ? startOfMonth(date, 1) : startOfDay(date, 1);
  }
  return terms;
}
