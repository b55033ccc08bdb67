import { type Entry, entriesIn, isPrompt } from "../conversation/entry.ts";
import type { Range } from "../conversation/range.ts";
import type { Summary } from "../conversation/summary.ts";
import { opening } from "../text/clip.ts";
import { formatTag } from "../text/format.ts";
import { commits, does, type Exchange, exchangesIn, failed } from "./actions.ts";
import { describeExchange, subjectOf } from "./describe.ts";
import { describeFileWork, fileWorkIn } from "./file-work.ts";
import { reportIn, textOfReport } from "./reports.ts";
import { endingOf } from "./verdict.ts";

export const DIGEST_IMPORTANCE = 50;
const REMARK_CHARS = 64;

/** The last commits and failures, each with its latest attempt. Without that, a failure since fixed would look open. */
function notableIn(exchanges: readonly Exchange[], directory: string): Exchange[] {
  const wentWrong = (exchange: Exchange): boolean =>
    failed(exchange) && !does(exchange, "tasks") && ["failed", "timed out"].includes(endingOf(exchange).verdict);
  const aimOf = (exchange: Exchange): string =>
    `${exchange.call.name} ${subjectOf(exchange, directory).split(" | ")[0]}`;
  const failures = exchanges.filter(wentWrong).slice(-3);
  const latest = failures.flatMap((failure) => exchanges.findLast((other) => aimOf(other) === aimOf(failure)) ?? []);
  return [...new Set([...failures, ...latest, ...exchanges.filter(commits).slice(-3)])];
}

/** A stand-in for a compartment, made by code: requests, errors, files touched and how each reply began, with tags. */
export function digestOf(path: readonly Entry[], range: Range, directory: string): Summary {
  const entries = entriesIn(path, range.start, range.end);
  const exchanges = exchangesIn(entries);
  const work = fileWorkIn(exchanges, directory);
  const requests = entries.filter(isPrompt);
  const spoken = entries.filter(({ message }) => message.role === "assistant" && message.text.trim());
  const closing = spoken.filter((entry) => !entry.message.calls?.length || entry === spoken.at(-1));
  const reports = exchanges.flatMap((exchange) => reportIn(exchange) ?? []);

  const quoted = (label: string, some: readonly Entry[], chars: number): [number, string][] =>
    some.map((entry) => {
      const text = entry.message.result ? textOfReport(entry) : entry.message.text;
      return [entry.tag, `${label}: ${opening(text, chars / Math.sqrt(some.length))}`];
    });
  const lines = (items: [number, string][], files: string): string =>
    [...items.sort(([a], [b]) => a - b).map(([tag, text]) => `${formatTag(tag)} ${text}`), files]
      .filter(Boolean)
      .join("\n");
  const replies = (longer: readonly Entry[], chars: number): [number, string][] => [
    ...quoted("replied", longer, chars),
    ...spoken.flatMap((entry): [number, string][] =>
      longer.includes(entry) ? [] : [[entry.tag, opening(entry.message.text, REMARK_CHARS)]],
    ),
  ];
  const events = notableIn(exchanges, directory).map((exchange): [number, string] => [
    (exchange.result ?? exchange.step).tag,
    describeExchange(exchange, directory),
  ]);
  const touched = [work.write, work.edit, work.read]
    .flatMap((files = []) => files)
    .map((file) => file.split(/[\\/]/).at(-1));
  return {
    ...range,
    title: opening((requests[0] ?? spoken[0])?.message.text ?? "Tool calls", 60),
    importance: DIGEST_IMPORTANCE,
    type: "other",
    p1: lines(
      [...quoted("asked", requests, 100), ...replies(closing, 600), ...quoted("report", reports, 900), ...events],
      describeFileWork(work, 10),
    ),
    p2: lines(replies(closing.slice(-2), 240), describeFileWork({ ...work, read: [] }, 4)),
    p3: opening(closing.at(-1)?.message.text ?? "", 120),
    p4: touched.slice(0, 3).join(", "),
  };
}
