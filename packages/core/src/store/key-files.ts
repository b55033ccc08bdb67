import type { Database } from "./driver.ts";

export interface KeyFile {
  /** From the project's top folder, with forward slashes. */
  path: string;
  reads: number;
  /** 1 once the dreamer has chosen it. */
  pinned: number;
}

export function countRead(db: Database, projectId: string, path: string): void {
  const sql = `INSERT INTO key_files (project_id, path, reads) VALUES (?, ?, 1)
    ON CONFLICT DO UPDATE SET reads = reads + 1`;
  db.run(sql, projectId, path);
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
