import { type Database, runNamed } from "./driver.ts";

/** What tells a folder from a copy of it, and from another folder that later has its path. */
export interface FolderMarks {
  /** From a file in its git folder. Null without git, or where that cannot be written. A copy has the same. */
  token: string | null;
  device: string | null;
  inode: string | null;
  /** Null where the file system does not say. */
  bornAt: number | null;
}

/** One repository with its worktrees, or one folder without git. A project is a group of these. */
export interface Checkout extends FolderMarks {
  id: string;
  projectId: string;
  /** Where it was last seen. Null for a project that is known only by its commit or origin. */
  path: string | null;
  /** Null before the first commit, and in a shallow clone. */
  rootCommit: string | null;
  /** A normalised URL, or an absolute path. */
  origin: string | null;
  /** While its git config has this stamp, its origin is the same. */
  configStamp: string | null;
  /** The checkout that a local origin names. */
  sourceId: string | null;
  /** Checkouts with the same bond stay together, whatever their origins. */
  bond: string | null;
  /** The project that it last left. */
  partedFrom: string | null;
  /** When it was last opened. */
  seenAt: number | null;
}

const SELECT = `SELECT id, project_id AS projectId, path, token, device, inode, born_at AS bornAt,
  root_commit AS rootCommit, origin, config_stamp AS configStamp, source_id AS sourceId, bond,
  parted_from AS partedFrom, seen_at AS seenAt FROM checkouts`;

/** It came from format 1 or an import, and has not been found on the disk since. */
export const isInherited = ({ seenAt, inode }: Checkout): boolean => seenAt === null && inode === null;

/** Oldest first. */
export const listCheckouts = (db: Database): Checkout[] => db.all(`${SELECT} ORDER BY rowid`);

/** The same without folders that never existed, but for the one at `path`. Each lone chat has such a folder. */
export const checkoutsRelevantTo = (db: Database, path: string): Checkout[] =>
  db.all(`${SELECT} WHERE inode IS NOT NULL OR bond IS NOT NULL OR seen_at IS NULL OR path = ? ORDER BY rowid`, path);

export const readCheckout = (db: Database, id: string): Checkout | undefined => db.get(`${SELECT} WHERE id = ?`, id);

/** The one that was last seen with its top, or that of one of its worktrees, at `path`. */
export const checkoutAt = (db: Database, path: string): Checkout | undefined =>
  db.get(`${SELECT} WHERE id = (SELECT checkout_id FROM project_places WHERE path = ?)`, path);

export const isIdTaken = (db: Database, id: string): boolean =>
  db.get("SELECT 1 FROM projects WHERE id = ?1 UNION SELECT 1 FROM checkouts WHERE id = ?1", id) !== undefined;

/** A known one keeps its project, which changes only together with what was learnt in it. */
export function saveCheckout(db: Database, checkout: Checkout): void {
  runNamed(
    db,
    `INSERT INTO checkouts (id, project_id, path, token, device, inode, born_at, root_commit, origin, config_stamp,
       source_id, bond, seen_at)
     VALUES (:id, :projectId, :path, :token, :device, :inode, :bornAt, :rootCommit, :origin, :configStamp,
       :sourceId, :bond, :seenAt)
     ON CONFLICT (id) DO UPDATE SET (path, token, device, inode, born_at, root_commit, origin, config_stamp, source_id) =
       (:path, :token, :device, :inode, :bornAt, :rootCommit, :origin, :configStamp, :sourceId),
       bond = ifnull(bond, :bond)`,
    checkout,
  );
}

/** Makes it the latest of its project, and the holder of these folders. */
export function noteOpened(db: Database, id: string, folders: readonly string[], now: number): void {
  const latest = "SELECT ifnull(max(seen_at), 0) FROM checkouts other WHERE other.project_id = checkouts.project_id";
  db.run(`UPDATE checkouts SET seen_at = max(?, (${latest}) + 1) WHERE id = ?`, now, id);
  const savePlace = `INSERT OR REPLACE INTO project_places (path, project_id, checkout_id)
    SELECT ?, project_id, id FROM checkouts WHERE id = ?`;
  for (const folder of folders) db.run(savePlace, folder, id);
}

/** Frees a checkout, and its clones, which would otherwise hold it. */
export function dropBond(db: Database, id: string): void {
  db.run(
    `UPDATE checkouts SET bond = NULL WHERE ?1 IN (id, source_id)
       OR (project_id, origin) = (SELECT project_id, origin FROM checkouts WHERE id = ?1)`,
    id,
  );
}

export function addProject(db: Database, id: string, name: string): void {
  db.run(
    "INSERT INTO projects (id, name) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET name = ?2 WHERE name = ''",
    id,
    name,
  );
}
