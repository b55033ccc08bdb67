import type { Database } from "./driver.ts";
import { isMissing } from "./whereabouts.ts";

/** One sighting of a habit of the user's. Enough of them put it in the profile. */
export interface Observation {
  id: number;
  entryId: string;
  projectId: string;
  content: string;
}

export function insertObservation(db: Database, entryId: string, content: string): void {
  db.run("INSERT INTO observations (entry_id, content) VALUES (?, ?) ON CONFLICT DO NOTHING", entryId, content);
}

/** The newest that are not in the profile yet, and not from an undone turn, a deleted message or a missing session. */
export const listObservations = (db: Database, limit = 200): Observation[] =>
  db.all(
    `SELECT o.id, entry_id AS entryId, project_id AS projectId, content FROM observations o JOIN entries e ON e.id = entry_id
     WHERE NOT used AND NOT abandoned AND NOT absent
       AND NOT ${isMissing("e.session_id")} ORDER BY o.id DESC LIMIT ?`,
    limit,
  );

export function useObservation(db: Database, id: number): void {
  db.run("UPDATE observations SET used = 1 WHERE id = ?", id);
}
