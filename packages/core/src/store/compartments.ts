import type { Anchor, Basis, StoredCompartment } from "../conversation/summary.ts";
import { type Database, runNamed } from "./driver.ts";

const COMPARTMENT_COLUMNS = `id, entry_id AS entryId, entry_tag AS entryTag, kind, generation,
  start_tag AS start, end_tag AS "end", title, importance, type, p1, p2, p3, p4, read_from AS readFrom, retractions`;

/** Those of every branch of a tree, oldest first. */
export const readCompartments = (db: Database, rootId: string, afterId = 0): StoredCompartment[] =>
  db.all(`SELECT ${COMPARTMENT_COLUMNS} FROM compartments WHERE root_id = ? AND id > ? ORDER BY id`, rootId, afterId);

/**
 * The compartments that reach `fromTag` and may apply to only some of the sessions that hold their anchor, or once did.
 */
export const readDisputedCompartments = (
  db: Database,
  rootId: string,
  fromTag: number,
): (Anchor & Basis & { id: number })[] =>
  db.all(
    `SELECT id, entry_id AS entryId, entry_tag AS entryTag, read_from AS readFrom, retractions FROM compartments c
     WHERE root_id = ?1 AND entry_tag >= ?2 AND (retractions OR session_id IS NOT NULL
       OR EXISTS (SELECT 1 FROM entries INDEXED BY retracted_entries
         WHERE retraction AND root_id = ?1 AND tag BETWEEN read_from AND entry_tag)
       OR EXISTS (SELECT 1 FROM entry_variants WHERE root_id = ?1 AND tag BETWEEN read_from AND entry_tag))`,
    rootId,
    fromTag,
  );

/** The session that a search hit names. Without one it is the anchor's. */
export function setCompartmentSession(db: Database, id: number, sessionId: string | undefined): void {
  db.run("UPDATE compartments SET session_id = ?1 WHERE id = ?2 AND session_id IS NOT ?1", sessionId, id);
}

export function insertCompartment(
  db: Database,
  rootId: string,
  compartment: Omit<StoredCompartment, "id">,
  now: number,
): void {
  runNamed(
    db,
    `INSERT INTO compartments (root_id, entry_id, entry_tag, kind, generation, start_tag, end_tag, title, importance, type,
       p1, p2, p3, p4, read_from, retractions, created_at)
     VALUES (:rootId, :entryId, :entryTag, :kind, :generation, :start, :end, :title, :importance, :type,
       :p1, :p2, :p3, :p4, :readFrom, :retractions, :now)`,
    { ...compartment, rootId, now },
  );
}

export function deleteCompartment(db: Database, id: number): void {
  db.run("DELETE FROM compartments WHERE id = ?", id);
}
