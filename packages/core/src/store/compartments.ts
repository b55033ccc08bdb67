import { type Database, runNamed } from "./driver.ts";

export const COMPARTMENT_TYPES = ["feature", "bug", "refactor", "research", "review", "planning", "other"] as const;

/** Tags, both ends included. */
export interface Range {
  start: number;
  end: number;
}

/** The entry that something hangs on. It applies while that entry is on the path. */
export interface Anchor {
  entryId: string;
  entryTag: number;
}

export interface Summary extends Range {
  title: string;
  importance: number;
  type: (typeof COMPARTMENT_TYPES)[number];
  p1: string;
  p2: string;
  p3: string;
  p4: string;
}

export interface Compartment extends Summary, Anchor {
  id: number;
  /** A flat one is a host's own summary, which has no real tiers. */
  kind: "summary" | "flat";
  /** 0, or the start time of the rebuild that wrote it. */
  generation: number;
}

/**
 * What a compartment was written from: the entries from `readFrom` to its anchor, as one session had them. It applies
 * to a session only while the retractions of those entries add up to the same.
 */
export interface Basis {
  /** One call may write several compartments, and any of them may tell of all that it read. */
  readFrom: number;
  retractions: number;
}

export type StoredCompartment = Compartment & Basis;

const COMPARTMENT_COLUMNS = `id, entry_id AS entryId, entry_tag AS entryTag, kind, generation,
  start_tag AS start, end_tag AS "end", title, importance, type, p1, p2, p3, p4, read_from AS readFrom, retractions`;

/** Those of every branch of a tree, oldest first. */
export const readCompartments = (db: Database, rootId: string, afterId = 0): StoredCompartment[] =>
  db.all(`SELECT ${COMPARTMENT_COLUMNS} FROM compartments WHERE root_id = ? AND id > ? ORDER BY id`, rootId, afterId);

/** Those that reach `fromTag` and may not apply to every session that holds their anchor, or once did not. */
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
