import { type Database, runNamed } from "./driver.ts";
import { isMissing } from "./whereabouts.ts";

/** A smart note waits for its condition, and is then ready, or retired if that could not be decided. */
export type NoteStatus = "open" | "waiting" | "ready" | "retired" | "dismissed";

export interface Note {
  id: number;
  projectId: string;
  /** Null for a note of the whole project, as every smart note is. */
  sessionId: string | null;
  /** The entry that was newest when it was written. */
  entryId: string | null;
  content: string;
  condition: string | null;
  status: NoteStatus;
  /** What the dreamer last found, and how many checks in a row were undecided. */
  finding: string | null;
  undecided: number;
  createdAt: number;
  updatedAt: number;
}

/** None from an undone turn, a deleted message or a missing session. */
const NOTES = `SELECT id, project_id AS projectId, session_id AS sessionId, entry_id AS entryId, content, condition, status,
    finding, undecided, created_at AS createdAt, updated_at AS updatedAt
  FROM notes WHERE project_id = ? AND NOT ${isMissing("notes.session_id")}
    AND NOT EXISTS (SELECT 1 FROM entries WHERE entries.id = entry_id AND (abandoned OR absent))`;

/** All of a project's, oldest first. */
export const listNotes = (db: Database, projectId: string): Note[] => db.all(`${NOTES} ORDER BY id`, projectId);

/** The project's own notes, a session's, and those of the other sessions on its tree. Newest first. */
export function notesAround(
  db: Database,
  { projectId, id, rootId }: { projectId: string; id?: string; rootId?: string },
  statuses: readonly NoteStatus[],
): Note[] {
  const kin = db.all<{ id: string }>("SELECT id FROM sessions WHERE root_id = ?", rootId);
  const owners = new Set([undefined, id, ...kin.map((session) => session.id)]);
  // One exact lookup for each, since with IN the planner reads all of the project's notes.
  const sql = `${NOTES} AND session_id IS ? AND status = ?`;
  return [...owners]
    .flatMap((owner) => statuses.flatMap((status) => db.all<Note>(sql, projectId, owner, status)))
    .sort((a, b) => b.id - a.id);
}

/** The open notes that these sessions wrote, but none on a message that its writer has deleted. Newest first. */
export function openNotesOf(db: Database, projectId: string, sessions: readonly { id: string }[]): Note[] {
  const writers = new Set<string | null>(sessions.map(({ id }) => id));
  const sql = `${NOTES} AND status = 'open' AND NOT EXISTS (SELECT 1 FROM entry_variants v
    WHERE v.entry_id = notes.entry_id AND v.session_id = notes.session_id AND v.absent) ORDER BY id DESC`;
  return db.all<Note>(sql, projectId).filter(({ sessionId }) => writers.has(sessionId));
}

export const hasNote = (db: Database, projectId: string, content: string): boolean =>
  db.get("SELECT 1 FROM notes WHERE project_id = ? AND content = ?", projectId, content) !== undefined;

export type NewNote = Pick<Note, "projectId" | "sessionId" | "entryId" | "content" | "condition" | "status">;

/** Its texts must have been through `cleanText`. */
export const insertNote = (db: Database, note: NewNote, now: number): number =>
  runNamed(
    db,
    `INSERT INTO notes (project_id, session_id, entry_id, content, condition, status, created_at, updated_at)
     VALUES (:projectId, :sessionId, :entryId, :content, :condition, :status, :now, :now)`,
    { ...note, now },
  ).lastInsertRowid;

export function saveNote(db: Database, note: Note, now: number): void {
  runNamed(
    db,
    `UPDATE notes SET session_id = :sessionId, content = :content, condition = :condition, status = :status,
       finding = :finding, undecided = :undecided, updated_at = :now WHERE id = :id`,
    { ...note, now },
  );
}
