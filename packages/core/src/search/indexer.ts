import type { Database } from "../store/driver.ts";
import { readFact, writeFact } from "../store/facts.ts";
import { appendPassages, type NewPassage, ORIGIN } from "../store/passages.ts";
import type { Store } from "../store/store.ts";
import { sumOf } from "../text/numbers.ts";
import { ORIGINS, type Origin } from "./origins.ts";
import { passagesOf } from "./passages.ts";

/** How long a host's event loop may be held. A command, which has nothing else to do, takes longer slices. */
const HOST_SLICE_MS = 8;
const ROWS_PER_MS = 8;

const cursorName = ({ table }: Origin): string => `indexed:${table}`;
const cursorOf = (db: Database, origin: Origin): number => readFact<number>(db, cursorName(origin)) ?? 0;

function freshRows(db: Database, origin: Origin, limit: number): number[] {
  const { table, cursorColumn } = origin;
  const select = `SELECT ${cursorColumn} AS ref FROM ${table} WHERE ${cursorColumn} > ? ORDER BY 1 LIMIT ?`;
  return db.all<{ ref: number }>(select, cursorOf(db, origin), limit).map(({ ref }) => ref);
}

export const unindexedRows = (db: Database): number => sumOf(ORIGINS, (origin) => freshRows(db, origin, -1).length);

interface Prepared {
  ref: number;
  projectId: string;
  thread: string;
  passages: NewPassage[];
}

async function prepare(store: Store, { table, read }: Origin, ref: number): Promise<Prepared> {
  const document = store.read((db) => read(db, ref));
  const passages = document ? await Array.fromAsync(passagesOf(document, ORIGIN[table], ref)) : [];
  return { ref, projectId: document?.projectId ?? "", thread: document?.thread ?? `${table} ${ref}`, passages };
}

/** Returns the number of rows that it took on. */
async function indexBatch(store: Store, origin: Origin, sliceMs: number): Promise<number> {
  const deadline = performance.now() + sliceMs;
  const [cursor, refs] = store.read(
    (db) => [cursorOf(db, origin), freshRows(db, origin, sliceMs * ROWS_PER_MS)] as const,
  );
  const batch: Prepared[] = [];
  for (const ref of refs) {
    batch.push(await prepare(store, origin, ref));
    if (performance.now() > deadline) break;
  }
  if (batch.length === 0) return 0;
  await store.write((db) => {
    // Another process may have done the same work meanwhile, or deleted some of the rows.
    if (cursorOf(db, origin) !== cursor) return;
    const remaining = new Set(freshRows(db, origin, batch.length));
    const kept = batch.filter(({ ref, passages }) => remaining.has(ref) && passages.length > 0);
    for (const [thread, rows] of Map.groupBy(kept, (row) => row.thread)) {
      const passages = rows.flatMap((row) => row.passages);
      appendPassages(db, (rows[0] as Prepared).projectId, thread, passages);
    }
    writeFact(db, cursorName(origin), batch.at(-1)?.ref);
  });
  return batch.length;
}

export interface IndexOptions {
  sliceMs?: number;
  signal?: AbortSignal;
  onRows?: (rows: number) => void;
}

/** Indexes all that is new in the store, for every project. Any number of processes may do so at once. */
export async function indexBacklog(
  store: Store,
  { sliceMs = HOST_SLICE_MS, signal, onRows }: IndexOptions = {},
): Promise<void> {
  for (const origin of ORIGINS) {
    while (!signal?.aborted) {
      const rows = await indexBatch(store, origin, sliceMs);
      if (rows === 0) break;
      onRows?.(rows);
    }
  }
}

/** Builds the keyword index anew. Vectors go with their passages, and are made again in the background. */
export async function rebuildIndex(store: Store, onRows?: IndexOptions["onRows"]): Promise<void> {
  await store.write((db) => {
    // Serial numbers go on from where they were, since other processes remember the ids that they have seen.
    db.exec(`INSERT INTO passage_terms (passage_terms) VALUES ('delete-all');
      DELETE FROM vector_spaces; DELETE FROM passages; UPDATE search_projects SET passages = 0`);
    for (const origin of ORIGINS) writeFact(db, cursorName(origin), 0);
  });
  await indexBacklog(store, { sliceMs: 200, onRows });
}
