import { crc32 } from "node:zlib";
import type { Database } from "./driver.ts";
import { addCheckouts } from "./format-2-checkouts.ts";
import { GLOSSES } from "./format-2-glosses.ts";
import { unpack } from "./packing.ts";

/** Salvage needs each table to begin at the same page in every store, and SQLite's statistics would shift the new ones. */
const WITHOUT_STATISTICS = `
DROP TABLE IF EXISTS sqlite_stat1;
DROP TABLE IF EXISTS sqlite_stat4;
DELETE FROM facts WHERE name = 'optimized at';
`;

const VARIANTS = `
-- An older entry gets its fingerprint when a host next lists it, so that this migration need not read every text.
ALTER TABLE entries ADD COLUMN fingerprint INTEGER;
ALTER TABLE entries ADD COLUMN retraction INTEGER NOT NULL DEFAULT 0;
CREATE INDEX retracted_entries ON entries (root_id, tag) WHERE retraction;

-- An entry as one session has it, where that differs from its row in entries.
CREATE TABLE entry_variants (
  seq INTEGER PRIMARY KEY AUTOINCREMENT, entry_id TEXT NOT NULL, session_id TEXT NOT NULL, root_id TEXT NOT NULL,
  tag INTEGER NOT NULL, absent INTEGER NOT NULL, retraction INTEGER NOT NULL, fingerprint INTEGER NOT NULL,
  tokens INTEGER NOT NULL, body BLOB NOT NULL, UNIQUE (entry_id, session_id)
);
CREATE INDEX entry_variants_by_root ON entry_variants (root_id, tag);
CREATE INDEX entry_variants_by_session ON entry_variants (session_id);
CREATE TRIGGER variants_of_deleted_session AFTER DELETE ON sessions BEGIN
  DELETE FROM entry_variants WHERE session_id = old.id;
END;
CREATE TRIGGER entry_variants_unindexed AFTER DELETE ON entry_variants BEGIN
  DELETE FROM passages WHERE origin = 5 AND ref = old.seq;
END;

ALTER TABLE compartments ADD COLUMN read_from INTEGER NOT NULL DEFAULT 1;
ALTER TABLE compartments ADD COLUMN retractions INTEGER NOT NULL DEFAULT 0;
ALTER TABLE compartments ADD COLUMN session_id TEXT;
UPDATE compartments SET read_from = calls.start_tag
FROM (SELECT entry_id, generation, min(start_tag) AS start_tag FROM compartments GROUP BY entry_id, generation) calls
WHERE compartments.entry_id = calls.entry_id AND compartments.generation = calls.generation;

DELETE FROM marks WHERE kind = 'reworded';
`;

/** Format 1 deleted a summary along with a message that it covered, so each that is left was written without them. */
const COUNT_RETRACTIONS = `
UPDATE compartments SET retractions = (
  WITH RECURSIVE stretch AS (
    SELECT parent_id, tag, retraction FROM entries WHERE id = compartments.entry_id
    UNION ALL SELECT e.parent_id, e.tag, e.retraction FROM entries e JOIN stretch ON e.id = stretch.parent_id
    WHERE stretch.tag > compartments.read_from
  ) SELECT ifnull(sum(retraction), 0) FROM stretch
) WHERE EXISTS (
  SELECT 1 FROM entries WHERE retraction AND root_id = compartments.root_id AND tag BETWEEN read_from AND entry_tag
);
`;

/** Format 1 called the threshold a ceiling. */
const THRESHOLD = `
UPDATE sessions SET state = replace(state, '"ceilingTokens":', '"thresholdTokens":');
UPDATE requests SET fold = 'threshold' WHERE fold = 'ceiling';
UPDATE requests SET miss = 'threshold' WHERE miss = 'ceiling';
`;

/** Search looks these up for each entry, among many marks of other kinds. */
const SECRET_MARKS = "CREATE INDEX secret_marks ON marks (root_id, entry_tag) WHERE kind = 'secrets'";

/** Deleting a session looks for its subagents, so deleting many would read all sessions for each. */
const SUBAGENTS = "CREATE INDEX sessions_by_parent ON sessions (parent_id) WHERE parent_id IS NOT NULL";

/** A session that has made no request came from an import. Where the others are kept is learnt from their hosts. */
const WHEREABOUTS = `
ALTER TABLE sessions ADD COLUMN kept_in TEXT;
ALTER TABLE sessions ADD COLUMN missing_since INTEGER;
UPDATE sessions SET kept_in = 'import' WHERE state = '{}';
`;

/** Format 1 did not note what an undo took back. It was nearly always the memory's change before it. */
const UNDONE_CHANGES = `
ALTER TABLE memory_changes ADD COLUMN undone_by INTEGER;
UPDATE memory_changes SET undone_by = undo.id
FROM (SELECT id, action, lag(id) OVER (PARTITION BY memory_id ORDER BY id) AS previous FROM memory_changes) undo
WHERE undo.action = 'undo' AND undo.previous = memory_changes.id;
`;

function stampDeletedMessages(db: Database): void {
  for (const { id, tag } of db.all<{ id: string; tag: number }>("SELECT id, tag FROM entries WHERE absent")) {
    const { body } = db.get("SELECT body FROM entries WHERE id = ?", id) as { body: Uint8Array };
    if (unpack<{ foreign?: boolean }>(body).foreign) continue;
    db.run("UPDATE entries SET retraction = ? WHERE id = ?", crc32(`${tag} deleted`), id);
  }
}

/**
 * Version 0.1.0 looks at the format only when it starts, so one that is still running would go on writing by the old
 * rules. It lacks the permit that `writing` takes, and so can neither change a history, start a job nor add to the index.
 */
function shutOutRunningRelease(db: Database): void {
  const history = ["sessions", "entries", "compartments", "marks"];
  const writes = history.flatMap((table) => ["insert", "update", "delete"].map((verb) => [table, verb]));
  for (const [table, verb] of [...writes, ["leases", "insert"], ["search_projects", "insert"]]) {
    db.exec(`CREATE TRIGGER ${table}_${verb}_permitted BEFORE ${verb} ON ${table}
      WHEN NOT EXISTS (SELECT 1 FROM facts WHERE name = 'write permit') BEGIN
        SELECT RAISE(ABORT, 'A newer Magic Context has upgraded the store. Update it in this host, and restart.');
      END`);
  }
}

/** Like every migration it uses no table's module, since those follow the newest format. */
export function migrateToFormat2(db: Database): void {
  db.exec(WITHOUT_STATISTICS);
  db.exec(VARIANTS);
  stampDeletedMessages(db);
  db.exec(COUNT_RETRACTIONS);
  db.exec(THRESHOLD);
  db.exec(SECRET_MARKS);
  db.exec(SUBAGENTS);
  db.exec(GLOSSES);
  addCheckouts(db);
  db.exec(WHEREABOUTS);
  db.exec(UNDONE_CHANGES);
  shutOutRunningRelease(db);
}
