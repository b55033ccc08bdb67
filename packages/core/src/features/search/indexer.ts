import { sumOf } from "../../basics/numbers.ts";
import { refsAfter } from "../../store/documents.ts";
import type { Database } from "../../store/driver.ts";
import { movedDocuments, takeMovedDocument } from "../../store/moving.ts";
import { appendPassages, type NewPassage, ORIGINS, type Origin } from "../../store/passages.ts";
import type { Store } from "../../store/store.ts";
import { readValue, writeValue } from "../../store/values.ts";
import { documentsAfter, readDocument } from "./documents.ts";
import { emptyOutdatedIndex, isIndexCurrent, outdateIndex } from "./index-version.ts";
import { passagesOf } from "./passages.ts";

/** A command has no host to keep responsive, and fewer transactions are faster. */
const COMMAND_SLICE_MS = 200;
const MOVED_PER_WRITE = 500;

const cursorName = (origin: Origin): string => `indexed:${origin}`;
const cursorOf = (db: Database, origin: Origin): number => readValue<number>(db, cursorName(origin)) ?? 0;

function rewind(db: Database): void {
  for (const origin of ORIGINS) writeValue(db, cursorName(origin), 0);
}

/** Returns the number of documents that it took on. */
async function indexBatch(store: Store, origin: Origin, sliceMs: number): Promise<number> {
  const deadline = performance.now() + sliceMs;
  const cursor = store.read((db) => cursorOf(db, origin));
  const batch: { ref: number; projectId: string; thread: string; passages: NewPassage[] }[] = [];
  for (const document of documentsAfter(store, origin, cursor)) {
    const { ref, projectId, thread = `${origin} ${ref}` } = document;
    batch.push({ ref, projectId, thread, passages: passagesOf(store.db, document) });
    if (performance.now() > deadline) break;
  }
  if (batch.length === 0) return 0;
  await store.write((db) => {
    // Another process may have done the same work meanwhile, or deleted some of the rows.
    if (cursorOf(db, origin) !== cursor || !isIndexCurrent(db)) return;
    const remaining = new Set(refsAfter(db, origin, cursor, batch.length));
    const kept = batch.filter(({ ref, passages }) => remaining.has(ref) && passages.length > 0);
    for (const [thread, rows] of Map.groupBy(kept, (row) => row.thread)) {
      const passages = rows.flatMap((row) => row.passages);
      appendPassages(db, rows[0]?.projectId ?? "", origin, thread, passages);
    }
    writeValue(db, cursorName(origin), batch.at(-1)?.ref);
  });
  return batch.length;
}

/** Indexes again, in their new project, some documents that have moved. Returns how many. */
async function indexMoved(store: Store, origin: Origin, sliceMs: number): Promise<number> {
  const waiting = (db: Database): number[] => movedDocuments(db, origin, cursorOf(db, origin), MOVED_PER_WRITE);
  if (store.read(waiting).length === 0) return 0;
  return store.write((db) => {
    const deadline = performance.now() + sliceMs;
    let done = 0;
    for (const ref of isIndexCurrent(db) ? waiting(db) : []) {
      takeMovedDocument(db, origin, ref);
      const document = readDocument(db, origin, ref);
      const passages = document ? passagesOf(db, document) : [];
      if (document && passages.length > 0) {
        appendPassages(db, document.projectId, origin, document.thread ?? `${origin} ${ref}`, passages);
      }
      done++;
      if (performance.now() > deadline) break;
    }
    return done;
  });
}

export interface IndexOptions {
  /** How long the event loop may be held. */
  sliceMs?: number;
  signal?: AbortSignal;
  /** Gets the share that is done. */
  onProgress?: (share: number) => void;
}

/** Indexes all that is new in the store, for every project. Any number of processes may do so at once. */
export async function indexBacklog(store: Store, options: IndexOptions = {}): Promise<void> {
  const { sliceMs = COMMAND_SLICE_MS, signal, onProgress } = options;
  await store.settled();
  await emptyOutdatedIndex(store, rewind, signal);
  const total = onProgress
    ? sumOf(ORIGINS, (origin) => refsAfter(store.db, origin, cursorOf(store.db, origin)).length)
    : 0;
  const goesOn = (): boolean => !signal?.aborted && store.read(isIndexCurrent);
  let done = 0;
  for (const origin of ORIGINS) {
    for (let documents = 1; documents > 0 && goesOn(); done += documents) {
      if (done < total) onProgress?.(done / total);
      documents = (await indexBatch(store, origin, sliceMs)) || (await indexMoved(store, origin, sliceMs));
    }
  }
  onProgress?.(1);
}

/** Builds the keyword index anew. Vectors go with their passages, and are made again in the background. */
export async function rebuildIndex(store: Store): Promise<void> {
  await store.write(outdateIndex);
  await indexBacklog(store);
}
