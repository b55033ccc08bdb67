import type { Database } from "./driver.ts";

/** One row for each entry that holds the content, so that a sheet goes with the last session that had it. */
export const ATTACHMENT_TABLES = `
CREATE TABLE attachment_sheets (
  hash TEXT NOT NULL, entry_id TEXT NOT NULL, root_id TEXT NOT NULL, text TEXT NOT NULL, PRIMARY KEY (hash, entry_id)
);
`;

export const readSheet = (db: Database, hash: string): string | undefined =>
  db.get<{ text: string }>("SELECT text FROM attachment_sheets WHERE hash = ?", hash)?.text;

/** Does nothing if the entry has been deleted meanwhile. */
export function saveSheet(db: Database, hash: string, entryId: string, text: string): void {
  db.run(
    "INSERT OR IGNORE INTO attachment_sheets SELECT ?, id, root_id, ? FROM entries WHERE id = ?",
    hash,
    text,
    entryId,
  );
}
