import { InputError } from "../../basics/errors.ts";
import { DAY_MS } from "../../config/duration.ts";
import type { Settings } from "../../config/schema.ts";
import { GENRES, type Genre, type Kind, kindOf } from "../../store/passages.ts";
import { namedSpan, type Span, spanTerms } from "./dates.ts";
import { genreTerm } from "./labels.ts";
import { type OpenPassage, subjectOf } from "./passages.ts";
import { termsOf } from "./terms.ts";

export const SPEAKERS = ["user", "agent"] as const;

/** No agent's session is older, and each month in a span is one more term to look up. */
const EARLIEST = new Date(2020, 0).getTime();

/** How the asker narrows a search. */
export interface Narrowing {
  sources?: readonly Kind[];
  from?: (typeof SPEAKERS)[number];
  /** A path or the end of one. A hit comes from that file, or names it. */
  file?: string;
  /** Dates, or words such as "last week". Both are included. */
  since?: string;
  until?: string;
}

/** The passages that a search may return. */
export interface Scope {
  genres: Genre[];
  /** Each passage in scope has a term from each of these lists, so the index can leave out most others. */
  required: string[][];
  holds(passage: OpenPassage): boolean;
}

export function genresAllowed({ memory }: Settings): Genre[] {
  const isOff: Partial<Record<Genre, boolean>> = {
    memory: !memory.enabled,
    commit: !memory.git_commit_indexing.enabled,
  };
  return GENRES.filter((genre) => !isOff[genre]);
}

async function spanNamedBy(name: string, text: string | undefined, now: number): Promise<Span | undefined> {
  if (!text) return undefined;
  const span = await namedSpan(text, now);
  if (!span) throw new InputError(`\`${name}\` must be a date such as 2026-03-14, or words such as "last week".`);
  return span;
}

const withSlashes = (text: string): string => text.replaceAll("\\", "/").toLowerCase();

/** "index.ts" is not named by "reindex.ts" or by "index.tsx". */
function namePattern(file: string): RegExp {
  const escaped = withSlashes(file)
    .replace(/^\.\//, "")
    .replace(/[^\w\s]/g, "\\$&");
  return new RegExp(`${file.startsWith("/") ? "" : "(?<![\\w-])"}${escaped}${file.endsWith("/") ? "" : "(?![\\w-])"}`);
}

/** Throws an InputError for a time that it cannot read. */
export async function scopeOf(narrowing: Narrowing, settings: Settings, now: number): Promise<Scope> {
  const { sources = [], from: speaker, file = "" } = narrowing;
  const allowed = genresAllowed(settings);
  const genres = allowed
    .filter((genre) => !speaker || genre === speaker)
    .filter((genre) => sources.length === 0 || sources.includes(kindOf(genre)));
  const since = await spanNamedBy("since", narrowing.since, now);
  const until = await spanNamedBy("until", narrowing.until, now);
  const from = since?.from ?? -Infinity;
  const to = until?.to ?? Infinity;
  if (since && until && from >= to) throw new InputError("`since` must not be later than `until`.");

  const required = [...termsOf(file.split(/[\\/]/).findLast(Boolean) ?? "")].map((term) => [term]);
  if (genres.length < allowed.length) required.push(genres.map(genreTerm));
  if (since || until) required.push(spanTerms({ from: Math.max(from, EARLIEST), to: Math.min(to, now + DAY_MS) }));

  const name = namePattern(file);
  return {
    genres,
    required,
    holds: ({ place: { timestamp }, part, text }) =>
      from <= timestamp && timestamp < to && (!file || name.test(withSlashes(`${subjectOf(part)}\n${text}`))),
  };
}
