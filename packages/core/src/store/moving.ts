// Takes sessions, memories and notes from one project to another. No id changes, so all that hangs on them stays valid.
import { basename } from "node:path";
import type { Checkout } from "./checkouts.ts";
import type { Database } from "./driver.ts";
import { insertChange, listMemories, type Memory, nextBatch } from "./memories.ts";
import { ORIGINS, type Origin } from "./passages.ts";
import { hasProject } from "./projects.ts";

/** In all SQL here, ?1 is the project that rows leave and ?2 the one that they enter. */
type Route = [from: string, to: string];

const ARRIVED = "(SELECT id FROM checkouts WHERE project_id = ?2)";
const STAYING = "(SELECT id FROM checkouts WHERE project_id = ?1)";
const learntIn = (checkouts: string): string =>
  `id IN (SELECT memory_id FROM memory_checkouts WHERE checkout_id IN ${checkouts})`;

/** Conditions on the rows of a project that say which of them leave it. */
interface Leaving {
  sessions: string;
  entries: string;
  memories: string;
  notes: string;
}

const EVERYTHING: Leaving = { sessions: "true", entries: "true", memories: "true", notes: "true" };
const OF_ARRIVED_CHECKOUTS: Leaving = {
  sessions: `checkout_id IN ${ARRIVED}`,
  entries: `session_id IN (SELECT id FROM sessions WHERE checkout_id IN ${ARRIVED})`,
  memories: `${learntIn(ARRIVED)} AND NOT ${learntIn(STAYING)}`,
  notes: `checkout_id IN ${ARRIVED}`,
};

/** The index and the vectors of a project stay behind, emptied. Commits are read again from git. */
const NOT_MOVED = ["search_projects", "vector_spaces", "commits"];

/** Takes the leaving documents out of the index, and queues them for the indexer. */
function unindex(db: Database, route: Route, leaving: Leaving): void {
  const idsIn = (table: keyof Leaving): string =>
    `(SELECT id FROM ${table} WHERE project_id = ?1 AND project_id != ?2 AND ${leaving[table]})`;
  const refs: Partial<Record<Origin, string>> = {
    memory_changes: `SELECT max(id) AS ref FROM memory_changes WHERE memory_id IN ${idsIn("memories")} GROUP BY memory_id`,
    note_versions: `SELECT id AS ref FROM note_versions WHERE note_id IN ${idsIn("notes")}`,
    compartments: `SELECT id AS ref FROM compartments WHERE entry_id IN ${idsIn("entries")}`,
    entries: `SELECT seq AS ref FROM entries WHERE id IN ${idsIn("entries")}`,
    entry_variants: `SELECT seq AS ref FROM entry_variants WHERE entry_id IN ${idsIn("entries")}`,
  };
  for (const [origin, select] of Object.entries(refs)) {
    const place = ORIGINS.indexOf(origin as Origin);
    db.run(`INSERT OR IGNORE INTO moved_documents SELECT ${place}, ref FROM (${select})`, ...route);
  }
  db.run("DELETE FROM passages WHERE (origin, ref) IN (SELECT origin, ref FROM moved_documents)");
  db.run("DELETE FROM commits WHERE project_id = ?", route[0]);
}

/** Copies the rows that have `key` equal to `id`, with new ids and with `changes` as SQL for some columns. */
function copyRows(db: Database, table: string, key: string, id: number, changes: Record<string, string>): number {
  const columns = db.all<{ name: string }>("SELECT name FROM pragma_table_info(?) WHERE NOT pk", table);
  const names = columns.map(({ name }) => name);
  const values = names.map((name) => changes[name] ?? name);
  const sql = `INSERT INTO ${table} (${names}) SELECT ${values} FROM ${table} WHERE ${key} = ? ORDER BY id`;
  return db.run(sql, id).lastInsertRowid;
}

