import { sumOf } from "../basics/numbers.ts";
import { opening } from "../text/clip.ts";
import { asDisplayed } from "../text/terminal.ts";
import { estimateTokens } from "../text/tokens.ts";

const LINE_CHARS = 200;
const RULE = /[━─⎯═=]{4,}/g;
const COUNT =
  /\b(\d+) (?:pass(?:ed|ing)?|fail(?:ed|ing|ures?)?|errors?|problems?|warnings?)\b|^[ℹ#] (?:pass|fail) (\d+)/g;
const UNTRACKED_FILES = /^Untracked files:\n(?: {2}\(.*\n)?(?:\t.*\n?)+/gm;
/** What `ls -a` prints. */
const LISTING = /^\.\n\.\.(?:\n[\w.@-]+$)*/gm;
const SOME_FAILED = /\b[1-9]\d* (?:fail|error)|^[ℹ#] fail [1-9]|^FAIL/;

/**
 * A line is of the first kind that it matches. Tuned on the output of tsc, vitest, jest, bun, node, pytest, cargo,
 * biome, eslint and git, and on the formats of go.
 */
const KINDS = [
  {
    kind: "hash",
    weight: 12,
    test: /^\[[^\]]+ [\da-f]{7,40}\] |^(?:\+ )?[\da-f]{7,}\.{2,3}[\da-f]{7,} |^HEAD is now at /,
  },
  // A changed file, in the long or short form of `git status`.
  {
    kind: "change",
    weight: 6,
    test: /^(?:(?:both )?(?:modified|added|deleted)|new file|renamed|untracked): \S+(?: -> \S+)?$|^(?:[MADRU]{1,2}|\?\?) \S*[./]\S*(?: -> \S+)?$/,
  },
  // Git's hints, timings, and the rows of `ls -l`.
  {
    kind: "noise",
    weight: 0.05,
    test: /^(?:\(use "git |no(?:thing| changes) added to commit|Untracked files:$|[ℹ#] duration_ms |(?:Time:|Duration|Start at) \d|\S+ \d+ms(?: \(unchanged\))?$|[-dl][-rwxst]{9}\S? \d|\(a listing\)$)/,
  },
  { kind: "passing", weight: 0.2, test: /^(?:[✓✔√]|\(pass\)|(?:--- )?PASS\b|=== RUN|ok \d+ )| \.\.\. ok$| PASSED\b/ },
  // Stack frames, quoted source, underlining, and what npm says of any script.
  {
    kind: "padding",
    weight: 0.1,
    test: /^(?:at |> |\d+ ?[|│]|[\W_]+$|npm (?:error|ERR!)(?:$| (?:code|path|workspace|location|command|Lifecycle|A complete)))/,
  },
  {
    kind: "error",
    weight: 9,
    test: /\b\w*(?:Error|Exception)(?: \[\w+\])?: |(?:^|: |- |\d )(?:fatal )?error\b(?: ?\[?\w+\]?)?:|^(?:fatal|panic|ERROR|CONFLICT)\b|^E |^\d+:\d+ error |^\S+\.go:\d+:\d+: |panicked at|: (?:command not found|No such file|Permission denied)/,
  },
  {
    kind: "total",
    weight: 10,
    test: new RegExp(`${COUNT.source}|^(?:ok|FAIL) \\S+ (?:[\\d.]+s|\\(cached)|^Ran \\d+ tests? in`),
  },
  {
    kind: "failing",
    weight: 5,
    test: /^(?:[✗✕✖×●]|\(fail\)|(?:--- )?FAIL|not ok |\S+:\d+:\d+ (?:lint\/|parse))| FAILED\b/,
  },
  {
    kind: "detail",
    weight: 4,
    test: /^(?:--> |Expected\b|Received\b|left: |right: |assertion |\S+_test\.go:\d+: |❯ \S+:\d)/,
  },
  {
    kind: "alarm",
    weight: 3,
    test: /\b(?:err(?:ors?)?|fail(?:s|ed|ures?)?|fatal|panic|exception|denied|rejected|refused|not found|cannot|could not|unable|killed|segmentation)\b/i,
  },
] as const;

export interface Line {
  text: string;
  kind: (typeof KINDS)[number]["kind"] | "plain";
  /** How many lines it stands for. */
  times: number;
  /** Its place among the output's distinct lines. */
  index: number;
}

/** Lines of one sort share their punctuation, whatever their words and numbers. */
const shapeOf = (line: string): string =>
  line
    .slice(0, 60)
    .replace(/[\p{L}\p{N}]+/gu, "w")
    .slice(0, 10);

const isTrouble = ({ kind }: Pick<Line, "kind">): boolean => kind === "error" || kind === "failing";

/** Each line once. Errors that differ only in their numbers, or in how long a test took, are one line too. */
function distinctLines(output: string): (Line & { weight: number })[] {
  const lines = asDisplayed(output)
    .replace(UNTRACKED_FILES, (section) => section.replaceAll("\n\t", "\nuntracked: "))
    .replace(LISTING, "(a listing)")
    .split("\n")
    .map((line) => opening(line.replace(RULE, "").trim(), LINE_CHARS))
    .filter(Boolean)
    .map((text) => ({ text, kind: "plain" as Line["kind"], weight: 1, ...KINDS.find(({ test }) => test.test(text)) }));
  const groups = Map.groupBy(lines, (line) =>
    isTrouble(line) ? line.text.replace(/ [[(]?[\d.]+ ?m?s[\])]?$|\d+/g, "") : line.text,
  );
  return [...groups.values()].flatMap(([first, ...others], index) => {
    if (!first) return [];
    const { text, kind, weight } = first;
    // A plain line that keeps coming is the chatter of some tool.
    const isChatter = kind === "plain" && others.length > 0;
    return { text, kind, index, times: others.length + 1, weight: isChatter ? weight / 4 : weight };
  });
}

/** Orders a run's totals: one that reports failures comes first, then the one that counts the most. */
function byReach(a: Line, b: Line): number {
  const failed = ({ text }: Line): number => Number(SOME_FAILED.test(text));
  const counted = ({ text }: Line): number => sumOf([...text.matchAll(COUNT)], (match) => Number(match[1] ?? match[2]));
  return failed(b) - failed(a) || counted(b) - counted(a) || b.index - a.index;
}

/** The distinct lines of a tool's output, the most telling first. Each line of a sort counts for less than the last. */
export function rankedLines(output: string): Line[] {
  const lines = distinctLines(output);
  const sorts = Map.groupBy(lines, ({ kind, text }) => (kind === "plain" ? shapeOf(text) : kind));
  sorts.get("total")?.sort(byReach);
  const scored = [...sorts.values()].flatMap((sort) =>
    sort.map((line, place) => {
      const isEnd = line.index === 0 || line.index === lines.length - 1;
      const plainScore = line.weight * (1 / sort.length + (isEnd ? 1 : 0));
      const fading = line.kind === "error" || line.kind === "change" ? place / 2 : place * 1.5;
      return { line, score: line.kind === "plain" ? plainScore : line.weight / (1 + fading) };
    }),
  );
  return scored.sort((a, b) => b.score - a.score || a.line.index - b.line.index).map(({ line }) => line);
}

/** The most telling lines that fit, in their order, with `…` where some are left out. */
export function salientLines(output: string, budgetTokens: number): string {
  const ranked = rankedLines(output).map((line) =>
    isTrouble(line) && line.times > 1 ? { ...line, text: `${line.text} (+${line.times - 1} alike)` } : line,
  );
  const chosen: Line[] = [];
  let left = budgetTokens;
  for (const line of ranked) {
    left -= estimateTokens(line.text) + 1;
    if ((left < 0 || line.kind === "noise") && chosen.length > 0) break;
    chosen.push(line);
  }
  const shown = new Set(chosen.map(({ index }) => index));
  const isLast = (index: number): boolean => index === ranked.length - 1;
  return chosen
    .sort((a, b) => a.index - b.index)
    .map(({ text, index }) => (shown.has(index + 1) || isLast(index) ? text : `${text} …`))
    .join("\n");
}
