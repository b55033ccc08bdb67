import type { Database } from "./driver.ts";
import { MEMORY_COLUMNS, type Memory } from "./memories.ts";

export interface TaskReport {
  task: string;
  calls: number;
  tokens: number;
  /** What it did besides changing memories, which `changesOfRun` lists. */
  remarks: string[];
  /** How many memories were due, and wait for a later dream. */
  unchecked?: number;
  error?: string;
}

export interface DreamRun {
  id: number;
  projectId: string;
  cause: "schedule" | "user";
  startedAt: number;
  /** Null while it runs, or if its process died. */
  endedAt: number | null;
  tasks: TaskReport[];
}

/** Newest first. */
export const listDreamRuns = (db: Database, projectId: string, limit = -1): DreamRun[] =>
  db
    .all<Omit<DreamRun, "tasks"> & { tasks: string }>(
      `SELECT id, project_id AS projectId, cause, started_at AS startedAt, ended_at AS endedAt, tasks
       FROM dream_runs WHERE project_id = ? ORDER BY id DESC LIMIT ?`,
      projectId,
      limit,
    )
    .map((row) => ({ ...row, tasks: JSON.parse(row.tasks) }));

export const insertDreamRun = (db: Database, projectId: string, cause: DreamRun["cause"], now: number): number =>
  db.run("INSERT INTO dream_runs (project_id, cause, started_at, tasks) VALUES (?, ?, ?, '[]')", projectId, cause, now)
    .lastInsertRowid;

export function saveDreamRun(db: Database, { id, endedAt, tasks }: DreamRun): void {
  db.run("UPDATE dream_runs SET ended_at = ?, tasks = ? WHERE id = ?", endedAt, JSON.stringify(tasks), id);
}

export function deleteDreamRun(db: Database, id: number): void {
  db.run("DELETE FROM dream_runs WHERE id = ?", id);
}

export interface Candidate extends Memory {
  /** Changes when it is restated. The dreamer's own rewording does not count, or each dream would give the next work. */
  version: string;
  /** The stamp that the task left on it. */
  checked: string | null;
}

/** Active memories, the most useful first, but for those that the user has put back since `sparedSince`. */
export const listCandidates = (db: Database, projectId: string, task: string, sparedSince: number): Candidate[] =>
  db.all(
    `SELECT ${MEMORY_COLUMNS},
       (SELECT CAST(ifnull(max(id), 0) AS TEXT) FROM memory_changes
        WHERE memory_id = m.id AND actor != 'dreamer' AND action != 'repeat') AS version,
       (SELECT stamp FROM dream_checks WHERE project_id = ?1 AND task = ?2 AND subject = m.id) AS checked
     FROM memories m WHERE project_id = ?1 AND status = 'active' AND id NOT IN (
       SELECT memory_id FROM memory_changes
       WHERE project_id = ?1 AND at >= ?3 AND actor = 'user' AND action IN ('undo', 'restore'))
     ORDER BY usefulness DESC, id`,
    projectId,
    task,
    sparedSince,
  );

export function readCheck(db: Database, projectId: string, task: string, subject: number): string | undefined {
  const sql = "SELECT stamp FROM dream_checks WHERE project_id = ? AND task = ? AND subject = ?";
  return db.get<{ stamp: string }>(sql, projectId, task, subject)?.stamp;
}

export function saveCheck(db: Database, projectId: string, task: string, subject: number, stamp: string): void {
  const sql = "INSERT OR REPLACE INTO dream_checks (project_id, task, subject, stamp) VALUES (?, ?, ?, ?)";
  db.run(sql, projectId, task, subject, stamp);
}
