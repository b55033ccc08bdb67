import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { isHome } from "../config/paths.ts";
import type { Database } from "./driver.ts";

const TABLES = `
CREATE TABLE checkouts (
  id TEXT NOT NULL UNIQUE, project_id TEXT NOT NULL, path TEXT, token TEXT, device TEXT, inode TEXT, born_at INTEGER,
  root_commit TEXT, origin TEXT, config_stamp TEXT, source_id TEXT, bond TEXT, parted_from TEXT, seen_at INTEGER
);
CREATE INDEX checkouts_by_project ON checkouts (project_id, seen_at);
ALTER TABLE project_places ADD COLUMN checkout_id TEXT;
ALTER TABLE sessions ADD COLUMN checkout_id TEXT;
ALTER TABLE notes ADD COLUMN checkout_id TEXT;

-- The checkouts in which a memory was learnt.
CREATE TABLE memory_checkouts (
  memory_id INTEGER NOT NULL, checkout_id TEXT NOT NULL, PRIMARY KEY (memory_id, checkout_id)
) WITHOUT ROWID;

-- Documents that have changed project, and are to be indexed again there.
CREATE TABLE moved_documents (origin INTEGER NOT NULL, ref INTEGER NOT NULL, PRIMARY KEY (origin, ref)) WITHOUT ROWID;
`;

const checkoutOfEntry = (id: string): string =>
  `(SELECT s.checkout_id FROM entries e JOIN sessions s ON s.id = e.session_id WHERE e.id = ${id})`;

/** Each folder of a project becomes a checkout, and so does a project that has none. */
const FILL = `
UPDATE project_places SET checkout_id = 'place ' || path;
INSERT INTO checkouts (id, project_id, path, root_commit, origin)
SELECT ifnull(checkout_id, id), id, path, root_commit, origin FROM projects LEFT JOIN project_places ON project_id = id;

UPDATE sessions SET checkout_id = coalesce(
  (SELECT checkout_id FROM project_places p WHERE path = directory AND p.project_id = sessions.project_id),
  (SELECT min(id) FROM checkouts c WHERE c.project_id = sessions.project_id));
UPDATE notes SET checkout_id = coalesce(
  (SELECT checkout_id FROM sessions WHERE id = notes.session_id), ${checkoutOfEntry("notes.entry_id")},
  (SELECT min(id) FROM checkouts c WHERE c.project_id = notes.project_id));

INSERT OR IGNORE INTO memory_checkouts
SELECT memory_id, ${checkoutOfEntry("ifnull(anchor_id, entry_id)")} FROM memory_changes WHERE project_id != '';
-- A memory of unknown or mixed source stays within reach of every folder that had it.
INSERT OR IGNORE INTO memory_checkouts SELECT m.id, c.id FROM memories m JOIN checkouts c USING (project_id)
WHERE m.id NOT IN (SELECT memory_id FROM memory_checkouts)
  OR m.id IN (SELECT memory_id FROM memory_changes WHERE action = 'merge');
`;

/** For what comes from no session. A command has just opened its checkout, so that is the latest. */
const LATEST_CHECKOUT = "(SELECT id FROM checkouts WHERE project_id = new.project_id ORDER BY seen_at DESC LIMIT 1)";

const TRIGGERS = `
CREATE TRIGGER session_placed AFTER INSERT ON sessions WHEN new.checkout_id IS NULL BEGIN
  UPDATE sessions SET checkout_id = coalesce(
    (SELECT checkout_id FROM project_places WHERE path = new.directory AND project_id = new.project_id),
    ${LATEST_CHECKOUT}) WHERE id = new.id;
END;
CREATE TRIGGER note_placed AFTER INSERT ON notes WHEN new.checkout_id IS NULL BEGIN
  UPDATE notes SET checkout_id = coalesce((SELECT checkout_id FROM sessions WHERE id = new.session_id),
    ${checkoutOfEntry("new.entry_id")}, ${LATEST_CHECKOUT}) WHERE id = new.id;
END;
CREATE TRIGGER memory_placed AFTER INSERT ON memory_changes WHEN new.project_id != '' AND new.status = 'active'
  AND (new.action = 'write' OR new.actor NOT IN ('dreamer', 'history')) BEGIN
  INSERT OR IGNORE INTO memory_checkouts
  VALUES (new.memory_id, coalesce(${checkoutOfEntry("new.anchor_id")}, ${LATEST_CHECKOUT}));
END;
-- A merge logs the memory that it keeps just before those that it retires.
CREATE TRIGGER merged_memory_placed AFTER INSERT ON memory_changes WHEN new.action = 'merge' AND new.status = 'merged' BEGIN
  INSERT OR IGNORE INTO memory_checkouts
  SELECT (SELECT memory_id FROM memory_changes WHERE id BETWEEN new.batch AND new.id AND batch = new.batch
    AND action = 'merge' AND status = 'active' ORDER BY id DESC LIMIT 1), checkout_id
  FROM memory_checkouts WHERE memory_id = new.memory_id;
END;
CREATE TRIGGER memory_unplaced AFTER DELETE ON memories BEGIN
  DELETE FROM memory_checkouts WHERE memory_id = old.id;
END;
`;

/**
 * Version 0.1.0 gave a plain folder the project of a repository that was later made around it. That stays so, and the
 * folder's earlier project is left for the user to join.
 */
function releaseEnclosedFolders(db: Database): void {
  const places = db.all<{ path: string; rootCommit: string | null }>(
    "SELECT path, root_commit AS rootCommit FROM checkouts WHERE path IS NOT NULL",
  );
  const repositories = new Set(places.filter(({ rootCommit }) => rootCommit).map(({ path }) => path));
  const isEnclosed = (path: string): boolean => {
    const parent = dirname(path);
    return parent !== path && ((repositories.has(parent) && !isHome(parent)) || isEnclosed(parent));
  };
  for (const { path } of places) {
    if (!isEnclosed(path) || !existsSync(path) || existsSync(join(path, ".git")) || repositories.has(path)) continue;
    db.run("UPDATE checkouts SET path = NULL WHERE path = ?", path);
  }
}

/** What is learnt is now kept with the checkout that it was learnt in, so that it can follow that to another project. */
export function addCheckouts(db: Database): void {
  db.exec(TABLES);
  db.exec(FILL);
  releaseEnclosedFolders(db);
  db.exec(TRIGGERS);
}
