// Where each session's host keeps it. One that has gone from there is missing: it is hidden, and nothing of it is deleted.
import type { Database } from "./driver.ts";
import { reconcileTree } from "./tree.ts";

/** The `keptIn` of a session that came from `import`, which no host need have. */
export const IMPORTED = "import";

export interface Whereabouts {
  id: string;
  projectId: string;
  host: string;
  keptIn: string | null;
  missingSince: number | null;
  createdAt: number;
  updatedAt: number;
}

/** SQL that holds if the session with this id is missing, or if its import was killed before its row was written. */
export const isHidden = (sessionId: string): string =>
  `NOT EXISTS (SELECT 1 FROM sessions owner WHERE owner.id = ${sessionId} AND owner.missing_since IS NULL)`;

/** SQL that holds if this is the id of a missing session. Unlike an entry, a note may name a session that we never had. */
export const isMissing = (sessionId: string): string =>
  `EXISTS (SELECT 1 FROM sessions owner WHERE owner.id = ${sessionId} AND owner.missing_since IS NOT NULL)`;

/** Those that can go missing, in one project or in all. A subagent's session goes and returns with its parent. */
export const readWhereabouts = (db: Database, projectId?: string): Whereabouts[] =>
  db.all(
    `SELECT id, project_id AS projectId, host, kept_in AS keptIn, missing_since AS missingSince,
       created_at AS createdAt, updated_at AS updatedAt FROM sessions s
     WHERE project_id = ifnull(?, project_id) AND kept_in IS NOT ?
       AND NOT EXISTS (SELECT 1 FROM sessions parent WHERE parent.id = s.parent_id AND parent.kept_in IS NOT ?2)`,
    projectId,
    IMPORTED,
  );

function setMissing(db: Database, id: string, since: number | null): void {
  const changed = db.get<{ rootId: string | null }>(
    "UPDATE sessions SET missing_since = ?2 WHERE id = ?1 AND missing_since IS NOT ?2 RETURNING root_id AS rootId",
    id,
    since,
  );
  // What it shares with a fork passes to whichever of them is shown.
  if (changed?.rootId) reconcileTree(db, changed.rootId);
  const sql = "SELECT id FROM sessions WHERE parent_id = ? AND kept_in IS NOT ?";
  for (const subagent of db.all<{ id: string }>(sql, id, IMPORTED)) setMissing(db, subagent.id, since);
}

/** Does nothing if the session has gone on since it was read. */
export function saveWhereabouts(db: Database, { id, keptIn, missingSince, updatedAt }: Whereabouts): void {
  const { changes } = db.run("UPDATE sessions SET kept_in = ? WHERE id = ? AND updated_at = ?", keptIn, id, updatedAt);
  if (changes > 0) setMissing(db, id, missingSince);
}

/** Before a session's row is saved: one that has gone on, or is now kept elsewhere, is no longer missing. */
export function returnIfChanged(db: Database, id: string, headId: string | null, keptIn: string | null): void {
  const sql = `SELECT 1 FROM sessions WHERE id = ? AND missing_since IS NOT NULL
    AND (head_id IS NOT ? OR kept_in IS NOT ifnull(?, kept_in))`;
  if (db.get(sql, id, headId, keptIn)) setMissing(db, id, null);
}

export const isMissingNow = (db: Database, id: string): boolean =>
  db.get(`SELECT 1 WHERE ${isMissing("?")}`, id) !== undefined;
