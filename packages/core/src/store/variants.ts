// A fork shares its parent's entries, and either may later delete or reword one. The row in `entries` is the version of
// one session that holds the entry, and each holder that differs has a row in `entry_variants`. The shared row is absent
// only when no holder shows the entry, so memories and notes, which follow that row, last as long as any does.

import type { Version } from "../conversation/entry.ts";
import { fingerprintOf } from "../conversation/entry.ts";
import type { Message } from "../conversation/message.ts";
import { type Database, runNamed } from "./driver.ts";
import { fillFingerprint } from "./entries.ts";
import { withdrawFactsFrom } from "./memories.ts";
import { pack, unpack } from "./packing.ts";

interface Held extends Version {
  sessionId: string;
  body: Uint8Array;
}

/** How a session has an entry from now on. */
export interface EntryChange {
  row: Version & { id: string; tag: number };
  message: Message;
}

const HELD = "session_id AS sessionId, tokens, fingerprint, absent, retraction, body";

const isSame = (a: Version, b: Version): boolean =>
  a.fingerprint === b.fingerprint && a.absent === b.absent && a.retraction === b.retraction;

function readShared(db: Database, entryId: string): Held | undefined {
  const shared = db.get<Held>(`SELECT ${HELD} FROM entries WHERE id = ?`, entryId);
  if (shared?.fingerprint !== null) return shared;
  const fingerprint = fingerprintOf(unpack(shared.body));
  fillFingerprint(db, entryId, fingerprint);
  return { ...shared, fingerprint };
}

/** A new text takes a new row number, so that the search index drops the old one and comes to the new. */
function replaceText(db: Database, id: string, { tokens, fingerprint, body }: Held): void {
  const place = db.get<object>(
    "SELECT parent_id, root_id, tag, key, project_id, session_id, abandoned, absent, time FROM entries WHERE id = ?",
    id,
  );
  db.run("DELETE FROM entries WHERE id = ?", id);
  runNamed(
    db,
    `INSERT INTO entries (id, parent_id, root_id, tag, key, project_id, session_id, abandoned, absent, time,
       tokens, fingerprint, chars, body)
     VALUES (:id, :parent_id, :root_id, :tag, :key, :project_id, :session_id, :abandoned, :absent, :time,
       :tokens, :fingerprint, :chars, :body)`,
    { ...place, id, tokens, fingerprint, body, chars: unpack<Message>(body).text.length },
  );
}

function writeShared(db: Database, id: string, before: Held, after: Held): void {
  if (after.fingerprint !== before.fingerprint) replaceText(db, id, after);
  if (isSame(before, after) && before.sessionId === after.sessionId) return;
  const sql = "UPDATE entries SET session_id = :sessionId, absent = :absent, retraction = :retraction WHERE id = :id";
  runNamed(db, sql, { ...after, id });
}

function writeVariants(db: Database, id: string, before: readonly Held[], after: readonly Held[]): void {
  const lacks = (list: readonly Held[], variant: Held): boolean =>
    !list.some((other) => other.sessionId === variant.sessionId && isSame(other, variant));
  for (const { sessionId } of before.filter((variant) => lacks(after, variant))) {
    db.run("DELETE FROM entry_variants WHERE entry_id = ? AND session_id = ?", id, sessionId);
  }
  for (const variant of after.filter((own) => lacks(before, own))) {
    runNamed(
      db,
      `INSERT INTO entry_variants (entry_id, session_id, root_id, tag, absent, retraction, fingerprint, tokens, body)
       SELECT id, :sessionId, root_id, tag, :absent, :retraction, :fingerprint, :tokens, :body FROM entries WHERE id = :id`,
      { ...variant, id },
    );
  }
}

/** Stores each holder's version, with `changed` as one of them, and no other. Returns the shared row before and after. */
function settle(db: Database, id: string, holders: readonly string[], changed?: Held): [Held, Held] | undefined {
  const shared = readShared(db, id);
  if (!shared) return undefined;
  const variants = db.all<Held>(`SELECT ${HELD} FROM entry_variants WHERE entry_id = ?`, id);
  const known = changed ? [changed, ...variants] : variants;
  const versions = (holders.length > 0 ? holders : [shared.sessionId]).map(
    (sessionId) => known.find((own) => own.sessionId === sessionId) ?? { ...shared, sessionId },
  );
  const shown = versions.filter(({ absent }) => !absent);
  const chosen = (shown.find(({ fingerprint }) => fingerprint === shared.fingerprint) ??
    shown[0] ??
    versions[0]) as Held;
  const differing = versions.filter((version) => !isSame(version, chosen));
  writeShared(db, id, shared, chosen);
  writeVariants(db, id, variants, differing);
  return [shared, chosen];
}

/** `holders` are the sessions that have the entry on their path, of which the others keep it as it was. */
export function changeEntry(db: Database, sessionId: string, change: EntryChange, holders: readonly string[]): void {
  const { row, message } = change;
  const changed = { ...row, sessionId, fingerprint: fingerprintOf(message), body: pack(message) };
  const [before, after] = settle(db, row.id, [...new Set([...holders, sessionId])], changed) ?? [];
  const oldWordsAreGone = before?.fingerprint !== after?.fingerprint && before?.retraction !== after?.retraction;
  if (oldWordsAreGone) withdrawFactsFrom(db, row.id);
}

/** After sessions have come to hold entries of a tree, or ceased to. */
export function settleVariants(
  db: Database,
  rootId: string,
  fromTag: number,
  holdersOf: (id: string) => string[],
): void {
  const sql = "SELECT DISTINCT entry_id AS id FROM entry_variants WHERE root_id = ? AND tag >= ?";
  for (const { id } of db.all<{ id: string }>(sql, rootId, fromTag)) settle(db, id, holdersOf(id));
}

/** A fork begins with its origin's versions. */
export function inheritVariants(db: Database, rootId: string, originId: string, forkId: string): void {
  db.run(
    `INSERT OR IGNORE INTO entry_variants (entry_id, session_id, root_id, tag, absent, retraction, fingerprint, tokens, body)
     SELECT entry_id, ?, root_id, tag, absent, retraction, fingerprint, tokens, body FROM entry_variants
     WHERE root_id = ? AND session_id = ?`,
    forkId,
    rootId,
    originId,
  );
}
