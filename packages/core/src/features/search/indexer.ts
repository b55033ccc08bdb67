import { setImmediate as yieldToHost } from "node:timers/promises";
import { sumOf } from "../../basics/numbers.ts";
import { projectOfDocument, refsAfter } from "../../store/documents.ts";
import { type Database, inOneRead } from "../../store/driver.ts";
import { movedDocuments, takeMovedDocument } from "../../store/moving.ts";
import { appendPassages, type NewPassage, ORIGINS, type Origin } from "../../store/passages.ts";
import type { Store } from "../../store/store.ts";
import { readValue, writeValue } from "../../store/values.ts";
import { type Document, documentsAfter, readDocument } from "./documents.ts";
import { emptyOutdatedIndex, isIndexCurrent, outdateIndex } from "./index-version.ts";
import { passagesInSteps, passagesOf } from "./passages.ts";

/** A command has no host to keep responsive, and fewer transactions are faster. */
const COMMAND_SLICE_MS = 200;
const MOVED_PER_WRITE = 500;
/** Writing terms takes several times as long as finding them. Chinese has two for each character. */
const WRITTEN_PER_MS = { terms: 800, chars: 500 };

interface Pace {
  sliceMs: number;
  signal?: AbortSignal;
}

/** How many passages of a long document are in the index. */
const NO_PROGRESS = { ref: 0, passages: 0 };
const QUEUES = ["new", "moved"] as const;
const progressName = (origin: Origin, queue: Turn["queue"]): string => `indexing ${queue}:${origin}`;

const cursorName = (origin: Origin): string => `indexed:${origin}`;
const cursorOf = (db: Database, origin: Origin): number => readValue<number>(db, cursorName(origin)) ?? 0;

function rewind(db: Database): void {
  for (const origin of ORIGINS) {
    writeValue(db, cursorName(origin), 0);
    for (const queue of QUEUES) writeValue(db, progressName(origin, queue), NO_PROGRESS);
  }
}

const isLong = ({ parts }: Document, { sliceMs }: Pace): boolean =>
  sumOf(parts, ({ text }) => text.length) > sliceMs * WRITTEN_PER_MS.chars;

/** Is told of passages as they are made, and says when they are all that one slice can make or write. */
function sliceMeter({ sliceMs }: Pace): (made: readonly NewPassage[]) => boolean {
  const deadline = performance.now() + sliceMs;
  let terms = 0;
  return (made) => {
    terms += sumOf(made, ({ size }) => size);
    return terms >= sliceMs * WRITTEN_PER_MS.terms || performance.now() > deadline;
  };
}

/** A document's place at the head of a queue. */
interface Turn {
  origin: Origin;
  queue: (typeof QUEUES)[number];
  isNext(db: Database): boolean;
  finish(db: Database): void;
}

/** Indexes a document in many writes. Any process may go on from where another has stopped. */
async function indexLong(store: Store, document: Document, turn: Turn, pace: Pace): Promise<void> {
  const { origin, queue } = turn;
  const { ref, projectId, thread = `${origin} ${ref}` } = document;
  const writtenIn = (db: Database): number => {
    const progress = readValue<typeof NO_PROGRESS>(db, progressName(origin, queue));
    return progress?.ref === ref ? progress.passages : 0;
  };
  const steps = passagesInSteps(store.db, document);
  for (let made = 0, isDone = false; !isDone && !pace.signal?.aborted; ) {
    await yieldToHost();
    const slice = nextSlice(steps, pace);
    const { passages } = slice;
    const madeBefore = made;
    made += passages.length;
    isDone = slice.isDone;
    if (made <= store.read(writtenIn) && !isDone) continue;
    const isDue = await store.write((db) => {
      // Another process may have finished it meanwhile, deleted it, moved it or begun the index anew.
      const written = writtenIn(db);
      const isNext = turn.isNext(db) && projectOfDocument(db, origin, ref) === projectId;
      if (!isNext || !isIndexCurrent(db) || written < madeBefore) return false;
      appendPassages(db, projectId, origin, thread, passages.slice(written - madeBefore));
      writeValue(db, progressName(origin, queue), isDone ? NO_PROGRESS : { ref, passages: Math.max(written, made) });
      if (isDone) turn.finish(db);
      return true;
    });
    if (!isDue) return;
  }
}

