import { DAY_MS } from "../config/duration.ts";
import type { Database } from "./driver.ts";

const UNUSED_MS = 30 * DAY_MS;

/** One project's vectors from one model. Two hosts that are set differently each fill their own. */
export interface Space {
  id: number;
  model: string;
  dimensions: number;
  /** The newest passage that has a vector. */
  throughId: number | null;
}

export interface NewVector {
  passageId: number;
  signs: Uint8Array;
  vector: Uint8Array;
}

/** The signs of many vectors, laid end to end. */
export interface SignPage {
  ids: number[];
  signs: Uint8Array;
}

export const readSpaces = (db: Database, projectId: string): Space[] =>
  db.all(
    `SELECT id, model, dimensions, (SELECT max(passage_id) FROM vectors WHERE space_id = id) AS throughId
     FROM vector_spaces WHERE project_id = ?`,
    projectId,
  );

/** Takes the place of one whose model had the same name and another size. */
export function createSpace(db: Database, projectId: string, model: string, dimensions: number): void {
  const key = [projectId, model, dimensions];
  db.run("DELETE FROM vector_spaces WHERE project_id = ? AND model = ? AND dimensions != ?", ...key);
  const insert = "INSERT OR IGNORE INTO vector_spaces (project_id, model, dimensions, used_at) VALUES (?, ?, ?, ?)";
  db.run(insert, ...key, Date.now());
}

/** A passage, or the space, may have gone while the model ran. Spaces that no host fills any more go too. */
export function addVectors(db: Database, spaceId: number, vectors: readonly NewVector[]): void {
  if (!db.run("UPDATE vector_spaces SET used_at = ? WHERE id = ?", Date.now(), spaceId).changes) return;
  const insert = `INSERT OR IGNORE INTO vectors (space_id, passage_id, signs, vector)
    SELECT ?, id, ?, ? FROM passages WHERE id = ?`;
  for (const { passageId, signs, vector } of vectors) db.run(insert, spaceId, signs, vector, passageId);
  db.run(
    "DELETE FROM vector_spaces WHERE used_at < ? AND project_id = (SELECT project_id FROM vector_spaces WHERE id = ?)",
    Date.now() - UNUSED_MS,
    spaceId,
  );
}

/** As one row, since a buffer for each vector would cost ten times the reading. */
export function readSigns(db: Database, spaceId: number, afterId: number, limit: number): SignPage | undefined {
  const page = db.get<{ ids: string; signs: Uint8Array | null }>(
    `SELECT json_group_array(passage_id) AS ids, CAST(group_concat(signs, '') AS BLOB) AS signs
     FROM (SELECT passage_id, signs FROM vectors WHERE space_id = ? AND passage_id > ? ORDER BY passage_id LIMIT ?)`,
    spaceId,
    afterId,
    limit,
  );
  return page?.signs ? { ids: JSON.parse(page.ids), signs: page.signs } : undefined;
}

export const readVectors = (
  db: Database,
  spaceId: number,
  ids: readonly number[],
): { id: number; vector: Uint8Array }[] =>
  db.all(
    "SELECT passage_id AS id, vector FROM json_each(?) CROSS JOIN vectors ON space_id = ? AND passage_id = value",
    JSON.stringify(ids),
    spaceId,
  );
