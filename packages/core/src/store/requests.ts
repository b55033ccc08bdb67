import { type Database, runNamed } from "./driver.ts";
import type { Usage } from "./message.ts";

/** One request to the session's model. Usage is null until the provider has reported it. */
export interface RequestRow {
  sessionId: string;
  number: number;
  at: number;
  tag: number;
  model: string;
  /** Our estimate of the prompt. */
  tokens: number;
  /** The same with what we left out, less what we added. That difference is not scaled by the meter, which drifts. */
  unmanagedTokens: number;
  /** Why we folded, and why we took the cache for cold. */
  fold: string | null;
  cold: string | null;
}

export function insertRequest(db: Database, row: RequestRow): void {
  runNamed(
    db,
    `INSERT OR REPLACE INTO requests (session_id, number, at, tag, model, tokens, unmanaged_tokens, fold, cold)
     VALUES (:sessionId, :number, :at, :tag, :model, :tokens, :unmanagedTokens, :fold, :cold)`,
    { ...row, tokens: Math.round(row.tokens), unmanagedTokens: Math.round(row.unmanagedTokens) },
  );
}

export function recordUsage(db: Database, sessionId: string, number: number, usage: Usage): void {
  runNamed(
    db,
    `UPDATE requests SET input = :input, cache_read = :cacheRead, cache_write = :cacheWrite, output = :output
     WHERE session_id = :sessionId AND number = :number`,
    { ...usage, sessionId, number },
  );
}

export type StoredRequest = Omit<RequestRow, "sessionId"> & { [Key in keyof Usage]: number | null };

export const readRequests = (db: Database, sessionId: string): StoredRequest[] =>
  db.all(
    `SELECT number, at, tag, model, tokens, unmanaged_tokens AS unmanagedTokens, fold, cold, input,
       cache_read AS cacheRead, cache_write AS cacheWrite, output FROM requests WHERE session_id = ? ORDER BY number`,
    sessionId,
  );
