import { DAY_MS } from "../config/duration.ts";
import { removeAbandonedWorkshops } from "./copies.ts";
import { faultOf } from "./driver.ts";
import { mergeIndex, UNPURGED } from "./passages.ts";
import type { Store } from "./store.ts";
import { readValue, writeValue } from "./values.ts";

const PAGES_PER_WRITE = 256;
const MERGED_PER_WRITE = 32;
const OPTIMIZE_EVERY_MS = DAY_MS;
const OPTIMIZED_AT = "optimized at";

/** FTS5 only marks a deleted passage, whose words stay in the index's pages until those are merged. */
async function purgeIndex(store: Store): Promise<void> {
  const deletion = store.read((db) => readValue<number>(db, UNPURGED));
  if (deletion === undefined) return;
  // A negative count begins a merge of everything, and positive ones go on with it.
  let pages = -MERGED_PER_WRITE;
  while (await store.write((db) => mergeIndex(db, pages))) pages = MERGED_PER_WRITE;
  await store.write((db) => db.run("DELETE FROM facts WHERE name = ? AND value = ?", UNPURGED, String(deletion)));
}

/** Gives the room of deleted rows back to the disk, a little in each write, and keeps SQLite's statistics fresh. */
export async function tidyStore(store: Store): Promise<void> {
  removeAbandonedWorkshops(store.path);
  await purgeIndex(store);
  // None is kept for new rows, since a free page may still hold deleted text.
  const free = store.read((db) => db.get<{ freelist_count: number }>("PRAGMA freelist_count"))?.freelist_count ?? 0;
  const writes = Math.ceil(free / PAGES_PER_WRITE);
  for (let write = 0; write < writes; write++) {
    await store.write((db) => db.exec(`PRAGMA incremental_vacuum(${PAGES_PER_WRITE})`));
  }

  if (Date.now() - (store.read((db) => readValue<number>(db, OPTIMIZED_AT)) ?? 0) > OPTIMIZE_EVERY_MS) {
    await store.write((db) => {
      // Looks at every table, not only those that this connection has used, and at few rows of each.
      db.exec("PRAGMA optimize = 0x10012");
      writeValue(db, OPTIMIZED_AT, Date.now());
    });
  }
  try {
    // The file shrinks, and old pages leave the log, only at a checkpoint. This one waits for nobody.
    store.db.exec("PRAGMA wal_checkpoint(TRUNCATE)");
  } catch (error) {
    if (faultOf(error) !== "busy") throw error;
  }
}
