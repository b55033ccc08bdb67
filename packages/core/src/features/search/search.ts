import { setImmediate as yieldToHost } from "node:timers/promises";
import { InputError, messageOf } from "../../basics/errors.ts";
import { ifInTime } from "../../basics/waiting.ts";
import type { Settings } from "../../config/schema.ts";
import { createEmbedder } from "../../embedding/embedder.ts";
import { MissingRuntime } from "../../embedding/runtime.ts";
import { redact } from "../../secrets/redact.ts";
import { idsAround, KINDS, type Kind, kindOf } from "../../store/passages.ts";
import { readValue, writeValue } from "../../store/values.ts";
import { type Hits, readHits } from "./hits.ts";
import { usableIndex } from "./index-version.ts";
import { indexBacklog } from "./indexer.ts";
import { findMatches } from "./matches.ts";
import { type EmbedOptions, Meaning } from "./meaning.ts";
import type { SearchOwner } from "./owner.ts";
import { parseQuery } from "./query.ts";
import { bestMatches, HIT_REACH, rank } from "./rank.ts";
import type { Visible } from "./visible.ts";

export const MOST_HITS = 100;
const LONGEST_QUERY = 4000;
/** How many passages the first, rough pass takes by keyword, and how many by meaning. */
const SEEDS = 120;
const SLICE_MS = 8;
const WAIT_MS = 10_000;
const PAUSE_AFTER_FAILURE_MS = 300_000;
const TOLD_OF_RUNTIME = "told of the missing runtime";

export interface SearchRequest {
  query: string;
  limit?: number;
  sources?: readonly Kind[];
  visible?: Visible;
  /** How long to wait for the index and for the query's vector, before going on with what there is. */
  waitMs?: number;
}

export interface SearchResult extends Hits {
  /** "keyword" when no vectors took part. */
  mode: "keyword" | "hybrid";
  /** Indexing is still under way, so some text was not searched. */
  partial: boolean;
}

export function kindsAllowed({ memory }: Settings, asked: readonly Kind[] = []): Set<Kind> {
  const kinds = new Set(asked.length > 0 ? asked : KINDS);
  if (!memory.enabled) kinds.delete("memory");
  if (!memory.git_commit_indexing.enabled) kinds.delete("commit");
  return kinds;
}

export class Search {
  #owner: SearchOwner;
  #meaning: Meaning | undefined;
  #closing = new AbortController();
  #indexing: Promise<unknown> = Promise.resolve();
  #pausedUntil = 0;

  constructor(owner: SearchOwner) {
    this.#owner = owner;
    const embedder = createEmbedder(owner.settings.embedding);
    this.#meaning = embedder && new Meaning(owner, embedder, (text) => this.#warn("embedding model", text));
  }

  /** Throws an InputError for a bad query or limit. */
  async find(projectId: string, request: SearchRequest): Promise<SearchResult> {
    const { query: text, limit = 10, sources, visible, waitMs = WAIT_MS } = request;
    if (text.length > LONGEST_QUERY) throw new InputError(`A query may have up to ${LONGEST_QUERY} characters.`);
    if (!Number.isInteger(limit) || limit < 1 || limit > MOST_HITS)
      throw new InputError(`The limit must be a whole number from 1 to ${MOST_HITS}.`);
    const { store, settings } = this.#owner;
    const query = parseQuery(text, Date.now());
    const partial = !(await ifInTime(waitMs, this.catchUp()));
    const index = usableIndex(store, projectId);
    if (!index || query.words.length === 0) return { mode: "keyword", partial, hits: [], inView: [] };

    const kinds = kindsAllowed(settings, sources);
    const comparing = this.#withMeaning((meaning) => meaning.compare(projectId, redact(text)));
    // Once the query has been sent, the model works on it while the words are looked up.
    await yieldToHost();
    const matches = findMatches(store.db, index, query);
    // With nothing to compare yet, the call only fetches the model or reports what is missing.
    const likeness = await ifInTime(this.#meaning?.spaceOf(projectId) ? waitMs : 0, comparing);
    // The best matches may all be in view already, or undone.
    for (let count = SEEDS + limit; ; count *= 4) {
      const seeds = bestMatches(matches, kinds, count);
      const around = idsAround(store.db, [...seeds, ...(likeness?.nearest(kinds, count) ?? [])], HIT_REACH);
      const wanted = around.filter((id) => kinds.has(kindOf(id)));
      const ranked = rank(wanted, matches, likeness?.of(around));
      const found = readHits(store.db, ranked, { query, words: matches.words, limit, visible });
      const isDone = found.hits.length > 0 || seeds.length < count || count > SEEDS * 8;
      if (isDone) return { mode: likeness ? "hybrid" : "keyword", partial, ...found };
    }
  }

  /** Indexes all that has been written so far, in slices that leave the process responsive. */
  catchUp(): Promise<true> {
    const options = { sliceMs: SLICE_MS, signal: this.#closing.signal };
    const run = this.#indexing.then(() => indexBacklog(this.#owner.store, options));
    this.#indexing = run.catch(() => {});
    return run.then(() => true);
  }

  /**
   * Makes the vectors that a project lacks; a failure is reported, not thrown. A model is downloaded only when
   * the user has `asked` for something that needs it. False if another process is at it.
   */
  async embed(projectId: string, { asked, ...options }: EmbedOptions & { asked?: boolean } = {}): Promise<boolean> {
    const done = await this.#withMeaning(async (meaning) =>
      asked || meaning.embedder.ready ? meaning.embedBacklog(projectId, options) : true,
    );
    return done ?? true;
  }

  close(): void {
    this.#closing.abort();
    this.#meaning?.embedder.close();
  }

  async #withMeaning<T>(work: (meaning: Meaning) => Promise<T>): Promise<T | undefined> {
    if (!this.#meaning || Date.now() < this.#pausedUntil) return undefined;
    try {
      return await work(this.#meaning);
    } catch (error) {
      this.#pausedUntil = Date.now() + PAUSE_AFTER_FAILURE_MS;
      const text = `${redact(messageOf(error))} Until then, search goes by keywords.`;
      if (this.#isNews(error)) this.#warn("embedding", text);
      return undefined;
    }
  }

  /** Going without the runtime may be a choice, so hosts mention it once for a store. A command always does. */
  #isNews(error: unknown): boolean {
    const { store, isCommand } = this.#owner;
    if (this.#closing.signal.aborted) return false;
    if (isCommand || !(error instanceof MissingRuntime)) return true;
    if (store.read((db) => readValue(db, TOLD_OF_RUNTIME))) return false;
    store.write((db) => writeValue(db, TOLD_OF_RUNTIME, true)).catch(() => {});
    return true;
  }

  #warn(key: string, text: string): void {
    if (this.#owner.notifyOnce) this.#owner.notifyOnce(key, { level: "warning", text });
    else this.#owner.log.warn(text);
  }
}

const searches = new WeakMap<SearchOwner, Search>();

/** The one search of an engine or a workspace. Whoever owns a workspace closes it. */
export function searchOf(owner: SearchOwner): Search {
  const search = searches.get(owner) ?? new Search(owner);
  searches.set(owner, search);
  return search;
}
