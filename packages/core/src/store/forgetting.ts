// What `forget` and `import` delete. Some of it reads every entry, which a host must never do.
import type { Database } from "./driver.ts";
import { readProjectIndex, UNPURGED } from "./passages.ts";
import { deleteSession, readSession } from "./sessions.ts";
import { reconcileTree } from "./tree.ts";
import { writeValue } from "./values.ts";

/** A session of which anything is stored. */
export interface HeldSession {
  id: string;
  projectId: string;
  parentId: string | null;
  title: string;
  createdAt: number;
  /** When its newest entry was written, undone ones too. */
  activeAt: number;
  /** The trees in which it owns entries. */
  rootIds: string[];
  /** It has entries but no row, since the process that was storing it was killed. */
  isUnfinished: boolean;
}

/** The most recently active first. */
export function readHeldSessions(db: Database): HeldSession[] {
  type Row = Omit<HeldSession, "rootIds" | "isUnfinished"> & { roots: string; isUnfinished: number };
  const rows = db.all<Row>(
    `WITH owned AS (
       SELECT session_id AS id, project_id, max(time) AS time, json_group_array(DISTINCT root_id) AS roots
       FROM entries GROUP BY session_id)
     SELECT id, ifnull(s.project_id, owned.project_id) AS projectId, parent_id AS parentId, ifnull(title, '') AS title,
       max(ifnull(time, 0), coalesce((SELECT time FROM entries e WHERE e.id = head_id), updated_at, 0)) AS activeAt,
       ifnull(roots, '[]') AS roots, ifnull(created_at, 0) AS createdAt, host IS NULL AS isUnfinished
     FROM (SELECT id FROM sessions UNION SELECT id FROM owned) LEFT JOIN sessions s USING (id) LEFT JOIN owned USING (id)
     ORDER BY activeAt DESC`,
  );
  return rows.map(({ roots, ...row }) => ({
    ...row,
    rootIds: JSON.parse(roots),
    isUnfinished: row.isUnfinished === 1,
  }));
}

const noteDeletion = (db: Database): void => writeValue(db, UNPURGED, Math.floor(Math.random() * 2 ** 48));

/** Also the entries that its row does not lead to, as a killed import leaves them. */
export function deleteSessionWhole(db: Database, { id, rootIds }: HeldSession): void {
  const reachedRootId = readSession(db, id)?.rootId;
  deleteSession(db, id);
  for (const rootId of rootIds) if (rootId !== reachedRootId) reconcileTree(db, rootId);
  noteDeletion(db);
}

/** Deletes the entries that only this session holds, and keeps its row, notes and subagents. */
export function emptySession(db: Database, id: string): void {
  const rootId = readSession(db, id)?.rootId;
  if (!rootId) return;
  db.run("UPDATE sessions SET root_id = NULL, head_id = NULL WHERE id = ?", id);
  db.run("UPDATE entries SET session_id = '' WHERE root_id = ? AND session_id = ?", rootId, id);
  reconcileTree(db, rootId);
}

/** Archived and dismissed ones count too. */
export const readProjectContents = (db: Database, projectId: string): { memories: number; notes: number } =>
  db.get(
    `SELECT (SELECT count(*) FROM memories WHERE project_id = ?1) AS memories,
       (SELECT count(*) FROM notes WHERE project_id = ?1) AS notes`,
    projectId,
  ) as { memories: number; notes: number };

const PROJECT_TABLES = ["memories", "memory_changes", "notes", "commits", "key_files", "dream_runs", "dream_checks"];

/**
 * After its sessions. The rows that say which folders are the project stay, since a running host goes on using its id.
 * So do the counts of background calls, for the daily cap.
 */
export function deleteProjectContents(db: Database, projectId: string): void {
  for (const table of PROJECT_TABLES) db.run(`DELETE FROM ${table} WHERE project_id = ?`, projectId);
  const index = readProjectIndex(db, projectId);
  if (index) db.run("DELETE FROM passages WHERE id BETWEEN ? AND ?", index.firstId, index.lastId);
  db.run("UPDATE background_calls SET error = iif(error IS NULL, NULL, 'forgotten') WHERE project_id = ?", projectId);
  db.run("DELETE FROM facts WHERE instr(name || ' ', ' ' || ? || ' ')", projectId);
  noteDeletion(db);
}
