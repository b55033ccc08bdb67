import { shortHash } from "../basics/hash.ts";
import type { EntryRow, Version } from "../conversation/entry.ts";
import type { Message } from "../conversation/message.ts";
import type { Database } from "./driver.ts";
import { pack, unpack } from "./packing.ts";

/** Whose an entry is. `sessionId` is a session through which it can be expanded. */
export interface Owner {
  rootId: string;
  projectId: string;
  sessionId: string;
}

/**
 * As JSON, since a session holds all its rows: those that Node's driver makes are slower to make and to read, and
 * several times as large.
 */
function readRows(db: Database, where: string, ...params: (string | number)[]): EntryRow[] {
  const sql = `SELECT json_group_array(json_object('id', id, 'parentId', parent_id, 'tag', tag, 'key', key, 'time', time,
      'tokens', tokens, 'fingerprint', fingerprint, 'absent', absent, 'retraction', retraction)) AS list
    FROM (SELECT id, parent_id, tag, key, time, tokens, fingerprint, absent, retraction FROM entries
      WHERE ${where} ORDER BY tag)`;
  return JSON.parse(db.get<{ list: string }>(sql, ...params)?.list ?? "[]");
}

/** False if the entry is there already, which is harmless. One that was abandoned is taken up again. */
export function insertEntry(db: Database, owner: Owner, row: EntryRow, message: Message): boolean {
  const { changes } = db.run(
    `INSERT INTO entries (id, parent_id, root_id, tag, key, project_id, session_id, time, tokens, fingerprint, absent,
       retraction, chars, body)
     VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING`,
    row.id,
    row.parentId,
    owner.rootId,
    row.tag,
    row.key,
    owner.projectId,
    owner.sessionId,
    Math.round(message.time),
    row.tokens,
    row.fingerprint,
    row.absent,
    row.retraction,
    message.text.length,
    pack(message),
  );
  if (changes > 0) return true;
  db.run("UPDATE entries SET abandoned = 0, session_id = ? WHERE id = ? AND abandoned", owner.sessionId, row.id);
  return false;
}

/** The id for a session's first entry. A tree that has moved to another project has taken its id with it. */
export function rootIdFor(db: Database, projectId: string, { key, text }: Message): string {
  let id = shortHash(projectId, key, text);
  while (db.get("SELECT 1 FROM entries WHERE id = ? AND project_id != ?", id, projectId)) id = shortHash(id);
  return id;
}

export function fillFingerprint(db: Database, entryId: string, fingerprint: number): void {
  db.run("UPDATE entries SET fingerprint = ? WHERE id = ? AND fingerprint IS NULL", fingerprint, entryId);
}

/** An entry's message in the given session's wording. Without a session, the shared wording. */
export function readMessage(db: Database, entryId: string, sessionId?: string): Message | undefined {
  const row = db.get<{ body: Uint8Array }>(
    `SELECT ifnull((SELECT body FROM entry_variants WHERE entry_id = ?1 AND session_id = ?2), body) AS body
     FROM entries WHERE id = ?1`,
    entryId,
    sessionId,
  );
  return row && unpack<Message>(row.body);
}

/** A session's last messages that still stand, newest first. */
export function newestMessages(db: Database, sessionId: string, limit: number): Message[] {
  const sql = `SELECT body FROM entries WHERE root_id = (SELECT root_id FROM sessions WHERE id = ?1)
    AND session_id = ?1 AND NOT abandoned AND NOT absent ORDER BY tag DESC LIMIT ?2`;
  return db.all<{ body: Uint8Array }>(sql, sessionId, limit).map(({ body }) => unpack<Message>(body));
}

/** Puts a session's own versions in place of the shared ones. The rows are of one tree, in order of their tags. */
function asSeenBy(db: Database, sessionId: string, rows: EntryRow[]): EntryRow[] {
  const variants = db.all<Version & { id: string }>(
    `SELECT entry_id AS id, tokens, fingerprint, absent, retraction FROM entry_variants
     WHERE root_id = (SELECT root_id FROM entries WHERE id = ?) AND tag BETWEEN ? AND ? AND session_id = ?`,
    rows[0]?.id,
    rows[0]?.tag,
    rows.at(-1)?.tag,
    sessionId,
  );
  if (variants.length === 0) return rows;
  const byId = new Map(variants.map((variant) => [variant.id, variant]));
  return rows.map((row) => (byId.has(row.id) ? { ...row, ...byId.get(row.id) } : row));
}

export const readEntry = (db: Database, sessionId: string, id: string): EntryRow | undefined =>
  asSeenBy(db, sessionId, readRows(db, "id = ?", id))[0];

/** From the root, or from `fromTag`, to `headId`. */
export function readPath(db: Database, sessionId: string, headId: string, fromTag = 1): EntryRow[] {
  const head = db.get<{ rootId: string; tag: number }>(
    "SELECT root_id AS rootId, tag FROM entries WHERE id = ?",
    headId,
  );
  if (!head) return [];
  // Reading all branches in order takes half as long as looking up each parent.
  const newestFirst: EntryRow[] = [];
  let wantedId: string | null = headId;
  for (const row of readEntries(db, sessionId, head.rootId, fromTag, head.tag).reverse()) {
    if (row.id !== wantedId) continue;
    newestFirst.push(row);
    wantedId = row.parentId;
  }
  return newestFirst.reverse();
}

/** Those of every branch of a tree, with both tags included. */
export function readEntries(db: Database, sessionId: string, rootId: string, start: number, end: number): EntryRow[] {
  return asSeenBy(db, sessionId, readRows(db, "root_id = ? AND tag BETWEEN ? AND ?", rootId, start, end));
}

/** Those of every branch of a tree that have a retraction for this session. */
export const readRetracted = (
  db: Database,
  sessionId: string,
  rootId: string,
): Pick<EntryRow, "id" | "tag" | "retraction">[] =>
  db.all(
    `SELECT entry_id AS id, tag, retraction FROM entry_variants WHERE root_id = ?1 AND session_id = ?2 AND retraction
     UNION ALL SELECT id, tag, retraction FROM entries INDEXED BY retracted_entries WHERE root_id = ?1 AND retraction
       AND NOT EXISTS (SELECT 1 FROM entry_variants WHERE entry_id = id AND session_id = ?2)`,
    rootId,
    sessionId,
  );

/** Of the entries that have this tag on any branch of a tree, the newest that had been written by `at`. */
export const newestEntryAt = (db: Database, rootId: string, tag: number, at: number): string | undefined =>
  db.get<{ id: string }>(
    "SELECT id FROM entries WHERE root_id = ? AND tag = ? AND time <= ? ORDER BY time DESC, seq DESC",
    rootId,
    tag,
    at,
  )?.id;

export function undoneKeysOf(db: Database, sessionId: string): Set<string> {
  const rows = db.all<{ key: string }>("SELECT key FROM entries WHERE session_id = ? AND abandoned", sessionId);
  return new Set(rows.map(({ key }) => key));
}

export interface FoundEntry {
  id: string;
  parentKey: string | null;
  /** A session that has it, or had it last. */
  sessionId: string;
}

/** The project's entries that could be `message`. */
export function findEntries(db: Database, projectId: string, message: Message): FoundEntry[] {
  return db.all(
    `SELECT e.id, p.key AS parentKey, e.session_id AS sessionId FROM entries e LEFT JOIN entries p ON p.id = e.parent_id
     WHERE +e.project_id = ? AND e.key = ? ORDER BY e.seq DESC`,
    projectId,
    message.key,
  );
}
