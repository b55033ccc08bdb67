// Keeps what a tree stores in line with the sessions that hold it.
import { sumOf } from "../basics/numbers.ts";
import { deleteCompartment, readDisputedCompartments, setCompartmentSession } from "./compartments.ts";
import type { Database } from "./driver.ts";
import { type Owner, readPath } from "./entries.ts";
import { changeEntry, type EntryChange, settleVariants } from "./variants.ts";

interface Link {
  id: string;
  parentId: string | null;
}

interface TreeRow extends Link {
  sessionId: string;
  abandoned: number;
}

/** The sessions that have an entry on their path: the oldest first, and missing ones last. */
type HoldersOf = (entryId: string) => string[];

const sessionsOn = (db: Database, rootId: string): { id: string; headId: string }[] =>
  db.all(
    "SELECT id, head_id AS headId FROM sessions WHERE root_id = ? ORDER BY missing_since IS NOT NULL, created_at",
    rootId,
  );

const rowsFrom = (db: Database, rootId: string, fromTag: number): TreeRow[] =>
  db.all(
    "SELECT id, parent_id AS parentId, session_id AS sessionId, abandoned FROM entries WHERE root_id = ? AND tag >= ?",
    rootId,
    fromTag,
  );

/** An entry and all that follows it, on any branch. */
const descendantsOf = (db: Database, rootId: string, entryId: string): Link[] =>
  db.all(
    `WITH RECURSIVE below AS (
       SELECT id, parent_id, tag FROM entries WHERE id = ?2
       UNION ALL SELECT e.id, e.parent_id, e.tag FROM below
       CROSS JOIN entries e ON e.root_id = ?1 AND e.tag = below.tag + 1 AND +e.parent_id = below.id
     ) SELECT id, parent_id AS parentId FROM below`,
    rootId,
    entryId,
  );

/** It answers for the entries in `readLinks`, which must include all that follow them. They are read when first needed. */
function holdersAmong(db: Database, rootId: string, readLinks: () => readonly Link[]): HoldersOf {
  let paths: { sessionId: string; ids: Set<string> }[] | undefined;
  const walk = (): NonNullable<typeof paths> => {
    const parents = new Map(readLinks().map(({ id, parentId }) => [id, parentId]));
    return sessionsOn(db, rootId).map(({ id: sessionId, headId }) => {
      const ids = new Set<string>();
      for (let id: string | null | undefined = headId; id; id = parents.get(id)) ids.add(id);
      return { sessionId, ids };
    });
  };
  return (entryId) => {
    paths ??= walk();
    return paths.filter(({ ids }) => ids.has(entryId)).map(({ sessionId }) => sessionId);
  };
}

/** Records how a session now has some entries of its path. Other sessions keep them as they were. */
export function changeEntries(db: Database, { rootId, sessionId }: Owner, changes: readonly EntryChange[]): void {
  const [first] = changes.toSorted((a, b) => a.row.tag - b.row.tag);
  if (!first) return;
  const isShared = sessionsOn(db, rootId).some(({ id }) => id !== sessionId);
  const holdersOf = holdersAmong(db, rootId, () => descendantsOf(db, rootId, first.row.id));
  for (const change of changes) changeEntry(db, sessionId, change, isShared ? holdersOf(change.row.id) : []);
}

/**
 * Deletes the compartments from `fromTag` on whose entries no session still has as they were summarised, and returns
 * their ids. What the user has deleted or reworded must not live on in a summary.
 */
export function settleCompartments(
  db: Database,
  rootId: string,
  fromTag: number,
  holdersOf: HoldersOf = holdersAmong(db, rootId, () => rowsFrom(db, rootId, fromTag)),
): number[] {
  const deleted: number[] = [];
  for (const { id, entryId, readFrom, retractions } of readDisputedCompartments(db, rootId, fromTag)) {
    const agrees = (sessionId: string): boolean =>
      sumOf(readPath(db, sessionId, entryId, readFrom), (row) => row.retraction) === retractions;
    const holders = holdersOf(entryId);
    const reader = holders.find(agrees);
    if (reader || holders.length === 0) setCompartmentSession(db, id, reader);
    else deleted.push(id);
  }
  for (const id of deleted) deleteCompartment(db, id);
  return deleted;
}

/**
 * After a fork, an undo or a deletion: an entry on no session's path is abandoned, and one that no remaining session
 * ever held is deleted with all that hangs on it. Entries before `fromTag` are known to be in line.
 */
export function reconcileTree(db: Database, rootId: string, fromTag = 1): void {
  const rows = rowsFrom(db, rootId, fromTag);
  const parents = new Map(rows.map((row) => [row.id, row.parentId]));
  const owners = new Map<string, string>();
  const claim = (fromId: string, sessionId: string): void => {
    for (let id: string | null | undefined = fromId; id && !owners.has(id); id = parents.get(id)) {
      owners.set(id, sessionId);
    }
  };
  for (const session of sessionsOn(db, rootId)) claim(session.headId, session.id);
  const current = new Set(owners.keys());
  // A session that undid its first turn has left this tree, and may still come back to it.
  const formerOwners = [...new Set(rows.map((row) => row.sessionId))];
  const remaining = new Set(formerOwners.filter((id) => db.get("SELECT 1 FROM sessions WHERE id = ?", id)));
  for (const row of rows) if (remaining.has(row.sessionId)) claim(row.id, row.sessionId);

  for (const { id, sessionId, abandoned } of rows) {
    const owner = owners.get(id);
    const isAbandoned = Number(!current.has(id));
    if (!owner) db.run("DELETE FROM entries WHERE id = ?", id);
    else if (owner !== sessionId || isAbandoned !== abandoned) {
      db.run("UPDATE entries SET session_id = ?, abandoned = ? WHERE id = ?", owner, isAbandoned, id);
    }
  }
  const lostEntries = rows.some(({ id }) => !owners.has(id));
  for (const table of lostEntries ? ["compartments", "marks", "attachment_sheets", "entry_variants"] : []) {
    db.run(`DELETE FROM ${table} WHERE root_id = ? AND NOT EXISTS (SELECT 1 FROM entries WHERE id = entry_id)`, rootId);
  }
  const holdersOf = holdersAmong(db, rootId, () => rows);
  settleVariants(db, rootId, fromTag, holdersOf);
  settleCompartments(db, rootId, fromTag, holdersOf);
}
