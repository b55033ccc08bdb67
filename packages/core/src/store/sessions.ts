import { type Database, runNamed } from "./driver.ts";
import { UNSAVED_LEASE } from "./leases.ts";
import { NAMED_PROJECTS } from "./projects.ts";
import { reconcileTree } from "./tree.ts";
import { cutShortName, deleteValue } from "./values.ts";
import { returnIfChanged } from "./whereabouts.ts";

export interface SessionRow {
  /** The host's own id. */
  id: string;
  host: string;
  projectId: string;
  directory: string;
  /** Set on a subagent's session. */
  parentId: string | null;
  title: string;
  rootId: string | null;
  headId: string | null;
  /** As in `SessionInfo`, or `IMPORTED`. Unset where the host has not said. */
  keptIn?: string | null;
  /** The engine's running state, as JSON. */
  state: string;
  createdAt: number;
  updatedAt: number;
}

const SESSION_COLUMNS = `id, host, project_id AS projectId, directory, parent_id AS parentId, title,
  root_id AS rootId, head_id AS headId, kept_in AS keptIn, state, created_at AS createdAt, updated_at AS updatedAt`;

export const readSession = (db: Database, id: string): SessionRow | undefined =>
  db.get(`SELECT ${SESSION_COLUMNS} FROM sessions WHERE id = ?`, id);

/** Of one project or of all, leaving out subagents and sessions that have made no request. */
export const lastActiveSession = (db: Database, projectId?: string): SessionRow | undefined =>
  db.get(
    `SELECT ${SESSION_COLUMNS} FROM sessions
     WHERE project_id = ifnull(?, project_id) AND parent_id IS NULL AND state != '{}' ORDER BY updated_at DESC LIMIT 1`,
    projectId,
  );

export const sessionUpdatedAt = (db: Database, id: string): number | undefined =>
  db.get<{ at: number }>("SELECT updated_at AS at FROM sessions WHERE id = ?", id)?.at;

export const projectOfSession = (db: Database, id: string): string | undefined =>
  db.get<{ id: string }>("SELECT project_id AS id FROM sessions WHERE id = ?", id)?.id;

export function saveSession(db: Database, row: SessionRow): void {
  returnIfChanged(db, row.id, row.headId, row.keptIn ?? null);
  runNamed(
    db,
    `INSERT INTO sessions (id, host, project_id, directory, parent_id, title, root_id, head_id, kept_in, state,
       created_at, updated_at)
     VALUES (:id, :host, :projectId, :directory, :parentId, :title, :rootId, :headId, :keptIn, :state,
       :createdAt, :updatedAt)
     ON CONFLICT (id) DO UPDATE SET directory = excluded.directory, title = excluded.title, root_id = excluded.root_id,
       head_id = excluded.head_id, kept_in = ifnull(excluded.kept_in, kept_in), state = excluded.state,
       updated_at = excluded.updated_at`,
    row,
  );
}

/** Deletes what only it and its subagents held. Background calls stay, unnamed, since they count toward the daily cap. */
export function deleteSession(db: Database, id: string): void {
  const roots = db.all<{ id: string | null }>(
    "SELECT root_id AS id FROM sessions WHERE id = ?1 UNION SELECT root_id FROM entries WHERE session_id = ?1 AND abandoned",
    id,
  );
  db.run("DELETE FROM sessions WHERE id = ?", id);
  db.run("DELETE FROM requests WHERE session_id = ?", id);
  deleteValue(db, cutShortName(id));
  db.run("UPDATE background_calls SET session_id = NULL WHERE session_id = ?", id);
  for (const root of roots) if (root.id) reconcileTree(db, root.id);
  const subagents = db.all<{ id: string }>("SELECT id FROM sessions WHERE parent_id = ?", id);
  for (const subagent of subagents) deleteSession(db, subagent.id);
}

/** What a search hit shows of a session's id. Hosts begin their ids with the time, so the end is what differs. */
export const sessionHandle = (id: string): string => id.slice(-8);

/** How a model is told of a session. Stored plans that quote a deleted session are found by these words too. */
export const sessionLabel = (id: string): string => `session=${sessionHandle(id)}`;

/** By its id or handle. Another project's is never found, nor is a missing one. */
export const findSession = (db: Database, projectId: string, handle: string): SessionRow | undefined =>
  db.get(
    `SELECT ${SESSION_COLUMNS} FROM sessions WHERE project_id = ?1 AND (id = ?2 OR substr(id, -8) = ?2)
       AND missing_since IS NULL ORDER BY id = ?2 DESC`,
    projectId,
    handle,
  );

