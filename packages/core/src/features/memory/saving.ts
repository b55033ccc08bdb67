import { InputError } from "../../basics/errors.ts";
import { ifInTime } from "../../basics/waiting.ts";
import type { Database } from "../../store/driver.ts";
import type { Store } from "../../store/store.ts";

const WAIT_MS = 3000;

/**
 * For a write that someone waits on and is then told of. Unless it reaches the file soon, it throws an InputError and
 * never happens: the queue would wait for ever on a full disk, and a store in memory forgets.
 */
export async function saveOrRefuse<T>(store: Store, work: (db: Database) => T): Promise<T> {
  let isWanted = true;
  const written = store.write((db) => (isWanted && !store.replaced ? { result: work(db) } : undefined));
  const saved = await ifInTime(WAIT_MS, written);
  if (saved) return saved.result;
  isWanted = false;
  const why = store.replaced ? "cannot be used, and `magic-context doctor` says why" : "is locked, read-only or full";
  throw new InputError(`Nothing was stored: the store ${why}.`);
}
