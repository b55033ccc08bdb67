// The search index. It holds no text, and all of it but the commits can be rebuilt from the other tables.
import type { Database } from "./driver.ts";

/** The tables that documents are read from, in the order that they are indexed. Passages and triggers name one by its place. */
export const ORIGINS = [
  "memory_changes",
  "note_versions",
  "compartments",
  "commits",
  "entries",
  "entry_variants",
] as const;
export type Origin = (typeof ORIGINS)[number];
/**
 * The name of a value that is set, anew at each deletion, while the index may still hold words of a deleted session.
 */
export const UNPURGED = "unpurged deletion";

export const KINDS = ["memory", "note", "compartment", "message", "tool", "commit"] as const;
export type Kind = (typeof KINDS)[number];

/**
 * What a passage is. "output" is commands and what they printed, and "code" is the text of files. An id has room for
 * these eight and no more.
 */
export const GENRES = ["memory", "note", "compartment", "commit", "user", "agent", "output", "code"] as const;
export type Genre = (typeof GENRES)[number];

export const isTalk = (genre: Genre): genre is "user" | "agent" => genre === "user" || genre === "agent";
export const isTool = (genre: Genre): genre is "output" | "code" => genre === "output" || genre === "code";

/** The source that a search names to get a genre. */
export function kindOf(genre: Genre): Kind {
  if (isTalk(genre)) return "message";
  return isTool(genre) ? "tool" : genre;
}

/*
 * A passage's id is made of its project, serial number, genre and size, in that order. So a project is a range of
 * ids, and a term's list of ids is all that ranking needs: it reads no row for the thousands that it passes over.
 */
const SIZES = 16;
/** One for each genre and size. */
export const CLASSES = GENRES.length * SIZES;
const PER_SERIAL = CLASSES;
const PER_PROJECT = 2 ** 36;
const SIZE_STEP = 1.5;
/** Left between threads, so that passages with close serial numbers are neighbours in one conversation. */
export const THREAD_GAP = 8;

// Masks, since the remainder of so large a number is slow, and these run for every id in a list.
export const serialOf = (id: number): number => (id / PER_SERIAL) & (PER_PROJECT / PER_SERIAL - 1);
export const genreOf = (id: number): Genre => GENRES[Math.floor(classOf(id) / SIZES)] as Genre;
/** The same for all passages of one genre and size. */
export const classOf = (id: number): number => id & (PER_SERIAL - 1);
/** Roughly how many different terms it has. */
export const sizeOf = (id: number): number => SIZE_STEP ** ((classOf(id) % SIZES) + 1);

export interface ProjectIndex {
  firstId: number;
  lastId: number;
  lastSerial: number;
  lastThread: string | null;
  passages: number;
}

/** A stretch of a document's redacted text. */
interface Passage {
  /** The document's number in its table. */
  ref: number;
  start: number;
  stop: number;
  /** 1 if redaction changed the document. */
  redacted: number;
}

export interface NewPassage extends Passage {
  genre: Genre;
  terms: string;
  size: number;
}

/** All of it, or about so many of its newest passages. */
export const readProjectIndex = (db: Database, projectId: string, newest = PER_PROJECT): ProjectIndex | undefined =>
  db.get(
    `SELECT (number << 36) + max(0, last_serial - ?2) * ${PER_SERIAL} AS firstId, ((number + 1) << 36) - 1 AS lastId,
       last_serial AS lastSerial, last_thread AS lastThread, min(passages, ?2) AS passages
     FROM search_projects WHERE project_id = ?1`,
    projectId,
    newest,
  );

export function appendPassages(
  db: Database,
  projectId: string,
  origin: Origin,
  thread: string,
  passages: readonly NewPassage[],
): void {
  db.run("INSERT INTO search_projects (project_id) VALUES (?) ON CONFLICT DO NOTHING", projectId);
  const { firstId, lastSerial, lastThread } = readProjectIndex(db, projectId) as ProjectIndex;
  let serial = lastSerial + (thread === lastThread ? 0 : THREAD_GAP);
  for (const { ref, start, stop, redacted, genre, terms, size } of passages) {
    const sizeClass = Math.max(0, Math.min(SIZES, Math.round(Math.log(size) / Math.log(SIZE_STEP))) - 1);
    const id = firstId + ++serial * PER_SERIAL + GENRES.indexOf(genre) * SIZES + sizeClass;
    db.run(
      "INSERT INTO passages (id, origin, ref, start, stop, redacted) VALUES (?, ?, ?, ?, ?, ?)",
      id,
      ORIGINS.indexOf(origin),
      ref,
      start,
      stop,
      redacted,
    );
    db.run("INSERT INTO passage_terms (rowid, terms) VALUES (CAST(? AS INTEGER), ?)", id, terms);
  }
  db.run(
    "UPDATE search_projects SET last_serial = ?, last_thread = ?, passages = passages + ? WHERE project_id = ?",
    serial,
    thread,
    passages.length,
    projectId,
  );
}

