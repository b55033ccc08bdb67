import { isOlder } from "../text/version.ts";
import { type Database, transaction } from "./driver.ts";
import { FORMAT_1 } from "./format-1.ts";

/** Migration N takes a store from format N to N + 1. All that are due run in one transaction. */
const MIGRATIONS: readonly ((db: Database) => void)[] = [(db) => db.exec(FORMAT_1)];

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

function pendingMigrations(db: Database): typeof MIGRATIONS {
  const format = formatOf(db);
  if (format > STORE_FORMAT) throw new NewerStoreError(format);
  return MIGRATIONS.slice(format);
}

/** A store that is `temporary` may have an index that keeps its text, which any SQLite can delete from. */
export function migrate(db: Database, temporary: boolean): void {
  const isOld = isOlder(
    db.get<{ version: string }>("SELECT sqlite_version() AS version")?.version ?? "",
    OLDEST_SQLITE,
  );
  if (isOld && !temporary) throw new OldSqliteError();
  const target: Database = isOld ? { ...db, exec: (sql) => db.exec(sql.replace(CONTENTLESS, "")) } : db;
  if (pendingMigrations(db).length === 0) return;
  transaction(db, () => {
    // Asked again under the lock, since another process may have got there first.
    for (const step of pendingMigrations(db)) step(target);
    db.exec(`PRAGMA user_version = ${STORE_FORMAT}`);
  });
}
