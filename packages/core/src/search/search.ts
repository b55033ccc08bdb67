import type { Settings } from "../config/schema.ts";
import { createEmbedder } from "../embedding/embedder.ts";
import type { Log } from "../log.ts";
import { idsAround, KINDS, type Kind, kindOf, readProjectIndex } from "../store/passages.ts";
import type { Store } from "../store/store.ts";
import { messageOf, Refusal } from "../text/errors.ts";
import { redact } from "../text/redact.ts";
import { type Hit, readHits, type Visible } from "./hits.ts";
import { type IndexOptions, indexBacklog } from "./indexer.ts";
import { findMatches } from "./matches.ts";
import { type EmbedOptions, Meaning } from "./meaning.ts";
import { parseQuery } from "./query.ts";
import { bestMatches, HIT_REACH, rank } from "./rank.ts";

export { formatHits, type Hit } from "./hits.ts";

export const MOST_HITS = 100;
const LONGEST_QUERY = 4000;
/** Passages taken from each of the two rough passes. */
const SEEDS = 120;
const WAIT_MS = 10_000;
const PAUSE_AFTER_FAILURE_MS = 300_000;

/** An engine is one, and so is the command line's workspace. */
export interface SearchOwner {
  store: Store;
  settings: Settings;
  log: Log;
  notifyOnce?(key: string, notice: { level: "warning"; text: string }): void;
}

export interface SearchRequest {
  query: string;
  limit?: number;
  sources?: readonly Kind[];
  visible?: Visible;
  /** How long to wait for the index and for the query's vector, before going on with what there is. */
  waitMs?: number;
}

export interface SearchResult {
  /** "keyword" when no vectors took part. */
  mode: "keyword" | "hybrid";
  hits: Hit[];
  /** Indexing is still under way, so the newest text was not searched. */
  partial: boolean;
}

function within<T>(ms: number, work: Promise<T>): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(undefined), ms);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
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

  /** Throws a Refusal for a bad query or limit. */
  async find(
    projectId: string,
    { query: text, limit = 10, sources, visible, waitMs = WAIT_MS }: SearchRequest,
  ): Promise<SearchResult> {
    if (text.length > LONGEST_QUERY) throw new Refusal(`A query may have up to ${LONGEST_QUERY} characters.`);
    if (!Number.isInteger(limit) || limit < 1 || limit > MOST_HITS)
      throw new Refusal(`The limit must be a whole number from 1 to ${MOST_HITS}.`);
    const { store, settings } = this.#owner;
    const query = parseQuery(text, Date.now());
    const indexed = await within(
      waitMs,
      this.catchUp().then(() => true),
    );
    const index = store.read((db) => readProjectIndex(db, projectId));
    if (!index) return { mode: "keyword", partial: !indexed, hits: [] };

    const kinds = kindsAllowed(settings, sources);
    const matches = findMatches(store.db, index, query);
    const safeText = await redact(text);
    const comparing = query.words.length > 0 && this.#withMeaning((meaning) => meaning.compare(projectId, safeText));
    // With nothing to compare yet, the call only fetches the model or reports what is missing.
    const likeness = comparing ? await within(this.#meaning?.hasVectors(projectId) ? waitMs : 0, comparing) : undefined;
    const outcome = { mode: likeness ? "hybrid" : "keyword", partial: !indexed } as const;
    // The best matches may all be in view already, or undone.
    for (let count = SEEDS + limit; ; count *= 4) {
      const seeds = bestMatches(matches, kinds, count);
      const around = idsAround(store.db, [...seeds, ...(likeness?.nearest(kinds, count) ?? [])], HIT_REACH);
      const ranked = rank(
        around.filter((id) => kinds.has(kindOf(id))),
        matches,
        likeness?.of(around),
      );
      const hits = await readHits(store.db, ranked, { query, words: matches.words, limit, visible });
      if (hits.length > 0 || seeds.length < count || count > SEEDS * 8) return { ...outcome, hits };
    }
  }

  /** Indexes all that has been written so far, in slices that leave the process responsive. */
  catchUp(options: IndexOptions = {}): Promise<void> {
    const { store } = this.#owner;
    const run = this.#indexing.then(async () => {
      await store.settled();
      await indexBacklog(store, { ...options, signal: this.#closing.signal });
    });
    this.#indexing = run.catch(() => {});
    return run;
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
      const reason = await redact(messageOf(error));
      if (!this.#closing.signal.aborted) this.#warn("embedding", `${reason} Until then, search goes by keywords.`);
      return undefined;
    }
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