/** A memory that was learnt on both sides becomes two, one for each. */
function divideSharedMemories(db: Database, route: Route): void {
  const shared = `SELECT id FROM memories WHERE project_id = ?1 AND ${learntIn(ARRIVED)} AND ${learntIn(STAYING)}`;
  for (const { id } of db.all<{ id: number }>(shared, ...route)) {
    const links = db.all<{ id: string }>("SELECT checkout_id AS id FROM memory_checkouts WHERE memory_id = ?", id);
    const copyId = copyRows(db, "memories", "id", id, {});
    copyRows(db, "memory_changes", "memory_id", id, { memory_id: "(SELECT max(id) FROM memories)" });
    db.run("DELETE FROM memory_checkouts WHERE memory_id IN (?, ?)", id, copyId);
    const link = "INSERT INTO memory_checkouts SELECT iif(project_id = ?, ?, ?), id FROM checkouts WHERE id = ?";
    for (const checkout of links) db.run(link, route[1], copyId, id, checkout.id);
  }
}

/** Of active memories with the very same words, the most useful stays. */
function retireTwins(db: Database, projectId: string): void {
  const batch = nextBatch(db);
  for (const alike of Map.groupBy(listMemories(db, projectId), ({ content }) => content).values()) {
    const [kept, ...twins] = alike as [Memory, ...Memory[]];
    for (const twin of twins) {
      const about = { batch, action: "merge", actor: "import", runId: null, task: null, at: Date.now() } as const;
      const state = { status: "merged", anchorId: null, reason: `merged into ${kept.id}` } as const;
      insertChange(db, { ...twin, ...about, ...state, memoryId: twin.id }, "");
      const inherit =
        "INSERT OR IGNORE INTO memory_checkouts SELECT ?, checkout_id FROM memory_checkouts WHERE memory_id = ?";
      db.run(inherit, kept.id, twin.id);
    }
  }
}

/** A plan holds the text of memories. Without one a session folds once, from what its project has now. */
function dropPlans(db: Database, projectId: string): void {
  const roots = "SELECT root_id FROM sessions WHERE project_id = ?";
  db.run(`DELETE FROM marks WHERE kind = 'plan' AND root_id IN (${roots})`, projectId);
  // A host that has the session open then reads it again.
  db.run("UPDATE sessions SET updated_at = updated_at + 1 WHERE project_id = ?", projectId);
}

function moveEverything(db: Database, route: Route): void {
  unindex(db, route, EVERYTHING);
  const tables = db.all<{ name: string }>(
    `SELECT t.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' AND c.name = 'project_id'`,
  );
  for (const { name } of tables.filter((table) => !NOT_MOVED.includes(table.name))) {
    db.run(`UPDATE OR IGNORE ${name} SET project_id = ?2 WHERE project_id = ?1`, ...route);
    db.run(`DELETE FROM ${name} WHERE project_id = ?`, route[0]);
  }
  retireTwins(db, route[1]);
}

/** Moves what belongs to checkouts that are now in the other project. */
function moveAfterCheckouts(db: Database, route: Route): void {
  dropPlans(db, route[0]);
  divideSharedMemories(db, route);
  unindex(db, route, OF_ARRIVED_CHECKOUTS);
  for (const [table, isLeaving] of Object.entries(OF_ARRIVED_CHECKOUTS)) {
    db.run(`UPDATE ${table} SET project_id = ?2 WHERE project_id = ?1 AND ${isLeaving}`, ...route);
  }
  db.run(
    `UPDATE memory_changes SET project_id = ?2, run_id = NULL
     WHERE project_id = ?1 AND memory_id IN (SELECT id FROM memories WHERE project_id = ?2)`,
    ...route,
  );
  db.run(`UPDATE project_places SET project_id = ?2 WHERE project_id = ?1 AND checkout_id IN ${ARRIVED}`, ...route);
  retireTwins(db, route[1]);
}

/** A project may have had its name from a checkout that has left. */
function nameAfterOldestCheckout(db: Database, projectId: string): void {
  const oldest = "SELECT path FROM checkouts WHERE project_id = ? AND path IS NOT NULL ORDER BY rowid";
  const path = db.get<{ path: string }>(oldest, projectId)?.path;
  if (path) db.run("UPDATE projects SET name = ? WHERE id = ?", basename(path), projectId);
}

