import type { Database } from "./driver.ts";

export interface Commit {
  hash: string;
  time: number;
  /** Its message, author and files, redacted. */
  text: string;
}

export const commitHashes = (db: Database, projectId: string): string[] =>
  db.all<{ hash: string }>("SELECT hash FROM commits WHERE project_id = ?", projectId).map(({ hash }) => hash);

export function insertCommit(db: Database, projectId: string, { hash, time, text }: Commit): void {
  db.run(
    "INSERT OR IGNORE INTO commits (project_id, hash, time, text) VALUES (?, ?, ?, ?)",
    projectId,
    hash,
    time,
    text,
  );
}

export function deleteCommit(db: Database, projectId: string, hash: string): void {
  db.run("DELETE FROM commits WHERE project_id = ? AND hash = ?", projectId, hash);
}
