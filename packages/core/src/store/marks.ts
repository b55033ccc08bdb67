import type { Anchor } from "../conversation/summary.ts";
import { type Database, runNamed } from "./driver.ts";
import { pack, unpack } from "./packing.ts";

/** A plan, drop, annotation or the like, hung on the entry that was newest when a session made it. */
export interface Mark<Value = unknown> extends Anchor {
  kind: string;
  sessionId: string;
  createdAt: number;
  value: Value;
}

export function insertMark(db: Database, rootId: string, mark: Mark): void {
  runNamed(
    db,
    `INSERT INTO marks (root_id, entry_id, entry_tag, session_id, kind, value, created_at)
     VALUES (:rootId, :entryId, :entryTag, :sessionId, :kind, :value, :createdAt)`,
    { ...mark, rootId, value: pack(mark.value) },
  );
}

/** A session's own marks, and those that its tree had when it forked. Oldest first. */
export function readMarks(
  db: Database,
  rootId: string,
  session: { id: string; createdAt: number },
  { kind, fromTag = 0 }: { kind?: string; fromTag?: number } = {},
): Mark[] {
  return db
    .all<Mark<Uint8Array>>(
      `SELECT entry_id AS entryId, entry_tag AS entryTag, session_id AS sessionId, kind, value, created_at AS createdAt
       FROM marks WHERE root_id = ? AND (session_id = ? OR created_at <= ?)
         AND kind = coalesce(?, kind) AND entry_tag >= ? ORDER BY rowid`,
      rootId,
      session.id,
      session.createdAt,
      kind,
      fromTag,
    )
    .map((row) => ({ ...row, value: unpack(row.value) }));
}

export function pruneMarks(db: Database, rootId: string, mark: Mark, keep: number): void {
  db.run(
    `DELETE FROM marks WHERE rowid IN (SELECT rowid FROM marks WHERE root_id = ? AND session_id = ? AND kind = ?
       ORDER BY rowid DESC LIMIT -1 OFFSET ${keep})`,
    rootId,
    mark.sessionId,
    mark.kind,
  );
}

/** The values that a tree had from secrets files by this tag, on any of its branches. */
export const readSecretValues = (db: Database, rootId: string, tag: number): string[] =>
  db
    .all<{ value: Uint8Array }>(
      "SELECT value FROM marks INDEXED BY secret_marks WHERE root_id = ? AND entry_tag <= ? AND kind = 'secrets'",
      rootId,
      tag,
    )
    .flatMap(({ value }) => unpack<string[]>(value));
