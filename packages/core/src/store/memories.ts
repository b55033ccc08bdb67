// Triggers keep a memory's row equal to its newest change. When a turn is undone or redone, they log again the newest
// change that still holds, in the same transaction, so every process learns of it as of any other change.
import { type Database, runNamed } from "./driver.ts";

export const CATEGORIES = ["PROJECT_RULES", "ARCHITECTURE", "CONSTRAINTS", "CONFIG_VALUES", "NAMING"] as const;
/** The profile is the memory of a project with this id, all of it in the category HABITS. */
export const PROFILE = "";
export type Category = (typeof CATEGORIES)[number] | "HABITS";

/** Only an active memory is shown or found. A withdrawn one came from a turn, or a change, that was undone. */
export const STATUSES = ["active", "archived", "merged", "deleted", "withdrawn"] as const;
export type Status = (typeof STATUSES)[number];
/** "history" is an undo or redo in a session. */
export type Actor = "user" | "agent" | "historian" | "dreamer" | "import" | "history";

export interface MemoryState {
  content: string;
  /** A model's wording of a rule whose content is the user's own sentence. It never binds. */
  gloss: string | null;
  category: Category;
  status: Status;
  /** How often it has been said. */
  strength: number;
  /** 1 for a rule that could not be traced to the user. It is labelled wherever it is shown. */
  unconfirmed: number;
  /** The entry that it came from, which may since have gone with its session. */
  entryId: string | null;
  /** This state holds while that entry is not abandoned. */
  anchorId: string | null;
}

export interface Memory extends MemoryState {
  id: number;
  projectId: string;
  /** Who first wrote it. */
  source: Actor;
  /** Who first wrote its present content, and when it was last stated. Tidying and undoing state nothing. */
  statedBy: Actor;
  statedAt: number;
  createdAt: number;
  updatedAt: number;
}

/** A memory as one change left it. */
export interface Change extends MemoryState {
  id: number;
  projectId: string;
  memoryId: number;
  /** Shared by the changes of one operation, which are undone together. */
  batch: number;
  action: "write" | "repeat" | "update" | "merge" | "archive" | "delete" | "restore" | "undo" | "withdraw" | "return";
  actor: Actor;
  /** The dreamer's run and task. */
  runId: number | null;
  task: string | null;
  reason: string | null;
  at: number;
}

const STATE = "content, gloss, category, status, strength, unconfirmed, entry_id, anchor_id";

/**
 * SQL for whether a change no longer holds: its turn was undone, or its message deleted. A repeat or a merge outlasts a
 * deleted message, since it rests on another too.
 */
const IS_WITHDRAWN = `actor != 'history' AND anchor_id IS NOT NULL AND EXISTS (SELECT 1 FROM entries e
  WHERE e.id = anchor_id AND abandoned OR e.id = entry_id AND absent AND action NOT IN ('repeat', 'merge'))`;

const STATE_COLUMNS =
  "content, gloss, category, status, strength, unconfirmed, entry_id AS entryId, anchor_id AS anchorId";
const STATED_BY = `SELECT actor FROM memory_changes c
  WHERE memory_id = m.id AND c.content = m.content ORDER BY c.id`;
const STATED_AT = `SELECT max(at) FROM memory_changes WHERE memory_id = m.id AND NOT withdrawn
  AND actor != 'dreamer' AND action IN ('write', 'repeat', 'update', 'merge', 'restore')`;
/** For a query on `memories m`. */
export const MEMORY_COLUMNS = `id, project_id AS projectId, source, ${STATE_COLUMNS}, created_at AS createdAt,
  updated_at AS updatedAt, ifnull((${STATED_BY}), source) AS statedBy, ifnull((${STATED_AT}), created_at) AS statedAt`;
const MEMORIES = `SELECT ${MEMORY_COLUMNS} FROM memories m`;
const CHANGES = `SELECT id, project_id AS projectId, memory_id AS memoryId, batch, action, actor, run_id AS runId, task,
  reason, at, ${STATE_COLUMNS} FROM memory_changes`;

/** Another project's is never found. */
export const readMemory = (db: Database, projectId: string, id: number): Memory | undefined =>
  db.get(`${MEMORIES} WHERE id = ? AND project_id = ?`, id, projectId);

/** The most useful first. Without a status, the active ones. */
export function listMemories(
  db: Database,
  projectId: string,
  filter: { status?: Status; category?: Category; limit?: number; offset?: number } = {},
): Memory[] {
  const { status = "active", category, limit = -1, offset = 0 } = filter;
  return db.all(
    `${MEMORIES} WHERE project_id = ?1 AND status = ?2 AND (?3 IS NULL OR category = ?3)
     ORDER BY usefulness DESC, id LIMIT ?4 OFFSET ?5`,
    projectId,
    status,
    category,
    limit,
    offset,
  );
}

export function countMemories(db: Database, projectId: string, category?: Category): number {
  const sql = `SELECT count(*) AS count FROM memories
    WHERE project_id = ?1 AND status = 'active' AND (?2 IS NULL OR category = ?2)`;
  return db.get<{ count: number }>(sql, projectId, category)?.count ?? 0;
}

/** The memory that has, or once had, this wording. An active one comes first. */
export const findByFingerprint = (db: Database, projectId: string, fingerprint: string): Memory[] =>
  db.all(
    `${MEMORIES} WHERE id IN (SELECT memory_id FROM memory_changes WHERE project_id = ? AND fingerprint = ?)
     ORDER BY status = 'active' DESC, id`,
    projectId,
    fingerprint,
  );