/**
 * Empties the index: all its terms at once, and so many passages with their vectors. False once none is left.
 * Serial numbers go on from where they were, since other processes remember the ids that they have seen.
 */
export function deletePassages(db: Database, limit: number): boolean {
  const isUnused = !db.get("SELECT 1 FROM search_projects") && !db.get("SELECT 1 FROM passages");
  if (isUnused) return false;
  db.exec("INSERT INTO passage_terms (passage_terms) VALUES ('delete-all')");
  db.run("DELETE FROM passages WHERE id IN (SELECT id FROM passages LIMIT ?)", limit);
  if (db.get("SELECT 1 FROM passages")) return true;
  db.exec("DELETE FROM vector_spaces; UPDATE search_projects SET passages = 0");
  return false;
}

/** Writes about so many pages. False if there was nothing to merge. */
export function mergeIndex(db: Database, pages: number): boolean {
  const changes = (): number => db.get<{ rows: number }>("SELECT total_changes() AS rows")?.rows ?? 0;
  const before = changes();
  db.run("INSERT INTO passage_terms (passage_terms, rank) VALUES ('merge', CAST(? AS INTEGER))", pages);
  return changes() - before > 1;
}

/** SQLite hands a long list over as JSON several times faster than as rows. */
export function idsOf(db: Database, select: string, ...params: (string | number)[]): number[] {
  return JSON.parse(
    db.get<{ ids: string }>(`SELECT json_group_array(id) AS ids FROM (${select})`, ...params)?.ids ?? "[]",
  );
}

/** Newest first. FTS5 ignores a bound that is not an integer, and Node binds every number as a real. */
export const matchingIds = (
  db: Database,
  expression: string,
  firstId: number,
  lastId: number,
  limit: number,
): number[] =>
  idsOf(
    db,
    `SELECT rowid AS id FROM passage_terms WHERE passage_terms MATCH ?
       AND rowid BETWEEN CAST(? AS INTEGER) AND CAST(? AS INTEGER) ORDER BY rowid DESC LIMIT ${limit}`,
    expression,
    firstId,
    lastId,
  );

/** The passages that are at most `reach` places from one of `ids`. */
export const idsAround = (db: Database, ids: readonly number[], reach: number): number[] =>
  idsOf(
    db,
    "SELECT DISTINCT p.id FROM json_each(?) CROSS JOIN passages p ON p.id BETWEEN value - ?2 AND value + ?2 + ?3",
    JSON.stringify(ids.map((id) => id - classOf(id))),
    reach * PER_SERIAL,
    PER_SERIAL - 1,
  );

/** The passages of the next so many entries on the path of the session that an entry belongs to, in order. */
export const idsAfterEntry = (db: Database, entryId: string, entries: number): number[] =>
  idsOf(
    db,
    `SELECT p.id FROM entries e
     CROSS JOIN entries later ON later.root_id = e.root_id AND later.tag BETWEEN e.tag + 1 AND e.tag + ?2
     CROSS JOIN passages p ON p.origin = ${ORIGINS.indexOf("entries")} AND p.ref = later.seq
     WHERE e.id = ?1 AND later.session_id = e.session_id AND NOT later.abandoned ORDER BY later.tag, p.id`,
    entryId,
    entries,
  );

export function readPassage(db: Database, id: number): (Passage & { origin: Origin }) | undefined {
  const row = db.get<Passage & { origin: number }>("SELECT * FROM passages WHERE id = ?", id);
  return row && Object.assign(row, { origin: ORIGINS[row.origin] as Origin });
}

/** The next passages that deserve a vector. Code and logs are found by their words, so only a log's opening does. */
export const passagesToEmbed = (db: Database, afterId: number, lastId: number, limit: number): number[] =>
  idsOf(
    db,
    `SELECT id FROM (SELECT id, start, id % ${PER_SERIAL} / ${SIZES} AS genre FROM passages WHERE id > ? AND id <= ?)
     WHERE genre != ${GENRES.indexOf("code")} AND (genre != ${GENRES.indexOf("output")} OR start = 0) ORDER BY id LIMIT ?`,
    afterId,
    lastId,
    limit,
  );
