import { setTimeout as sleep } from "node:timers/promises";
import type { Settings } from "../config/schema.ts";
import type { Log } from "../log.ts";
import { idsAround, KINDS, type Kind, kindOf, readProjectIndex } from "../store/passages.ts";
import type { Store } from "../store/store.ts";
import { Refusal } from "../text/errors.ts";
import { type Hit, readHits, type Visible } from "./hits.ts";
import { indexBacklog } from "./indexer.ts";
import { findMatches } from "./matches.ts";
import { parseQuery } from "./query.ts";
import { bestMatches, byScore, HIT_REACH, keywordScore } from "./rank.ts";

export { formatHits, type Hit } from "./hits.ts";

export const MOST_HITS = 100;
const LONGEST_QUERY = 4000;
const SEEDS = 150;
const CATCH_UP_WAIT_MS = 10_000;

/** An engine is one, and so is the command line's workspace. */
export interface SearchOwner {
  store: Store;
  settings: Settings;
  log: Log;
}

export interface SearchRequest {
  query: string;
  limit?: number;
  sources?: readonly Kind[];
  visible?: Visible;
}

export interface SearchResult {
  /** "keyword" when no vectors took part. */
  mode: "keyword" | "hybrid";
  hits: Hit[];
  /** Indexing is still under way, so the newest text was not searched. */
  partial: boolean;
}

export class Search {
  #owner: SearchOwner;
  #closing = new AbortController();
  #indexing: Promise<unknown> = Promise.resolve();

  constructor(owner: SearchOwner) {
    this.#owner = owner;
  }

  /** Throws a Refusal for a bad query or limit. */
  async find(projectId: string, { query: text, limit = 10, sources, visible }: SearchRequest): Promise<SearchResult> {
    if (text.length > LONGEST_QUERY) throw new Refusal(`A query may have up to ${LONGEST_QUERY} characters.`);
    if (!Number.isInteger(limit) || limit < 1 || limit > MOST_HITS)
      throw new Refusal(`The limit must be a whole number from 1 to ${MOST_HITS}.`);
    const { store, settings } = this.#owner;
    const partial = await Promise.race([
      this.catchUp().then(() => false),
      sleep(CATCH_UP_WAIT_MS, true, { ref: false }),
    ]);
    const kinds = new Set(sources?.length ? sources : KINDS);
    if (!settings.memory.enabled) kinds.delete("memory");
    if (!settings.memory.git_commit_indexing.enabled) kinds.delete("commit");
    const query = parseQuery(text, Date.now());
    const index = store.read((db) => readProjectIndex(db, projectId));
    if (!index) return { mode: "keyword", hits: [], partial };
    const matches = findMatches(store.db, index, query);
    const ranked = idsAround(store.db, bestMatches(matches, kinds, SEEDS + limit), HIT_REACH)
      .filter((id) => kinds.has(kindOf(id)))
      .map((id) => ({ id, score: keywordScore(matches, id) }))
      .sort(byScore);
    return {
      mode: "keyword",
      hits: await readHits(store.db, ranked, { query, words: matches.words, limit, visible }),
      partial,
    };
  }

  /** Indexes all that has been written so far, in slices that leave the process responsive. */
  catchUp(): Promise<void> {
    const { store } = this.#owner;
    const run = this.#indexing.then(async () => {
      await store.settled();
      await indexBacklog(store, { signal: this.#closing.signal });
    });
    this.#indexing = run.catch(() => {});
    return run;
  }

  close(): void {
    this.#closing.abort();
  }
}

const searches = new WeakMap<SearchOwner, Search>();

/** The one search of an engine or a workspace. Whoever owns a workspace closes it. */
export function searchOf(owner: SearchOwner): Search {
  const search = searches.get(owner) ?? new Search(owner);
  searches.set(owner, search);
  return search;
}
