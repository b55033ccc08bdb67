import type { Database } from "./driver.ts";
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
  db.run(
    `INSERT OR REPLACE INTO requests (session_id, number, at, tag, model, tokens, unmanaged_tokens, fold, cold)
     VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
    row.sessionId,
    row.number,
    row.at,
    row.tag,
    row.model,
    Math.round(row.tokens),
    Math.round(row.unmanagedTokens),
    row.fold,
    row.cold,
  );
}

export function recordUsage(db: Database, sessionId: string, number: number, usage: Usage): void {
  db.run(
    "UPDATE requests SET input = ?, cache_read = ?, cache_write = ?, output = ? WHERE session_id = ? AND number = ?",
    usage.input,
    usage.cacheRead,
    usage.cacheWrite,
    usage.output,
    sessionId,
    number,
  );
}
