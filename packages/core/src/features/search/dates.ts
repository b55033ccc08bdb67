import { formatDate } from "../../text/format.ts";

const MONTHS = "january february march april may june july august september october november december".split(" ");
const WEEKDAYS = "sunday monday tuesday wednesday thursday friday saturday".split(" ");
const MONTH = `(?<month>${MONTHS.map((name) => `${name}|${name.slice(0, 3)}`).join("|")}|sept)\\b\\.?`;
const DAY = "(?<day>[0-3]?\\d)(?:st|nd|rd|th)?\\b";
const YEAR = "(?<year>(?:19|20)\\d\\d)\\b";
const CALENDAR_FORMS = [
  `${YEAR}[-/年](?<month>[01]?\\d)(?:[-/月](?<day>[0-3]?\\d)日?|月|\\b)`,
  `${DAY} (?:of )?${MONTH}(?:,? ?${YEAR})?`,
  `${MONTH} ${DAY}(?:,? ?${YEAR})?`,
  `${MONTH},? (?:of )?${YEAR}`,
  `(?<=\\b(?:in|of|during|since|last|early|late|mid)[ -])${MONTH}`,
  `(?<=\\b(?:in|of|during) )${YEAR}`,
].map((form) => new RegExp(`\\b${form}`, "i"));
const RELATIVE = new RegExp(
  `\\b(?:(?<count>\\d{1,3}|an?|two|three) (?<unit>day|week|month)s? ago|(?<which>last|this) (?<period>week|month)|(?:last|on) (?<weekday>${WEEKDAYS.join("|")})|(?<yesterday>yesterday|last night)|today|this morning)\\b`,
  "i",
);
const DAYS_IN: Record<string, number> = { day: 1, week: 7, month: 30 };
const COUNTS: Record<string, number> = { a: 1, an: 1, two: 2, three: 3 };

const dayTerm = (timeMs: number): string => `@${formatDate(timeMs).replaceAll("-", "")}`;

/** A passage is indexed under its day and its month. */
export function dateTerms(timeMs: number): string[] {
  const day = dayTerm(timeMs);
  return [day, day.slice(0, -2)];
}

/** By the calendar, since a day on which the clocks change is not 24 hours long. */
function days(timeMs: number, from: number, to: number): string[] {
  const today = new Date(timeMs).getDate();
  return Array.from({ length: to - from + 1 }, (_, index) => dayTerm(new Date(timeMs).setDate(today + from + index)));
}

export interface NamedDate {
  /** The words that name it. */
  text: string;
  /** Terms of the time itself, and of a wider one, since things are often told of some days later. */
  exact: string[];
  near: string[];
}

function calendarDate(text: string, { year, month, day }: Record<string, string | undefined>, now: number): NamedDate {
  const years = year ? [Number(year)] : [0, 1, 2, 3, 4].map((back) => new Date(now).getFullYear() - back);
  const noons = (index: number): number[] => years.map((each) => new Date(each, index, Number(day ?? 1), 12).getTime());
  const months = (index: number): string[] => noons(index).map((noon) => dayTerm(noon).slice(0, -2));
  if (!month) return { text, exact: MONTHS.flatMap((_, index) => months(index)), near: [] };
  const index = (Number(month) || MONTHS.findIndex((name) => name.startsWith(month.toLowerCase())) + 1) - 1;
  if (day) return { text, exact: noons(index).map(dayTerm), near: noons(index).flatMap((noon) => days(noon, -1, 7)) };
  const weekAfter = noons(index + 1).flatMap((noon) => days(noon, 0, 7));
  return { text, exact: months(index), near: [...months(index), ...weekAfter] };
}

/** The first and last day meant, in days before today. */
function daysBack(groups: Record<string, string | undefined>, today: Date): [number, number] {
  const { count, unit, which, period, weekday, yesterday } = groups;
  if (count && unit) {
    const length = DAYS_IN[unit] as number;
    const middle = (COUNTS[count] ?? Number(count)) * length;
    return [middle + Math.floor(length / 2), middle - Math.floor(length / 2)];
  }
  if (period) {
    const elapsed = period === "week" ? (today.getDay() + 6) % 7 : today.getDate() - 1;
    return which === "this" ? [elapsed, 0] : [elapsed + (DAYS_IN[period] as number), elapsed + 1];
  }
  const back = weekday ? ((today.getDay() - WEEKDAYS.indexOf(weekday) + 6) % 7) + 1 : Number(Boolean(yesterday));
  return [back, back];
}

/** The first date in a question: "2026-03-14", "14 March", "in March", "yesterday", "two weeks ago". */
export function namedDate(query: string, now: number): NamedDate | undefined {
  for (const form of CALENDAR_FORMS) {
    const match = form.exec(query);
    if (match) return calendarDate(match[0], match.groups ?? {}, now);
  }
  const [text] = RELATIVE.exec(query) ?? [];
  if (!text) return undefined;
  const [first, last] = daysBack(RELATIVE.exec(text.toLowerCase())?.groups ?? {}, new Date(now));
  return { text, exact: days(now, -first, -last), near: days(now, -first - 1, 1 - last) };
}
