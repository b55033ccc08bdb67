import { isOlder } from "../basics/version.ts";
import { type Database, transaction } from "./driver.ts";
import { FORMAT_1 } from "./format-1.ts";
import { migrateToFormat2 } from "./format-2.ts";

/** Migration N takes a store from format N to N + 1. All that are due run in one transaction. */
const MIGRATIONS: readonly ((db: Database) => void)[] = [(db) => db.exec(FORMAT_1), migrateToFormat2];

/** The first that can delete from an index without its text. On macOS, Bun uses the system's, which is that from 14. */
const OLDEST_SQLITE = "3.43";
const CONTENTLESS = "content = '', contentless_delete = 1,";

export const STORE_FORMAT: number = MIGRATIONS.length;

export const formatOf = (db: Database): number =>
  db.get<{ user_version: number }>("PRAGMA user_version")?.user_version ?? 0;

export class NewerStoreError extends Error {
  constructor(version: number) {
    super(`it has format ${version}, and this version of Magic Context reads up to ${MIGRATIONS.length}`);
  }
}

export class OldSqliteError extends Error {
  constructor() {
    super(`it needs SQLite ${OLDEST_SQLITE}, and this host's is older`);
  }
}

/** Returns the format, unless a newer version has migrated the store. */
export function checkFormat(db: Database): number {
  const format = formatOf(db);
  if (format > STORE_FORMAT) throw new NewerStoreError(format);
  return format;
}

/**
 * A write transaction. It checks the format under the lock, since a newer version may migrate the store at any time.
 * The "write permit" row tells the store's triggers that the check was made. No other process ever sees it.
 */
export function writing<T>(db: Database, work: () => T): T {
  return transaction(db, () => {
    checkFormat(db);
    db.run("INSERT INTO facts (name, value) VALUES ('write permit', 'true')");
    const result = work();
    db.run("DELETE FROM facts WHERE name = 'write permit'");
    return result;
  });
}

/** A store that is `temporary` may have an index that keeps its text, which any SQLite can delete from. */
export function migrate(db: Database, temporary: boolean, toFormat = STORE_FORMAT): void {
  const isOld = isOlder(
    db.get<{ version: string }>("SELECT sqlite_version() AS version")?.version ?? "",
    OLDEST_SQLITE,
  );
  if (isOld && !temporary) throw new OldSqliteError();
  const target: Database = isOld ? { ...db, exec: (sql) => db.exec(sql.replace(CONTENTLESS, "")) } : db;
  if (checkFormat(db) >= toFormat) return;
  transaction(db, () => {
    // Asked again under the lock, since another process may have got there first.
    for (const step of MIGRATIONS.slice(checkFormat(db), toFormat)) step(target);
    db.exec(`PRAGMA user_version = ${toFormat}`);
  });
}
