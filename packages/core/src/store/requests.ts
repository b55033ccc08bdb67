import type { Usage } from "../conversation/message.ts";
import { type Database, runNamed } from "./driver.ts";

/** One request to the session's model. */
export interface SentRequest {
  sessionId: string;
  number: number;
  at: number;
  tag: number;
  model: string;
  /** Our estimate of the prompt. */
  tokens: number;
  /**
   * Our estimate of the prompt without us: plus what we left out, less what we added. That difference is not scaled.
   */
  unmanagedTokens: number;
  /** Why we folded, and why we took the cache for cold. */
  fold: string | null;
  cold: string | null;
}

export interface Priced {
  /** In plain input tokens. */
  cost: number;
  /** Dollars for one of those, or 0 for a model without prices. */
  price: number;
}

export interface RequestRow extends SentRequest, Usage, Priced {
  /** 0 until the provider reports its usage. Until then the usage is what a working cache would give. */
  reported: number;
  /** 1 once this model has reported any caching. */
  caches: number;
  /** Why it missed the cache, if it did. */
  miss: string | null;
  /** The prompt and the cost of a host alone. */
  bareTokens: number;
  bareCost: number;
}

export function saveRequest(db: Database, row: RequestRow): void {
  runNamed(
    db,
    `INSERT OR REPLACE INTO requests (session_id, number, at, tag, model, tokens, unmanaged_tokens, fold, cold,
       input, cache_read, cache_write, output, reported, caches, miss, cost, price, bare_tokens, bare_cost)
     VALUES (:sessionId, :number, :at, :tag, :model, :tokens, :unmanagedTokens, :fold, :cold,
       :input, :cacheRead, :cacheWrite, :output, :reported, :caches, :miss, round(:cost), :price, round(:bareTokens), round(:bareCost))`,
    row,
  );
}

/** No provider bills for a request that it has refused. */
export function waiveRequest(db: Database, sessionId: string, number: number): void {
  const sql = "UPDATE requests SET cost = 0, bare_cost = 0 WHERE session_id = ? AND number = ? AND NOT reported";
  db.run(sql, sessionId, number);
}

/** Both numbers are included. */
export const readRequests = (db: Database, sessionId: string, first = 1, last = Infinity): RequestRow[] =>
  db.all(
    `SELECT session_id AS sessionId, number, at, tag, model, tokens, unmanaged_tokens AS unmanagedTokens, fold, cold,
       input, cache_read AS cacheRead, cache_write AS cacheWrite, output, reported, caches, miss, cost, price,
       bare_tokens AS bareTokens, bare_cost AS bareCost
     FROM requests WHERE session_id = ? AND number BETWEEN ? AND ? ORDER BY number`,
    sessionId,
    first,
    last,
  );

export type CostUnit = "dollars" | "tokens";

export interface RequestTotals {
  requests: number;
  folds: number;
  /** The sum of the prompts' sizes. */
  totalTokens: number;
  /** The share of reported prompt tokens that came from the cache. */
  hitShare: number;
  ours: number;
  bare: number;
}

export const requestTotals = (db: Database, sessionId: string, unit: CostUnit): RequestTotals =>
  db.get(
    `SELECT count(*) AS requests, count(fold) FILTER (WHERE number > 1) AS folds,
       total(input + cache_read + cache_write) AS totalTokens,
       ifnull(total(reported * cache_read) / total(reported * (input + cache_read + cache_write)), 0) AS hitShare,
       total(cost * iif(?2, price, 1)) AS ours, total(bare_cost * iif(?2, price, 1)) AS bare
     FROM requests WHERE session_id = ?1`,
    sessionId,
    Number(unit === "dollars"),
  ) as RequestTotals;

export const lastMissOf = (db: Database, sessionId: string): { number: number; miss: string } | undefined =>
  db.get("SELECT number, miss FROM requests WHERE session_id = ? AND miss IS NOT NULL ORDER BY number DESC", sessionId);

/** A run of requests, as one point of a chart. */
export interface Period {
  /** Of its last request. */
  number: number;
  /** When its first was made. */
  at: number;
  folds: number;
  /** The largest prompts, so that no peak is hidden. */
  promptTokens: number;
  bareTokens: number;
  /** Since the session began. */
  cost: number;
  bareCost: number;
}

export const readPeriods = (db: Database, sessionId: string, requestsEach: number, unit: CostUnit): Period[] =>
  db.all(
    `SELECT max(number) AS number, min(at) AS at, count(fold) FILTER (WHERE number > 1) AS folds,
       max(input + cache_read + cache_write) AS promptTokens, max(bare_tokens) AS bareTokens,
       sum(total(cost * iif(?3, price, 1))) OVER so_far AS cost, sum(total(bare_cost * iif(?3, price, 1))) OVER so_far AS bareCost
     FROM requests WHERE session_id = ?1 GROUP BY (number - 1) / CAST(?2 AS INTEGER)
     WINDOW so_far AS (ORDER BY max(number)) ORDER BY 1`,
    sessionId,
    requestsEach,
    Number(unit === "dollars"),
  );
