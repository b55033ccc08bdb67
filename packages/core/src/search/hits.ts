import type { Database } from "../store/driver.ts";
import { type Kind, kindOf } from "../store/passages.ts";
import { sessionHandle } from "../store/sessions.ts";
import { headWithin } from "../text/clip.ts";
import { formatDate, formatRange, plural } from "../text/format.ts";
import { defuse } from "../text/markup.ts";
import { sumOf } from "../text/numbers.ts";
import { estimateTokens } from "../text/tokens.ts";
import { excerptOf } from "./excerpt.ts";
import type { WordClue } from "./matches.ts";
import { passageReader } from "./passages.ts";
import type { Query } from "./query.ts";
import { byScore, type Scored } from "./rank.ts";

/** Read beyond the limit, since a passage's text can still raise it. */
const SPARE_HITS = 10;
/** A file that was read many times is that many passages, and each costs time to tell from a new one. */
const MOST_REPEATS = 30;
const MOST_JOINED_LINES = 4;
const TOGETHER_BONUS = 0.1;
const LITERAL_BONUS = 0.5;
/** A question shares a query's words and meaning, but its answer is what is wanted, unless the query quotes it. */
const QUESTION_PENALTY = 0.6;

const questionShareOf = (text: string): number =>
  sumOf(text.split(/(?<=[.!?]\s|[\n。？])/), (each) => (/[?？]\s*$/.test(each) ? each.length : 0)) / text.length;

export interface Hit {
  source: Kind;
  /** "user", "bash result", "summary", "memory 12", "commit 1a2b3c". */
  label: string;
  /** The whole id of the session, and the tags to expand in it. */
  session?: string;
  tag?: number;
  endTag?: number;
  /** Roughly where the passage begins in a long entry. */
  offset?: number;
  /** Of a memory or a note. */
  id?: number;
  timestamp: number;
  /** The matching lines, with secrets redacted. */
  text: string;
  score: number;
}

/** What whoever asks can see already, which is then no hit. */
export interface Visible {
  entry(entryId: string, tag: number): boolean;
  line(line: string): boolean;
}

export interface HitOptions {
  query: Query;
  words: readonly WordClue[];
  limit: number;
  visible?: Visible;
}

interface Found extends Scored {
  key: string;
  matching: string[];
  hit: Hit;
}

/** Reads the best passages. A document is one hit, and so is a text that was printed many times. */
export async function readHits(db: Database, ranked: readonly Scored[], options: HitOptions): Promise<Hit[]> {
  const { query, words, limit, visible } = options;
  const read = passageReader(db);
  const found: Found[] = [];
  const [texts, keys] = [new Set<string>(), new Set<string>()];
  let opened = 0;
  for (const { id, score: rough } of ranked) {
    if (keys.size >= limit + SPARE_HITS || (keys.size > 0 && opened >= limit + SPARE_HITS + MOST_REPEATS)) break;
    const passage = await read(id);
    if (!passage?.document.current) continue;
    const { label, session, entryId, tag, endTag, timestamp } = passage.document;
    if (entryId && tag && visible?.entry(entryId, tag)) continue;
    opened++;
    if (texts.has(passage.text)) continue;
    const { text, matching, together, literal } = excerptOf(passage.text, words, query);
    if (texts.has(text) || (visible && matching.every(visible.line))) continue;
    texts.add(text).add(passage.text);
    keys.add(passage.key);
    const asking = kindOf(id) === "message" ? questionShareOf(passage.text) * (1 - literal) : 0;
    const score = rough * (1 + TOGETHER_BONUS * together + LITERAL_BONUS * literal) * (1 - QUESTION_PENALTY * asking);
    const offset = (entryId && passage.start) || undefined;
    const hit = {
      source: kindOf(id),
      session,
      tag,
      endTag,
      offset,
      id: passage.document.id,
      timestamp,
      label,
      text,
      score,
    };
    found.push({ id, score, key: passage.key, matching, hit });
  }
  const byDocument = Map.groupBy(found.sort(byScore), ({ key }) => key);
  return [...byDocument.values()].slice(0, limit).map(joined);
}

/** A document's best passage, with new lines from those of its other passages that match about as well. */
function joined(passages: readonly Found[]): Hit {
  const [{ hit }, ...others] = passages as [Found, ...Found[]];
  const lines = others.filter(({ score }) => score > hit.score * 0.75).flatMap(({ matching }) => matching);
  const more = [...new Set(lines)].filter((line) => !hit.text.includes(line)).slice(0, MOST_JOINED_LINES);
  return { ...hit, text: [hit.text, ...more].join("\n… ") };
}

/** A hit this far into an entry is not on the first page that `ctx_expand` returns. */
const DEEP_OFFSET = 10_000;

function heading({ label, session, tag, endTag, offset = 0, timestamp }: Hit, ownSessionId?: string): string {
  const facts = [
    `${tag ? `${formatRange(tag, endTag ?? tag)} ` : ""}${label}`,
    formatDate(timestamp),
    session && session !== ownSessionId && `session=${sessionHandle(session)}`,
    offset > DEEP_OFFSET && `offset=${offset}`,
  ];
  return `[${facts.filter(Boolean).join(", ")}]`;
}

/** Hits as a model or a person reads them, each under the handle that `ctx_expand` takes. */
export function formatHits(hits: readonly Hit[], { sessionId = "", budgetTokens = Infinity } = {}): string {
  const blocks: string[] = [];
  let room = budgetTokens;
  for (const hit of hits) {
    const block = `${heading(hit, sessionId)}\n${defuse(hit.text)}`;
    room -= estimateTokens(block) + 1;
    if (room < 0 && blocks.length > 0) break;
    blocks.push(room < 0 ? headWithin(block, budgetTokens) : block);
  }
  if (blocks.length < hits.length) blocks.push(`[No room for ${plural(hits.length - blocks.length, "more hit")}.]`);
  return blocks.join("\n\n");
}
