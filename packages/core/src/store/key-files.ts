import type { Database } from "./driver.ts";

export interface KeyFile {
  /** From the project's top folder, with forward slashes. */
  path: string;
  reads: number;
  /** 1 once the dreamer has chosen it. */
  pinned: number;
}

export const KEY_FILE_TABLES = `
CREATE TABLE key_files (
  project_id TEXT NOT NULL, path TEXT NOT NULL, reads INTEGER NOT NULL, pinned INTEGER NOT NULL DEFAULT 0,
  PRIMARY KEY (project_id, path)
) WITHOUT ROWID;
`;

export function countRead(db: Database, projectId: string, path: string): void {
  db.run("INSERT INTO key_files VALUES (?, ?, 1, 0) ON CONFLICT DO UPDATE SET reads = reads + 1", projectId, path);
}

/** The most read first. */
export const listReadFiles = (db: Database, projectId: string): KeyFile[] =>
  db.all("SELECT path, reads, pinned FROM key_files WHERE project_id = ? ORDER BY reads DESC, path", projectId);

export const listKeyFiles = (db: Database, projectId: string): KeyFile[] =>
  listReadFiles(db, projectId).filter(({ pinned }) => pinned);

export function pinKeyFiles(db: Database, projectId: string, paths: readonly string[]): void {
  const sql = "UPDATE key_files SET pinned = path IN (SELECT value FROM json_each(?)) WHERE project_id = ?";
  db.run(sql, JSON.stringify(paths), projectId);
}
