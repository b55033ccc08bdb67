import type { Database } from "../../store/driver.ts";
import { deletePassages, type ProjectIndex, readProjectIndex } from "../../store/passages.ts";
import type { Store } from "../../store/store.ts";
import { readValue, writeValue } from "../../store/values.ts";

/**
 * Raise it when a stored text would be cut, redacted or turned into terms differently. An index of a lower version is
 * then never read, and is built anew in the background. Release 0.1.0 recorded none, which counts as 1.
 */
export const INDEX_VERSION = 4;

const VERSION = "index version";
const DELETED_PER_WRITE = 500;

const versionOf = (db: Database): number => readValue<number>(db, VERSION) ?? 1;

/** A passage is only a range of its document, so under other rules it could even point at a secret. */
export const isIndexCurrent = (db: Database): boolean => versionOf(db) === INDEX_VERSION;

export const outdateIndex = (db: Database): void => writeValue(db, VERSION, 0);

/** Empties an outdated index in short writes. `onEmpty` runs in the last, which makes the index current. */
export async function emptyOutdatedIndex(
  store: Store,
  onEmpty: (db: Database) => void,
  signal?: AbortSignal,
): Promise<void> {
  if (store.read(versionOf) > INDEX_VERSION)
    throw new Error("A newer Magic Context has rebuilt the search index. Update Magic Context here, and restart.");
  const isOutdated = (db: Database): boolean => versionOf(db) < INDEX_VERSION;
  while (store.read(isOutdated) && !signal?.aborted) {
    await store.write((db) => {
      // Another process may have finished meanwhile.
      if (!isOutdated(db) || deletePassages(db, DELETED_PER_WRITE)) return;
      onEmpty(db);
      writeValue(db, VERSION, INDEX_VERSION);
    });
  }
}

/** A project's part of the index, or about so many of its newest passages. Undefined while none may be read. */
export const usableIndex = (store: Store, projectId: string, newest?: number): ProjectIndex | undefined =>
  store.read((db) => (isIndexCurrent(db) ? readProjectIndex(db, projectId, newest) : undefined));
