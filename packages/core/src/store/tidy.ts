import { faultOf } from "./driver.ts";
import { readFact, writeFact } from "./facts.ts";
import type { Store } from "./store.ts";

/** Up to this many free pages, 2 MB, are kept for new rows. */
export const SPARE_PAGES = 512;
const PAGES_PER_WRITE = 256;
const OPTIMIZE_EVERY_MS = 86_400_000;
const OPTIMIZED_AT = "optimized at";

/** Gives the room of deleted rows back to the disk, a little in each write, and keeps SQLite's statistics fresh. */
export async function tidyStore(store: Store): Promise<void> {
  const freePages = (): number =>
    store.read((db) => db.get<{ freelist_count: number }>("PRAGMA freelist_count"))?.freelist_count ?? 0;
  const writes = Math.ceil((freePages() - SPARE_PAGES) / PAGES_PER_WRITE);
  for (let write = 0; write < writes; write++)
    await store.write((db) => db.exec(`PRAGMA incremental_vacuum(${PAGES_PER_WRITE})`));

  if (Date.now() - (store.read((db) => readFact<number>(db, OPTIMIZED_AT)) ?? 0) > OPTIMIZE_EVERY_MS) {
    await store.write((db) => {
      // Looks at every table, not only those that this connection has used, and at few rows of each.
      db.exec("PRAGMA optimize = 0x10012");
      writeFact(db, OPTIMIZED_AT, Date.now());
    });
  }
  try {
    // The file shrinks only at a checkpoint. This one waits for nobody.
    if (writes > 0) store.db.exec("PRAGMA wal_checkpoint(TRUNCATE)");
  } catch (error) {
    if (faultOf(error) !== "busy") throw error;
  }
}