/** The id of the newest change to a project's memory or to the profile. */
export function logPosition(db: Database, projectId: string): number {
  const sql = "SELECT max(id) AS id FROM memory_changes WHERE project_id = ?";
  return Math.max(...[projectId, PROFILE].map((owner) => db.get<{ id: number | null }>(sql, owner)?.id ?? 0));
}

/** In the order given. */
export const readMemories = (db: Database, ids: readonly number[]): Memory[] =>
  db.all(`${MEMORIES} JOIN (SELECT key, value FROM json_each(?)) ON id = value ORDER BY key`, JSON.stringify(ids));

/** The ids of the active memories that have changed since a position in the log, the most useful first. */
export function activeChangedSince(db: Database, projectId: string, position: number): number[] {
  const sql = `SELECT id FROM memories WHERE status = 'active'
    AND id IN (SELECT memory_id FROM memory_changes WHERE project_id = ? AND id > ?) ORDER BY usefulness DESC, id`;
  return db.all<{ id: number }>(sql, projectId, position).map(({ id }) => id);
}

/** Newest first. */
export const changesOfProject = (db: Database, projectId: string, limit = -1): Change[] =>
  db.all(`${CHANGES} WHERE project_id = ? ORDER BY id DESC LIMIT ?`, projectId, limit);

/** Oldest first, as are the next two. */
export const changesOfMemory = (db: Database, memoryId: number): Change[] =>
  db.all(`${CHANGES} WHERE memory_id = ? ORDER BY id`, memoryId);

export const changesOfBatch = (db: Database, projectId: string, batch: number): Change[] =>
  db.all(`${CHANGES} WHERE project_id = ?1 AND id >= ?2 AND batch = ?2 ORDER BY id`, projectId, batch);

export const changesOfRun = (db: Database, runId: number): Change[] =>
  db.all(`${CHANGES} WHERE run_id = ? ORDER BY id`, runId);

/** The changes to a project's memory and to the profile between two positions in the log, oldest first. */
export const changesBetween = (db: Database, projectId: string, after: number, through: number): Change[] =>
  db.all(
    `${CHANGES} WHERE id > ? AND id <= ? AND +project_id IN (?, ?) ORDER BY id`,
    after,
    through,
    projectId,
    PROFILE,
  );

export const changeBefore = (db: Database, { memoryId, id }: Pick<Change, "memoryId" | "id">): Change | undefined =>
  db.get(`${CHANGES} WHERE memory_id = ? AND id < ? ORDER BY id DESC`, memoryId, id);

/** Notes that the newest change in the log has taken these back. */
export function markUndone(db: Database, changes: readonly Change[]): void {
  const sql = "UPDATE memory_changes SET undone_by = (SELECT max(id) FROM memory_changes) WHERE id = ?";
  for (const { id } of changes) db.run(sql, id);
}

/** An undo may have been undone in its turn, and so on. */
export function isUndone(db: Database, { id }: Pick<Change, "id">): boolean {
  const undo = db.get<{ id: number }>("SELECT undone_by AS id FROM memory_changes WHERE id = ? AND undone_by", id);
  return undo !== undefined && !isUndone(db, undo);
}

/** The newest operations on a project's memory, newest first. */
export const recentBatches = (db: Database, projectId: string, limit: number): number[] =>
  db
    .all<{ batch: number }>(
      "SELECT DISTINCT batch FROM memory_changes WHERE project_id = ? ORDER BY id DESC LIMIT ?",
      projectId,
      limit,
    )
    .map(({ batch }) => batch);

/** The newest change that was not the dreamer's own. */
export const lastEditId = (db: Database, projectId: string): number | undefined =>
  db.get<{ id: number }>(
    "SELECT id FROM memory_changes WHERE project_id = ? AND actor != 'dreamer' ORDER BY id DESC",
    projectId,
  )?.id;

export const nextBatch = (db: Database): number =>
  db.get<{ id: number }>("SELECT ifnull(max(id), 0) + 1 AS id FROM memory_changes")?.id ?? 1;

/** Where to find the entry that a memory came from, unless its session is deleted. */
export const sourceOf = (db: Database, { entryId }: MemoryState): { sessionId: string; tag: number } | undefined =>
  db.get("SELECT session_id AS sessionId, tag FROM entries WHERE id = ?", entryId);

/** Withdraws for good what the historian found in an entry that has been reworded. It reads the new wording next. */
export function withdrawFactsFrom(db: Database, entryId: string): void {
  db.run(
    `UPDATE memory_changes SET withdrawn = 1, entry_id = NULL, anchor_id = NULL
     WHERE entry_id = ? AND actor = 'historian' AND action NOT IN ('repeat', 'merge')`,
    entryId,
  );
}

/** A blank row, for its first change to fill. */
export const insertMemory = (db: Database, projectId: string, source: Actor, at: number): number =>
  db.run(
    `INSERT INTO memories (project_id, source, content, category, status, strength, created_at, updated_at)
     VALUES (?1, ?2, '', '', 'withdrawn', 0, ?3, ?3)`,
    projectId,
    source,
    at,
  ).lastInsertRowid;

export function insertChange(db: Database, change: Omit<Change, "id">, fingerprint: string): void {
  const { lastInsertRowid } = runNamed(
    db,
    `INSERT INTO memory_changes (project_id, memory_id, batch, action, actor, run_id, task, reason, at, ${STATE}, fingerprint)
     VALUES (:projectId, :memoryId, :batch, :action, :actor, :runId, :task, :reason, :at,
       :content, :gloss, :category, :status, :strength, :unconfirmed, :entryId, :anchorId, :fingerprint)`,
    { ...change, fingerprint },
  );
  // The turn may have been undone while a model was reading it.
  db.run(`UPDATE memory_changes SET withdrawn = 1 WHERE id = ? AND ${IS_WITHDRAWN}`, lastInsertRowid);
}
