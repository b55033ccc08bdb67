import type { Database } from "./driver.ts";

const UNUSED_MS = 30 * 86_400_000;

/** One project's vectors from one model. Two hosts that are set differently each fill their own. */
export interface Space {
  id: number;
  model: string;
  dimensions: number;
  /** The last passage that has been dealt with. */
  throughId: number;
}

export const readSpaces = (db: Database, projectId: string): Space[] =>
  db.all("SELECT id, model, dimensions, through_id AS throughId FROM vector_spaces WHERE project_id = ?", projectId);

/** Takes the place of one whose model had the same name and another size. */
export function createSpace(db: Database, projectId: string, model: string, dimensions: number): void {
  db.run(
    "DELETE FROM vector_spaces WHERE project_id = ? AND model = ? AND dimensions != ?",
    projectId,
    model,
    dimensions,
  );
  db.run(
    `INSERT INTO vector_spaces (project_id, model, dimensions, through_id, used_at) VALUES (?, ?, ?, 0, ?)
     ON CONFLICT DO NOTHING`,
    ...[projectId, model, dimensions, Date.now()],
  );
}

export interface NewVector {
  passageId: number;
  signs: Uint8Array;
  vector: Uint8Array;
}

/** A passage, or the space, may have gone while the model ran. Spaces that no host fills any more go too. */
export function addVectors(db: Database, spaceId: number, vectors: readonly NewVector[], throughId: number): void {
  const now = Date.now();
  if (!db.run("UPDATE vector_spaces SET through_id = ?, used_at = ? WHERE id = ?", throughId, now, spaceId).changes)
    return;
  for (const { passageId, signs, vector } of vectors)
    db.run(
      "INSERT OR IGNORE INTO vectors SELECT ?, id, ?, ? FROM passages WHERE id = ?",
      spaceId,
      signs,
      vector,
      passageId,
    );
  db.run(
    "DELETE FROM vector_spaces WHERE used_at < ? AND project_id = (SELECT project_id FROM vector_spaces WHERE id = ?)",
    now - UNUSED_MS,
    spaceId,
  );
}

export const readSigns = (
  db: Database,
  spaceId: number,
  afterId: number,
  limit: number,
): { id: number; signs: Uint8Array }[] =>
  db.all(
    "SELECT passage_id AS id, signs FROM vectors WHERE space_id = ? AND passage_id > ? ORDER BY passage_id LIMIT ?",
    ...[spaceId, afterId, limit],
  );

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