function nextSlice(steps: Iterator<NewPassage | undefined>, pace: Pace): { passages: NewPassage[]; isDone: boolean } {
  const isFull = sliceMeter(pace);
  const passages: NewPassage[] = [];
  for (let step = steps.next(); !step.done; step = steps.next()) {
    const made = step.value ? [step.value] : [];
    passages.push(...made);
    if (isFull(made)) return { passages, isDone: false };
  }
  return { passages, isDone: true };
}

interface Cut {
  ref: number;
  projectId: string;
  thread: string;
  passages: NewPassage[];
}

/** Cuts `first` and the next documents into passages, until the slice is full or one needs slices of its own. */
function cutBatch(
  db: Database,
  origin: Origin,
  first: Document,
  rest: Iterator<Document | undefined>,
  pace: Pace,
): Cut[] {
  const isFull = sliceMeter(pace);
  const batch: Cut[] = [];
  for (let next: Document | undefined = first; next && !isLong(next, pace); next = rest.next().value) {
    const { ref, projectId, thread = `${origin} ${ref}` } = next;
    const passages = passagesOf(db, next);
    batch.push({ ref, projectId, thread, passages });
    if (isFull(passages)) break;
  }
  return batch;
}

/** Returns the number of documents that it took on. */
async function indexBatch(store: Store, origin: Origin, pace: Pace): Promise<number> {
  const cursor = store.read((db) => cursorOf(db, origin));
  const documents = documentsAfter(store, origin, cursor);
  let step = documents.next();
  for (; !step.done && !step.value; step = documents.next()) await yieldToHost();
  const first: Document | undefined = step.value;
  if (!first) return 0;
  if (isLong(first, pace)) {
    const isNext = (db: Database): boolean => cursorOf(db, origin) === cursor;
    const finish = (db: Database): void => writeValue(db, cursorName(origin), first.ref);
    await indexLong(store, first, { origin, queue: "new", isNext, finish }, pace);
    return 1;
  }
  const batch = inOneRead(store.db, () => cutBatch(store.db, origin, first, documents, pace));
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
async function indexMoved(store: Store, origin: Origin, pace: Pace): Promise<number> {
  const waiting = (db: Database): number[] => movedDocuments(db, origin, cursorOf(db, origin), MOVED_PER_WRITE);
  const [firstRef] = store.read(waiting);
  if (firstRef === undefined) return 0;
  const first = store.read((db) => readDocument(db, origin, firstRef));
  if (first && isLong(first, pace)) {
    const isNext = (db: Database): boolean => waiting(db).includes(firstRef);
    const finish = (db: Database): void => takeMovedDocument(db, origin, firstRef);
    await indexLong(store, first, { origin, queue: "moved", isNext, finish }, pace);
    return 1;
  }
  return store.write((db) => {
    const isFull = sliceMeter(pace);
    let done = 0;
    for (const ref of isIndexCurrent(db) ? waiting(db) : []) {
      const document = readDocument(db, origin, ref);
      if (done > 0 && document && isLong(document, pace)) break;
      takeMovedDocument(db, origin, ref);
      const passages = document ? passagesOf(db, document) : [];
      if (document && passages.length > 0) {
        appendPassages(db, document.projectId, origin, document.thread ?? `${origin} ${ref}`, passages);
      }
      done++;
      if (isFull(passages)) break;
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
      // Or the next slice would follow the last one's write without a break.
      await yieldToHost();
      documents =
        (await indexBatch(store, origin, { sliceMs, signal })) ||
        (await indexMoved(store, origin, { sliceMs, signal }));
    }
  }
  onProgress?.(1);
}

/** Builds the keyword index anew. Vectors go with their passages, and are made again in the background. */
export async function rebuildIndex(store: Store): Promise<void> {
  await store.write(outdateIndex);
  await indexBacklog(store);
}
