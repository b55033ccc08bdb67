import type { Database } from "./driver.ts";

export const readSheet = (db: Database, hash: string): string | undefined =>
  db.get<{ text: string }>("SELECT text FROM attachment_sheets WHERE hash = ?", hash)?.text;

/**
 * Saves an attachment's description once for each entry that holds it, so that it is deleted with the last of them.
 * Does nothing if the entry has been deleted meanwhile.
 */
export function saveSheet(db: Database, hash: string, entryId: string, text: string): void {
  db.run(
    `INSERT OR IGNORE INTO attachment_sheets (hash, entry_id, root_id, text)
     SELECT ?, id, root_id, ? FROM entries WHERE id = ?`,
    hash,
    text,
    entryId,
  );
}
