import { InputError } from "../basics/errors.ts";
import { clamp, sumOf } from "../basics/numbers.ts";
import type { Range } from "../conversation/range.ts";
import { COMPARTMENT_TYPES, type Summary } from "../conversation/summary.ts";
import { opening } from "../text/clip.ts";
import { estimateTokens } from "../text/tokens.ts";

/** A summary may be this much longer than a very short transcript. */
const SLACK_TOKENS = 400;
const SHINGLE_CHARS = 80;

export interface Fact {
  text: string;
  category: string;
  /** The tag of the entry that it came from. */
  from: number;
  /** The memory that it corrects. */
  replaces?: number;
}

/** A known memory that no longer holds. */
export interface Retirement {
  id: number;
  /** The tag of the entry that ended it. */
  from: number;
}

export interface Findings {
  summaries: Summary[];
  facts: Fact[];
  retired: Retirement[];
  preferences: Pick<Fact, "text" | "from">[];
}

export interface Element {
  attributes: Record<string, string | undefined>;
  body: string;
  closed: boolean;
}

const ENTITIES: Record<string, string> = { lt: "<", gt: ">", amp: "&", quot: '"', apos: "'" };
export const plain = (text: string): string =>
  text
    .replace(/^\s*<!\[CDATA\[|\]\]>\s*$/g, "")
    .replace(/&(lt|gt|amp|quot|apos);/g, (_, name) => ENTITIES[name] ?? "")
    .trim();
const wholeNumberIn = (text = ""): number => Number(/\d+/.exec(text)?.[0]);

/** Not an XML parser: models leave `<` and `&` bare, and put prose and code fences around it all. */
export function elementsIn(text: string, name: string): Element[] {
  return text
    .split(new RegExp(`<${name}(?=\\s+\\w+\\s*=)`, "i"))
    .slice(1)
    .map((piece) => {
      const head = /^(?:\s*\w+\s*=\s*(?:"[^\n]*?"(?=\s*(?:\w+\s*=|>))|'[^'\n]*'|[^\s>]+))*\s*>?/.exec(piece)?.[0] ?? "";
      const pairs = head.matchAll(/(\w+)\s*=\s*(?:"([^\n]*?)"(?=\s*(?:\w+\s*=|>))|'([^'\n]*)'|([^\s>]+))/g);
      const end = piece.search(new RegExp(`</${name}\\s*>`, "i"));
      return {
        attributes: Object.fromEntries(
          [...pairs].map(([, key = "", ...values]) => [key.toLowerCase(), plain(values.join(""))]),
        ),
        body: piece.slice(head.length, end < 0 ? undefined : end),
        closed: end >= 0,
      };
    });
}

function summaryOf({ attributes, body, closed }: Element): Summary {
  const tier = (number: number): string => {
    const start = body.search(new RegExp(`<p${number}>`, "i"));
    const rest = body.slice(start + "<p1>".length);
    const end = rest.search(new RegExp(`</p${number}>|<p${number + 1}>`, "i"));
    const text = start >= 0 && (end >= 0 || closed) ? plain(rest.slice(0, end < 0 ? undefined : end)) : "";
    if (!/[\p{L}\p{N}]/u.test(text)) throw new InputError(`a compartment lacks its <p${number}>`);
    return text;
  };
  const p1 = tier(1);
  const p2 = tier(2);
  const p3 = tier(3);
  const p4 = tier(4);
  return {
    start: wholeNumberIn(attributes.start),
    end: wholeNumberIn(attributes.end),
    p1,
    p2,
    p3,
    p4,
    title: opening(attributes.title || p3, 100),
    importance: clamp(wholeNumberIn(attributes.importance) || 50, 1, 100),
    type: COMPARTMENT_TYPES.find((type) => type === attributes.type?.toLowerCase()) ?? "other",
  };
}

/** A model that loops writes the same stretch over and over. */
function isRepetitive(text: string): boolean {
  const count = Math.max(0, text.length - SHINGLE_CHARS);
  const distinct = new Set(Array.from({ length: count }, (_, at) => text.slice(at, at + SHINGLE_CHARS)));
  return distinct.size < count * 0.4;
}

export interface Expected extends Range {
  inputTokens: number;
  /** The last tag of the step that a tag is in. */
  stepEnd(tag: number): number;
  /** Whether the transcript showed nothing for a tag, so that a reply may pass over it. */
  isBlank(tag: number): boolean;
}

/** Moves each boundary to the edge of its step, and throws unless the range is covered exactly once. */
function covering(summaries: readonly Summary[], expected: Expected): Summary[] {
  const wrong = new InputError(
    `the compartments must cover entries ${expected.start} to ${expected.end} exactly once, in order`,
  );
  const covered: Summary[] = [];
  let statedEnd = expected.start - 1;
  const skipsTo = (tag: number): boolean => {
    for (let next = (covered.at(-1)?.end ?? statedEnd) + 1; next < tag; next++) {
      if (!expected.isBlank(next)) return true;
    }
    return false;
  };
  for (const summary of summaries) {
    if (
      !(statedEnd < summary.start && summary.start <= summary.end && summary.end <= expected.end) ||
      skipsTo(summary.start)
    ) {
      throw wrong;
    }
    const before = covered.at(-1);
    const start = (before?.end ?? statedEnd) + 1;
    const end = Math.min(expected.end, expected.stepEnd(summary.end));
    if (before && end < start) before.p1 += `\n${summary.p1}`;
    else covered.push({ ...summary, start, end });
    statedEnd = summary.end;
  }
  const last = covered.at(-1);
  if (!last || skipsTo(expected.end + 1)) throw wrong;
  last.end = expected.end;
  return covered;
}

/** Reads leniently and validates strictly. Throws an InputError that a model can act on. */
export function parseReply(reply: string, expected: Expected): Findings {
  const elements = elementsIn(reply, "compartment").filter(({ attributes }) => wholeNumberIn(attributes.start) >= 0);
  if (elements.length === 0) throw new InputError("the reply held no <compartment> element");
  const summaries = covering(elements.map(summaryOf), expected);
  if (sumOf(summaries, ({ p1 }) => estimateTokens(p1)) > expected.inputTokens + SLACK_TOKENS * summaries.length) {
    throw new InputError("the summary was longer than the transcript");
  }
  if (summaries.some(({ p1, p2, p3, p4 }) => [p1, p2, p3, p4].some(isRepetitive))) {
    throw new InputError("the summary repeated itself");
  }

  // An element inside a summary was quoted from the transcript, so it is not one of the historian's findings.
  const outside = elements.reduce((text, { body }) => text.replace(body, ""), reply);
  const isInRange = (tag: number): boolean => tag >= expected.start && tag <= expected.end;
  const sourced = (name: string): Fact[] =>
    elementsIn(outside, name)
      .filter(({ closed }) => closed)
      .map(({ attributes: { category = "", from, replaces }, body }) => ({
        text: plain(body),
        category: category.toUpperCase(),
        from: wholeNumberIn(from),
        replaces: wholeNumberIn(replaces) || undefined,
      }))
      .filter(({ text, from }) => text && isInRange(from));
  const retired = elementsIn(outside, "retire")
    .map(({ attributes: { id, from } }) => ({ id: wholeNumberIn(id), from: wholeNumberIn(from) }))
    .filter(({ id, from }) => id > 0 && isInRange(from));
  return {
    summaries,
    facts: sourced("fact"),
    retired,
    preferences: sourced("preference").map(({ text, from }) => ({ text, from })),
  };
}
