/**
 * What migration 0 creates. It is released, so not a character of it may change: stores in use were made from it, and
 * salvage relies on their schema lying in the same pages. Change the schema in the newest format's file.
 */
export const FORMAT_1 = `
CREATE TABLE projects (id TEXT PRIMARY KEY, name TEXT NOT NULL, root_commit TEXT, origin TEXT) WITHOUT ROWID;
CREATE TABLE project_places (path TEXT PRIMARY KEY, project_id TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE sessions (
  id TEXT PRIMARY KEY, host TEXT NOT NULL, project_id TEXT NOT NULL, directory TEXT NOT NULL,
  parent_id TEXT, title TEXT NOT NULL, root_id TEXT, head_id TEXT, state TEXT NOT NULL,
  created_at INTEGER NOT NULL, updated_at INTEGER NOT NULL
);
CREATE INDEX sessions_by_root ON sessions (root_id);

-- seq only grows, and a revision takes a new one, so an index can follow the table with one cursor.
CREATE TABLE entries (
  seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, parent_id TEXT, root_id TEXT NOT NULL,
  tag INTEGER NOT NULL, key TEXT NOT NULL, project_id TEXT NOT NULL, session_id TEXT NOT NULL,
  abandoned INTEGER NOT NULL DEFAULT 0, absent INTEGER NOT NULL DEFAULT 0, time INTEGER NOT NULL,
  tokens INTEGER NOT NULL, chars INTEGER NOT NULL, body BLOB NOT NULL
);
CREATE INDEX entries_by_root ON entries (root_id, tag);
CREATE INDEX entries_by_key ON entries (key);
CREATE INDEX abandoned_entries ON entries (session_id) WHERE abandoned;

CREATE TABLE compartments (
  id INTEGER PRIMARY KEY AUTOINCREMENT, root_id TEXT NOT NULL, entry_id TEXT NOT NULL, entry_tag INTEGER NOT NULL,
  kind TEXT NOT NULL, generation INTEGER NOT NULL, start_tag INTEGER NOT NULL, end_tag INTEGER NOT NULL,
  title TEXT NOT NULL, importance INTEGER NOT NULL, type TEXT NOT NULL,
  p1 TEXT NOT NULL, p2 TEXT NOT NULL, p3 TEXT NOT NULL, p4 TEXT NOT NULL, created_at INTEGER NOT NULL
);
CREATE INDEX compartments_by_root ON compartments (root_id);
CREATE INDEX rebuilt_compartments ON compartments (root_id, generation) WHERE generation > 0;

CREATE TABLE marks (
  root_id TEXT NOT NULL, entry_id TEXT NOT NULL, entry_tag INTEGER NOT NULL, session_id TEXT NOT NULL,
  kind TEXT NOT NULL, value BLOB NOT NULL, created_at INTEGER NOT NULL
);
CREATE INDEX marks_by_root ON marks (root_id);

CREATE TABLE requests (
  session_id TEXT NOT NULL, number INTEGER NOT NULL, at INTEGER NOT NULL, tag INTEGER NOT NULL, model TEXT NOT NULL,
  tokens INTEGER NOT NULL, unmanaged_tokens INTEGER NOT NULL, fold TEXT, cold TEXT,
  input INTEGER NOT NULL, cache_read INTEGER NOT NULL, cache_write INTEGER NOT NULL, output INTEGER NOT NULL,
  reported INTEGER NOT NULL, caches INTEGER NOT NULL, miss TEXT, cost INTEGER NOT NULL, price REAL NOT NULL,
  bare_tokens INTEGER NOT NULL, bare_cost INTEGER NOT NULL,
  PRIMARY KEY (session_id, number)
) WITHOUT ROWID;

CREATE TABLE background_calls (
  id INTEGER PRIMARY KEY, at INTEGER NOT NULL, project_id TEXT NOT NULL, session_id TEXT, agent TEXT NOT NULL,
  model TEXT NOT NULL, input INTEGER NOT NULL, cache_read INTEGER NOT NULL, cache_write INTEGER NOT NULL,
  output INTEGER NOT NULL, ms INTEGER NOT NULL, outcome TEXT NOT NULL, error TEXT, cost REAL, price REAL
);
CREATE INDEX background_calls_by_time ON background_calls (at);
CREATE INDEX background_calls_by_session ON background_calls (session_id);

CREATE TABLE leases (
  name TEXT PRIMARY KEY, token TEXT NOT NULL, machine TEXT NOT NULL, pid INTEGER NOT NULL, expires_at INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE attachment_sheets (
  hash TEXT NOT NULL, entry_id TEXT NOT NULL, root_id TEXT NOT NULL, text TEXT NOT NULL, PRIMARY KEY (hash, entry_id)
);

CREATE TABLE memories (
  id INTEGER PRIMARY KEY AUTOINCREMENT, project_id TEXT NOT NULL, source TEXT NOT NULL,
  content TEXT NOT NULL, category TEXT NOT NULL, status TEXT NOT NULL, strength INTEGER NOT NULL,
  unconfirmed INTEGER NOT NULL DEFAULT 0, entry_id TEXT, anchor_id TEXT, created_at INTEGER NOT NULL, updated_at INTEGER NOT NULL,
  -- Newer is better, and a rule, a repeat or the user's own hand each count as so many quarters newer.
  usefulness INTEGER AS (created_at + 7862400000 * (min(strength, 8) + 2 * (source = 'user') +
    (1 - unconfirmed) * CASE category WHEN 'PROJECT_RULES' THEN 8 WHEN 'CONSTRAINTS' THEN 4 ELSE 0 END))
);
CREATE INDEX memories_by_usefulness ON memories (project_id, status, usefulness DESC);

CREATE TABLE memory_changes (
  id INTEGER PRIMARY KEY AUTOINCREMENT, project_id TEXT NOT NULL, memory_id INTEGER NOT NULL, batch INTEGER NOT NULL,
  action TEXT NOT NULL, actor TEXT NOT NULL, run_id INTEGER, task TEXT, reason TEXT, at INTEGER NOT NULL,
  content TEXT NOT NULL, category TEXT NOT NULL, status TEXT NOT NULL, strength INTEGER NOT NULL,
  unconfirmed INTEGER NOT NULL, entry_id TEXT, anchor_id TEXT, fingerprint TEXT, withdrawn INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX memory_changes_by_project ON memory_changes (project_id);
CREATE INDEX memory_changes_by_memory ON memory_changes (memory_id);
CREATE INDEX memory_changes_by_run ON memory_changes (run_id) WHERE run_id IS NOT NULL;
CREATE INDEX memory_changes_by_anchor ON memory_changes (anchor_id) WHERE anchor_id IS NOT NULL;
CREATE INDEX memory_changes_by_entry ON memory_changes (entry_id) WHERE entry_id IS NOT NULL;
CREATE INDEX memory_changes_by_fingerprint ON memory_changes (project_id, fingerprint);

CREATE TRIGGER memory_changed AFTER INSERT ON memory_changes BEGIN
  UPDATE memories SET (content, category, status, strength, unconfirmed, entry_id, anchor_id, updated_at) = (SELECT content, category, status, strength, unconfirmed, entry_id, anchor_id, at FROM memory_changes WHERE id = new.id)
  WHERE id = new.memory_id;
END;
CREATE TRIGGER memory_anchor_moved AFTER UPDATE OF abandoned ON entries BEGIN
  UPDATE memory_changes SET withdrawn = actor != 'history' AND anchor_id IS NOT NULL AND EXISTS (SELECT 1 FROM entries e
  WHERE e.id = anchor_id AND abandoned OR e.id = entry_id AND absent AND action NOT IN ('repeat', 'merge')) WHERE anchor_id = new.id;
END;
CREATE TRIGGER memory_source_removed AFTER UPDATE OF absent ON entries WHEN old.absent != new.absent BEGIN
  UPDATE memory_changes SET withdrawn = actor != 'history' AND anchor_id IS NOT NULL AND EXISTS (SELECT 1 FROM entries e
  WHERE e.id = anchor_id AND abandoned OR e.id = entry_id AND absent AND action NOT IN ('repeat', 'merge')) WHERE entry_id = new.id;
END;
CREATE TRIGGER memory_anchor_revised AFTER INSERT ON entries BEGIN
  UPDATE memory_changes SET withdrawn = actor != 'history' AND anchor_id IS NOT NULL AND EXISTS (SELECT 1 FROM entries e
  WHERE e.id = anchor_id AND abandoned OR e.id = entry_id AND absent AND action NOT IN ('repeat', 'merge')) WHERE anchor_id = new.id;
END;
CREATE TRIGGER memory_withdrawn AFTER UPDATE OF withdrawn ON memory_changes WHEN old.withdrawn != new.withdrawn BEGIN
  INSERT INTO memory_changes (project_id, memory_id, batch, action, actor, at, content, category, status, strength, unconfirmed, entry_id, anchor_id)
  SELECT project_id, memory_id, (SELECT max(id) + 1 FROM memory_changes), iif(new.withdrawn, 'withdraw', 'return'),
    'history', strftime('%s') * 1000, content, category, iif(withdrawn, 'withdrawn', status),
    strength, unconfirmed, entry_id, anchor_id
  FROM memory_changes WHERE memory_id = new.memory_id AND actor != 'history' ORDER BY withdrawn, id DESC LIMIT 1;
END;

CREATE TABLE observations (
  id INTEGER PRIMARY KEY AUTOINCREMENT, entry_id TEXT NOT NULL, content TEXT NOT NULL,
  used INTEGER NOT NULL DEFAULT 0, UNIQUE (entry_id, content)
);
CREATE TRIGGER observations_of_deleted_session AFTER DELETE ON sessions BEGIN
  DELETE FROM observations WHERE (SELECT session_id FROM entries WHERE entries.id = entry_id) = old.id;
END;

CREATE TABLE notes (
  id INTEGER PRIMARY KEY AUTOINCREMENT, project_id TEXT NOT NULL, session_id TEXT, entry_id TEXT,
  content TEXT NOT NULL, condition TEXT, status TEXT NOT NULL, finding TEXT, undecided INTEGER NOT NULL DEFAULT 0,
  created_at INTEGER NOT NULL, updated_at INTEGER NOT NULL
);
CREATE INDEX notes_by_project ON notes (project_id, session_id, status);
CREATE TRIGGER notes_of_deleted_session AFTER DELETE ON sessions BEGIN
  DELETE FROM notes WHERE project_id = old.project_id AND session_id = old.id;
END;

CREATE TABLE key_files (
  project_id TEXT NOT NULL, path TEXT NOT NULL, reads INTEGER NOT NULL, pinned INTEGER NOT NULL DEFAULT 0,
  PRIMARY KEY (project_id, path)
) WITHOUT ROWID;

CREATE TABLE dream_runs (
  id INTEGER PRIMARY KEY AUTOINCREMENT, project_id TEXT NOT NULL, cause TEXT NOT NULL,
  started_at INTEGER NOT NULL, ended_at INTEGER, tasks TEXT NOT NULL
);
CREATE INDEX dream_runs_by_project ON dream_runs (project_id);

-- What a task last saw of a memory or the project. While the stamp holds there is nothing to ask a model.
CREATE TABLE dream_checks (
  project_id TEXT NOT NULL, task TEXT NOT NULL, subject INTEGER NOT NULL, stamp TEXT NOT NULL,
  PRIMARY KEY (project_id, task, subject)
) WITHOUT ROWID;

CREATE TABLE search_projects (
  number INTEGER PRIMARY KEY, project_id TEXT NOT NULL UNIQUE,
  last_serial INTEGER NOT NULL DEFAULT 0, last_thread TEXT, passages INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE passages (
  id INTEGER PRIMARY KEY, origin INTEGER NOT NULL, ref INTEGER NOT NULL,
  start INTEGER NOT NULL, stop INTEGER NOT NULL, redacted INTEGER NOT NULL
);
CREATE INDEX passages_by_origin ON passages (origin, ref);
CREATE VIRTUAL TABLE passage_terms USING fts5(
  terms, content = '', contentless_delete = 1, detail = none, tokenize = "ascii tokenchars '@'"
);
-- To read a list from its newest end FTS5 decodes whole leaves, so they are kept small: two to a page of the file.
INSERT INTO passage_terms (passage_terms, rank) VALUES ('pgsz', 960);

CREATE TABLE vector_spaces (
  id INTEGER PRIMARY KEY AUTOINCREMENT, project_id TEXT NOT NULL, model TEXT NOT NULL, dimensions INTEGER NOT NULL,
  used_at INTEGER NOT NULL, UNIQUE (project_id, model)
);
CREATE TABLE vectors (
  space_id INTEGER NOT NULL REFERENCES vector_spaces ON DELETE CASCADE, passage_id INTEGER NOT NULL,
  signs BLOB NOT NULL, vector BLOB NOT NULL, UNIQUE (space_id, passage_id)
);
-- A first search reads all the signs, and with this none of the vectors.
CREATE INDEX vector_signs ON vectors (space_id, passage_id, signs);

CREATE TABLE commits (
  id INTEGER PRIMARY KEY AUTOINCREMENT, project_id TEXT NOT NULL, hash TEXT NOT NULL, time INTEGER NOT NULL,
  text TEXT NOT NULL, UNIQUE (project_id, hash)
);

CREATE TRIGGER passage_deleted AFTER DELETE ON passages BEGIN
  DELETE FROM passage_terms WHERE rowid = old.id;
  DELETE FROM vectors WHERE space_id IN (SELECT id FROM vector_spaces) AND passage_id = old.id;
  UPDATE search_projects SET passages = passages - 1 WHERE number = old.id >> 36;
END;
CREATE TRIGGER session_unindexed AFTER DELETE ON sessions BEGIN
  INSERT OR REPLACE INTO facts VALUES ('unpurged deletion', random() >> 16);
END;
CREATE TRIGGER entries_unindexed AFTER DELETE ON entries BEGIN
     DELETE FROM passages WHERE origin = 4 AND ref = old.seq;
   END;
CREATE TRIGGER compartments_unindexed AFTER DELETE ON compartments BEGIN
     DELETE FROM passages WHERE origin = 2 AND ref = old.id;
   END;
CREATE TRIGGER commits_unindexed AFTER DELETE ON commits BEGIN
     DELETE FROM passages WHERE origin = 3 AND ref = old.id;
   END;
CREATE TRIGGER memory_unindexed AFTER INSERT ON memory_changes BEGIN
  DELETE FROM passages WHERE origin = 0
    AND ref IN (SELECT id FROM memory_changes WHERE memory_id = new.memory_id);
END;

-- Notes change in place, so each wording gets a number here for the index to follow.
CREATE TABLE note_versions (id INTEGER PRIMARY KEY AUTOINCREMENT, note_id INTEGER NOT NULL REFERENCES notes ON DELETE CASCADE);
CREATE TRIGGER note_written AFTER INSERT ON notes BEGIN
  INSERT INTO note_versions (note_id) VALUES (new.id);
END;
CREATE TRIGGER note_reworded AFTER UPDATE ON notes WHEN old.content != new.content OR old.condition IS NOT new.condition BEGIN
  DELETE FROM note_versions WHERE note_id = new.id;
  INSERT INTO note_versions (note_id) VALUES (new.id);
END;
CREATE TRIGGER note_versions_unindexed AFTER DELETE ON note_versions BEGIN
     DELETE FROM passages WHERE origin = 1 AND ref = old.id;
   END;
`;