export interface RecentSession extends Omit<SessionRow, "state"> {
  /** When its newest entry was written. */
  activeAt: number;
  /** Null outside git, and for a session that was imported or that version 0.1.0 wrote. */
  branch: string | null;
  requests: number;
}

/**
 * The sessions of a project that another may be told of, the most recently active first. None is a subagent's, empty,
 * missing, or one that its host was told not to keep.
 */
export const recentSessions = (db: Database, projectId: string): RecentSession[] =>
  db.all(
    `SELECT ${SESSION_COLUMNS.replace(" state,", "")}, (SELECT time FROM entries WHERE entries.id = head_id) AS activeAt,
       state ->> '$.branch' AS branch, ifnull(state ->> '$.requests', 0) AS requests
     FROM sessions WHERE project_id = ? AND parent_id IS NULL AND missing_since IS NULL AND activeAt IS NOT NULL
       AND NOT EXISTS (SELECT 1 FROM leases WHERE name = ? || sessions.id)
     ORDER BY activeAt DESC, updated_at DESC`,
    projectId,
    UNSAVED_LEASE,
  );

/** A folder's sessions in one host, by the key of their newest entry. */
export function sessionsByHead(db: Database, directory: string, host: string): Map<string, string> {
  const rows = db.all<{ key: string; id: string }>(
    "SELECT e.key, s.id FROM sessions s JOIN entries e ON e.id = s.head_id WHERE s.directory = ? AND s.host = ?",
    directory,
    host,
  );
  return new Map(rows.map(({ key, id }) => [key, id]));
}

/** The projects of those sessions in a folder that hold an entry with this key. */
export const projectsHolding = (db: Database, directory: string, key: string): string[] =>
  db
    .all<{ id: string }>(
      "SELECT DISTINCT e.project_id AS id FROM entries e JOIN sessions s ON s.id = e.session_id WHERE e.key = ? AND s.directory = ?",
      key,
      directory,
    )
    .map(({ id }) => id);

export const sessionIdsOf = (db: Database, projectId: string): string[] =>
  db.all<{ id: string }>("SELECT id FROM sessions WHERE project_id = ?", projectId).map(({ id }) => id);

/** When the newest message of any of a project's sessions was written. Null if there is none. */
export const newestEntryTime = (db: Database, projectId: string): number | null =>
  db.get<{ time: number | null }>(
    "SELECT max(time) AS time FROM sessions s JOIN entries e ON e.id = head_id WHERE s.project_id = ?",
    projectId,
  )?.time ?? null;

/** A session as a list shows it. */
export interface SessionLine extends Omit<SessionRow, "directory" | "keptIn" | "state" | "createdAt"> {
  project: string;
  /** Set on a fork: the oldest of the sessions that begin as it does. */
  originId: string | null;
  /** When its newest entry was written, which for an imported session is long before `updatedAt`. */
  activeAt: number;
  entries: number;
  /** These are null until its first request. */
  model: string | null;
  promptTokens: number | null;
  windowTokens: number | null;
}

/** All sessions, the most recently used first, or only the one with this id. */
export function readSessionLines(db: Database, onlyId?: string): SessionLine[] {
  const select = `SELECT s.id, host, title, s.parent_id AS parentId, s.root_id AS rootId, head_id AS headId,
      s.project_id AS projectId, updated_at AS updatedAt, ifnull(e.time, updated_at) AS activeAt,
      nullif((SELECT id FROM sessions WHERE root_id = s.root_id ORDER BY created_at, rowid), s.id) AS originId,
      ifnull(p.name, 'Unnamed project') AS project, ifnull(e.tag, 0) AS entries, r.model,
      input + cache_read + cache_write AS promptTokens, state ->> '$.last.limits.windowTokens' AS windowTokens
    FROM sessions s LEFT JOIN (${NAMED_PROJECTS}) p USING (project_id) LEFT JOIN entries e ON e.id = head_id
    LEFT JOIN requests r ON r.session_id = s.id AND r.number = state ->> '$.requests'`;
  return onlyId === undefined
    ? db.all(`${select} ORDER BY updated_at DESC`)
    : db.all(`${select} WHERE s.id = ?`, onlyId);
}