/** With all that was learnt in them. The last to leave a project takes whatever else it has. */
export function moveCheckouts(db: Database, checkouts: readonly Pick<Checkout, "id">[], to: string): void {
  const movers = "id IN (SELECT value FROM json_each(?1))";
  const ids = JSON.stringify(checkouts.map(({ id }) => id));
  const sources = db.all<{ id: string }>(
    `SELECT DISTINCT project_id AS id FROM checkouts WHERE ${movers} AND project_id != ?2`,
    ids,
    to,
  );
  for (const { id: from } of sources) {
    const isLast = !db.get(`SELECT 1 FROM checkouts WHERE NOT ${movers} AND project_id = ?2`, ids, from);
    // A new clone has had no project yet, and so has nothing to bring.
    if (!hasProject(db, from)) db.run("UPDATE checkouts SET project_id = ? WHERE project_id = ?", to, from);
    else if (isLast) moveEverything(db, [from, to]);
    else {
      db.run(
        `UPDATE checkouts SET parted_from = ?2, project_id = ?3 WHERE ${movers} AND project_id = ?2`,
        ids,
        from,
        to,
      );
      moveAfterCheckouts(db, [from, to]);
      nameAfterOldestCheckout(db, from);
    }
  }
}

/** Makes another project part of a checkout's. The two then stay together, whatever becomes of their origins. */
export function joinProject(db: Database, { id, projectId }: Pick<Checkout, "id" | "projectId">, other: string): void {
  db.run(
    `UPDATE checkouts SET bond = ?1 WHERE id = ?1 OR project_id = ?2 OR bond = (SELECT bond FROM checkouts WHERE id = ?1)`,
    id,
    other,
  );
  moveEverything(db, [other, projectId]);
}

/** Gives a session to a checkout, with its subagents, its notes and the memories that were learnt in it. */
export function moveSession(
  db: Database,
  sessionId: string,
  { id, projectId }: Pick<Checkout, "id" | "projectId">,
): void {
  const from = db.get<{ id: string }>("SELECT project_id AS id FROM sessions WHERE id = ?", sessionId)?.id;
  if (from === undefined || from === projectId) return;
  const sessions = `(WITH RECURSIVE own (id) AS (SELECT ?1 UNION SELECT s.id FROM sessions s JOIN own ON s.parent_id = own.id)
    SELECT id FROM own)`;
  const entries = `(SELECT id FROM entries WHERE session_id IN ${sessions})`;
  const learnings = `SELECT memory_id FROM memory_changes WHERE project_id = ?2 AND status = 'active'
    AND (action = 'write' OR action = 'merge' OR actor NOT IN ('dreamer', 'history'))`;
  const learntHere = `${learnings} AND anchor_id IN ${entries}`;
  const learntElsewhere = `${learnings} AND (action = 'merge' OR ifnull(anchor_id, '') NOT IN ${entries})`;
  db.run(`DELETE FROM memory_checkouts WHERE memory_id IN (${learntHere} EXCEPT ${learntElsewhere})`, sessionId, from);
  db.run(`INSERT OR IGNORE INTO memory_checkouts SELECT memory_id, ?3 FROM (${learntHere})`, sessionId, from, id);
  db.run(`UPDATE notes SET checkout_id = ?2 WHERE session_id IN ${sessions} OR entry_id IN ${entries}`, sessionId, id);
  db.run(`UPDATE sessions SET checkout_id = ?2 WHERE id IN ${sessions}`, sessionId, id);
  moveAfterCheckouts(db, [from, projectId]);
}

/** In the order that they were written. Those past the indexer's cursor in their table are left for later. */
export const movedDocuments = (db: Database, origin: Origin, throughRef: number, limit: number): number[] =>
  db
    .all<{ ref: number }>(
      "SELECT ref FROM moved_documents WHERE origin = ? AND ref <= ? ORDER BY ref LIMIT ?",
      ORIGINS.indexOf(origin),
      throughRef,
      limit,
    )
    .map(({ ref }) => ref);

/** Takes one off the queue, and out of the index, where a batch that was under way may have put it meanwhile. */
export function takeMovedDocument(db: Database, origin: Origin, ref: number): void {
  for (const table of ["moved_documents", "passages"]) {
    db.run(`DELETE FROM ${table} WHERE origin = ? AND ref = ?`, ORIGINS.indexOf(origin), ref);
  }
}
