import type { Database } from "./driver.ts";
import type { Usage } from "./message.ts";

export interface BackgroundCallRow extends Usage {
  at: number;
  projectId: string;
  sessionId: string | null;
  agent: string;
  model: string;
  ms: number;
  outcome: "ok" | "unusable" | "cut-off" | "failed" | "timeout" | "cancelled";
  error: string | null;
}

export function insertBackgroundCall(db: Database, call: BackgroundCallRow): void {
  db.run(
    `INSERT INTO background_calls (at, project_id, session_id, agent, model, input, cache_read, cache_write, output,
       ms, outcome, error) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
    call.at,
    call.projectId,
    call.sessionId,
    call.agent,
    call.model,
    call.input,
    call.cacheRead,
    call.cacheWrite,
    call.output,
    Math.round(call.ms),
    call.outcome,
    call.error,
  );
}

export const backgroundTokensSince = (db: Database, since: number): number =>
  db.get<{ tokens: number }>(
    "SELECT total(input + cache_read + cache_write + output) AS tokens FROM background_calls WHERE at >= ?",
    since,
  )?.tokens ?? 0;
