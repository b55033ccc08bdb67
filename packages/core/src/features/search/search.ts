import { setImmediate as yieldToHost } from "node:timers/promises";
import { InputError, messageOf } from "../../basics/errors.ts";
import { sumOf } from "../../basics/numbers.ts";
import { ifInTime } from "../../basics/waiting.ts";
import { createEmbedder } from "../../embedding/embedder.ts";
import { MissingRuntime } from "../../embedding/runtime.ts";
import { redact } from "../../secrets/redact.ts";
import { inOneRead } from "../../store/driver.ts";
import { type Genre, genreOf, idsAround, isTool } from "../../store/passages.ts";
import { readValue, writeValue } from "../../store/values.ts";
import { namedSpan } from "./dates.ts";
import { type Hits, readHits } from "./hits.ts";
import { usableIndex } from "./index-version.ts";
import { indexBacklog } from "./indexer.ts";
import { findMatches } from "./matches.ts";
import { type EmbedOptions, Meaning } from "./meaning.ts";
import type { SearchOwner } from "./owner.ts";
import { parseQuery, type Query } from "./query.ts";
import { bestMatches, HIT_REACH, type Quota, rank } from "./rank.ts";
import { type Narrowing, scopeOf } from "./scope.ts";
import type { Visible } from "./visible.ts";

export const MOST_HITS = 100;
const LONGEST_QUERY = 4000;
/** How many passages the first, rough pass takes by keyword, and how many by meaning. */
const SEEDS = 120;
const SLICE_MS = 8;
const WAIT_MS = 10_000;
const PAUSE_AFTER_FAILURE_MS = 300_000;
const TOLD_OF_RUNTIME = "told of the missing runtime";

export interface SearchRequest extends Narrowing {
  query: string;
  limit?: number;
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

/** Shares the seeds out, so that the many passages of files do not crowd out the few that were said. */
function quotasOf(genres: readonly Genre[], { asksOfUser }: Query, seeds: number): Quota[] {
  const groupOf = (genre: Genre): string => (isTool(genre) || (asksOfUser && genre === "user") ? genre : "prose");
  const groups = [...Map.groupBy(genres, groupOf)];
  const sharesOf = (name: string): number => (name === "prose" ? 3 : 1);
  const shares = sumOf(groups, ([name]) => sharesOf(name));
  return groups.map(([name, genres]) => ({ genres, count: Math.ceil((seeds * sharesOf(name)) / shares) }));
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

  /** Throws an InputError for a bad query, limit or time. */
  async find(projectId: string, request: SearchRequest): Promise<SearchResult> {
    const { query: text, limit = 10, visible, waitMs = WAIT_MS } = request;
    if (text.length > LONGEST_QUERY) throw new InputError(`A query may have up to ${LONGEST_QUERY} characters.`);
    if (!Number.isInteger(limit) || limit < 1 || limit > MOST_HITS)
      throw new InputError(`The limit must be a whole number from 1 to ${MOST_HITS}.`);
    const { store, settings } = this.#owner;
    const now = Date.now();
    const scope = await scopeOf(request, settings, now);
    const query = parseQuery(text, await namedSpan(text, now));
    const partial = !(await ifInTime(waitMs, this.catchUp()));
    const index = usableIndex(store, projectId);
    if (!index || query.words.length === 0) return { mode: "keyword", partial, hits: [], inView: [] };

    const comparing = this.#withMeaning((meaning) => meaning.compare(projectId, redact(text)));
    // Once the query has been sent, the model works on it while the words are looked up.
    await yieldToHost();
    const matches = findMatches(store.db, index, query, scope);
    // With nothing to compare yet, the call only fetches the model or reports what is missing.
    const likeness = await ifInTime(this.#meaning?.spaceOf(projectId) ? waitMs : 0, comparing);
    // The best matches may all be in view already, or undone.
    for (let count = SEEDS + limit; ; count *= 4) {
      const quotas = quotasOf(scope.genres, query, count);
      const seeds = [...bestMatches(matches, quotas), ...(likeness?.nearest(quotas) ?? [])];
      const around = idsAround(store.db, seeds, HIT_REACH);
      const wanted = around.filter((id) => scope.genres.includes(genreOf(id)));
      const ranked = rank(wanted, matches, query, likeness?.of(around));
      const found = inOneRead(store.db, () =>
        readHits(store.db, ranked, { index, query, matches, scope, limit, visible }),
      );
      const isDone = found.hits.length > 0 || seeds.length === 0 || count > SEEDS * 8;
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
