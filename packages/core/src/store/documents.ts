// Reads the rows of every table that search covers, in one shape.

import type { Message, ToolCall } from "../conversation/message.ts";
import type { Database } from "./driver.ts";
import { unpack } from "./packing.ts";
import { type Genre, idsOf, type Origin } from "./passages.ts";
import { isHidden, isMissing } from "./whereabouts.ts";

/** What a hit says of where it is from. */
export interface Place {
  timestamp: number;
  /** "user", "bash result", "summary", "memory 12", "commit 1a2b3c". */
  label: string;
  /** The whole id of the session, and the tags to expand in it. */
  session?: string;
  tag?: number;
  endTag?: number;
  /** Of a memory or a note. */
  id?: number;
}

/** What identifies a document, and says whether it may be found. */
export interface DocumentKeys {
  /** Its number in its table. It only grows, and a changed text takes a new one. */
  ref: number;
  projectId: string;
  /** 1 while it must not be a hit, as in a turn that was undone. */
  hidden?: number;
  /** Documents of one thread follow each other, so that each is context for the next. */
  thread?: string;
  entryId?: string;
  /** Of an entry, which sessions may have in different words. */
  fingerprint?: number | null;
}

export interface DocumentRow extends DocumentKeys, Place {
  genre: Genre;
  text: string;
  /** An entry's packed message, which it has in place of a label, a genre and a text. */
  body?: Uint8Array;
  /** Where an entry is in its tree. */
  rootId?: string;
  parentId?: string | null;
  /** What a compartment was written from, as JSON. */
  basis?: string;
}

const SELECTS: Record<Origin, string> = {
  // Only a memory's newest change is a document, and only while the memory is active.
  memory_changes: `SELECT c.id AS ref, project_id AS projectId, at AS timestamp, memory_id AS id,
      'memory ' || memory_id AS label, 'memory' AS genre,
      iif(unconfirmed, '(unconfirmed) ', '') || content || ifnull(char(10) || '(unconfirmed) gloss: ' || gloss, '') AS text
    FROM memory_changes c WHERE +status = 'active'
      AND c.id = (SELECT max(newest.id) FROM memory_changes newest WHERE newest.memory_id = c.memory_id)`,
  note_versions: `SELECT v.id AS ref, project_id AS projectId, updated_at AS timestamp, n.id, 'note ' || n.id AS label,
      'note' AS genre, content || ifnull(char(10) || 'When: ' || condition, '') AS text,
      status = 'dismissed' OR ${isMissing("n.session_id")}
        OR EXISTS (SELECT 1 FROM entries e WHERE e.id = entry_id AND (abandoned OR absent)) AS hidden
    FROM note_versions v CROSS JOIN notes n ON n.id = v.note_id`,
  compartments: `SELECT c.id AS ref, e.project_id AS projectId, e.time AS timestamp,
      ifnull(c.session_id, e.session_id) AS session,
      json_object('entryId', e.id, 'entryTag', e.tag, 'readFrom', c.read_from, 'retractions', c.retractions) AS basis,
      c.start_tag AS tag, c.end_tag AS endTag, 'summary' AS label, 'compartment' AS genre,
      c.title || char(10) || c.p1 || iif(c.kind = 'flat', '', char(10) || c.p4) AS text,
      e.abandoned OR ${isHidden("ifnull(c.session_id, e.session_id)")} OR EXISTS (
        SELECT 1 FROM compartments newer JOIN entries anchor ON anchor.id = newer.entry_id
        WHERE newer.root_id = c.root_id AND newer.generation > 0 AND newer.generation > c.generation
          AND NOT anchor.abandoned AND anchor.session_id = e.session_id
          AND c.end_tag BETWEEN newer.start_tag AND newer.end_tag
      ) AS hidden
    FROM compartments c CROSS JOIN entries e ON e.id = c.entry_id`,
  commits: `SELECT id AS ref, project_id AS projectId, time AS timestamp, 'commit ' || substr(hash, 1, 10) AS label,
    'commit' AS genre, text FROM commits`,
  entries: `SELECT seq AS ref, project_id AS projectId, time AS timestamp, root_id AS thread, session_id AS session,
    id AS entryId, tag, abandoned OR absent OR ${isHidden("session_id")} AS hidden, fingerprint, body,
    root_id AS rootId, parent_id AS parentId FROM entries`,
  entry_variants: `SELECT v.seq AS ref, e.project_id AS projectId, e.time AS timestamp, v.session_id AS session,
      e.id AS entryId, e.tag, ${isHidden("v.session_id")} AS hidden, v.fingerprint, v.body,
      e.root_id AS rootId, e.parent_id AS parentId
    FROM entry_variants v CROSS JOIN entries e ON e.id = v.entry_id WHERE NOT v.absent`,
};

export const readDocumentRow = (db: Database, origin: Origin, ref: number): DocumentRow | undefined =>
  db.get(`SELECT * FROM (${SELECTS[origin]}) WHERE ref = ?`, ref);

/** Undefined once the document is gone. */
export const projectOfDocument = (db: Database, origin: Origin, ref: number): string | undefined =>
  db.get<{ projectId: string }>(`SELECT projectId FROM (${SELECTS[origin]}) WHERE ref = ?`, ref)?.projectId;

export const documentRowsAfter = (db: Database, origin: Origin, afterRef: number, limit: number): DocumentRow[] =>
  db.all(`SELECT * FROM (${SELECTS[origin]}) WHERE ref > ? ORDER BY ref LIMIT ${limit}`, afterRef);

export const refsAfter = (db: Database, origin: Origin, afterRef: number, limit = -1): number[] =>
  idsOf(db, `SELECT ref AS id FROM (${SELECTS[origin]}) WHERE ref > ? ORDER BY ref LIMIT ?`, afterRef, limit);

/** The calls that a result may answer: those of the nearest entry, from its parent back, that is no result itself. */
export function readCallsBefore(db: Database, parentId: string | null): ToolCall[] {
  for (let id = parentId; id; ) {
    const row = db.get<{ parentId: string | null; body: Uint8Array }>(
      "SELECT parent_id AS parentId, body FROM entries WHERE id = ?",
      id,
    );
    const message = row && unpack<Message>(row.body);
    if (!row || !message?.result) return message?.calls ?? [];
    id = row.parentId;
  }
  return [];
}

export const readSessionFolder = (db: Database, sessionId: string): string | undefined =>
  db.get<{ directory: string }>("SELECT directory FROM sessions WHERE id = ?", sessionId)?.directory;

export const isSubagentSession = (db: Database, sessionId: string): boolean =>
  db.get("SELECT 1 FROM sessions WHERE id = ? AND parent_id IS NOT NULL", sessionId) !== undefined;
