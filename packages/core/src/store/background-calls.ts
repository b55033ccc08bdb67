import type { Usage } from "../conversation/message.ts";
import { type Database, runNamed } from "./driver.ts";
import type { CostUnit, Priced } from "./requests.ts";

export interface BackgroundCallRow extends Usage, Partial<Priced> {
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
  runNamed(
    db,
    `INSERT INTO background_calls (at, project_id, session_id, agent, model, input, cache_read, cache_write, output, ms, outcome, error, cost, price)
     VALUES (:at, :projectId, :sessionId, :agent, :model, :input, :cacheRead, :cacheWrite, :output, :ms, :outcome, :error, :cost, :price)`,
    { ...call, ms: Math.round(call.ms) },
  );
}

/** `until` leaves out calls that were dated by a clock far ahead. */
export const backgroundTokensSince = (db: Database, since: number, until = Number.MAX_SAFE_INTEGER): number =>
  db.get<{ tokens: number }>(
    "SELECT total(input + cache_read + cache_write + output) AS tokens FROM background_calls WHERE at BETWEEN ? AND ?",
    since,
    until,
  )?.tokens ?? 0;

export type BackgroundCall = Omit<BackgroundCallRow, "projectId" | "sessionId">;

/** Oldest first. */
export const callsOfSession = (db: Database, sessionId: string): BackgroundCall[] =>
  db.all(
    `SELECT at, agent, model, input, cache_read AS cacheRead, cache_write AS cacheWrite, output, ms, outcome, error, cost, price
     FROM background_calls WHERE session_id = ? ORDER BY id`,
    sessionId,
  );

export type CallTotals = Record<"calls" | "tokens" | "cost", number>;

export const callTotals = (db: Database, sessionId: string, unit: CostUnit): CallTotals =>
  db.get(
    `SELECT count(*) AS calls, total(input + cache_read + cache_write + output) AS tokens,
       total(cost * iif(?, price, 1)) AS cost FROM background_calls WHERE session_id = ?`,
    Number(unit === "dollars"),
    sessionId,
  ) as CallTotals;

/** Agents whose last call, for this session or for its project as a whole, went wrong. */
export const failingAgents = (db: Database, sessionId: string, projectId: string): { name: string; error: string }[] =>
  db.all(
    `SELECT agent AS name, error FROM background_calls WHERE outcome NOT IN ('ok', 'cancelled') AND id IN (
       SELECT max(id) FROM background_calls
       WHERE session_id = ? OR (session_id IS NULL AND project_id = ? AND agent = 'dreamer') GROUP BY agent)`,
    sessionId,
    projectId,
  );

/** The failed calls of one agent on one model. `outcome` and `error` are those of the last. */
export interface CallFailures extends Pick<BackgroundCallRow, "agent" | "model" | "outcome" | "error"> {
  calls: number;
  /** 1 if a later call of the agent went well. */
  recovered: number;
}

export const failuresSince = (db: Database, since: number): CallFailures[] =>
  db.all(
    `SELECT agent, model, count(*) AS calls, outcome, error, max(id) < (
       SELECT coalesce(max(id), 0) FROM background_calls WHERE at > ?1 AND agent = failed.agent AND outcome = 'ok'
     ) AS recovered
     FROM background_calls failed WHERE at > ?1 AND outcome NOT IN ('ok', 'cancelled') GROUP BY agent, model`,
    since,
  );
