import { copyFileSync, existsSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "../basics/errors.ts";
import { makeWorkshop, newDamagedCopyPath, removeAbandonedWorkshops } from "./copies.ts";
import { type Database, faultOf, openDatabase, type SqlValue } from "./driver.ts";
import { attempt, mendSchema } from "./mend-schema.ts";
import { writing } from "./migrations.ts";
import { unpack } from "./packing.ts";
import { connect } from "./store.ts";

type Row = Record<string, SqlValue>;

/** What the index is rebuilt from is copied; the index itself is not. */
const NOT_COPIED = /^(?:sqlite_|passage|vector|search_projects$|note_versions$)/;
const PACKED_COLUMNS: Record<string, string> = { entries: "body", entry_variants: "body", marks: "value" };
/** Past a damaged page this many row numbers are tried one by one, and after that in growing strides. */
const SINGLE_TRIES = 5000;

/** The first few faults that SQLite finds in the file. None if it is sound. */
export const integrityComplaints = (db: Database): string[] =>
  db
    .all<{ integrity_check: string }>("PRAGMA integrity_check(5)")
    .map((row) => row.integrity_check)
    .filter((line) => line !== "ok");

export const countRows = (db: Database, table: "sessions" | "passages" | "passage_terms"): number =>
  db.get<{ rows: number }>(`SELECT count(*) AS rows FROM ${table}`)?.rows ?? 0;

function* rowsByNumber(db: Database, table: string): Generator<Row> {
  const select = `SELECT rowid AS _rowid, * FROM ${table} WHERE rowid >= CAST(? AS INTEGER) ORDER BY rowid LIMIT 1`;
  for (let from = 0, misses = 0; from < Number.MAX_SAFE_INTEGER; ) {
    const found = attempt(() => db.all<Row>(select, from));
    if (found?.length === 0) return;
    const { _rowid: number, ...row } = found?.[0] ?? {};
    const isRow = typeof number === "number" && number >= from;
    if (isRow) yield row;
    misses = isRow ? 0 : misses + 1;
    from = isRow ? number + 1 : from + 2 ** Math.max(0, misses - SINGLE_TRIES);
  }
}

/** A key cannot be guessed, so these tables are read from both ends, as far as the damage. */
function* rowsByKey(db: Database, table: string, keys: readonly string[]): Generator<Row> {
  const fromEnd = function* (beyond: string, direction: string): Generator<Row> {
    const order = `ORDER BY ${keys.map((key) => `${key} ${direction}`)} LIMIT 1`;
    const next = `SELECT * FROM ${table} WHERE (${keys}) ${beyond} (${keys.map(() => "?")}) ${order}`;
    const seen = new Set<string>();
    for (let row = attempt(() => db.get<Row>(`SELECT * FROM ${table} ${order}`)); row; ) {
      const key = keys.map((name) => row?.[name]);
      // Damage can make a tree's order run in a circle.
      if (seen.has(String(key))) return;
      seen.add(String(key));
      yield row;
      row = attempt(() => db.get<Row>(next, ...key));
    }
  };
  yield* fromEnd(">", "ASC");
  yield* fromEnd("<", "DESC");
}

/** Returns the number of rows copied. */
function copyTable(from: Database, to: Database, table: string, isKeyed: boolean): number {
  if (!attempt(() => from.all(`SELECT * FROM ${table} LIMIT 0`))) return 0;
  const columns = to.all<{ name: string; pk: number }>("SELECT name, pk FROM pragma_table_info(?)", table);
  const keys = columns.filter(({ pk }) => pk > 0).sort((a, b) => a.pk - b.pk);
  const keyNames = keys.map(({ name }) => name);
  const packed = PACKED_COLUMNS[table];
  let copied = 0;
  for (const row of isKeyed ? rowsByKey(from, table, keyNames) : rowsByNumber(from, table)) {
    const names = columns.map(({ name }) => name).filter((name) => name in row);
    const insert = `INSERT OR IGNORE INTO ${table} (${names.map((name) => `"${name}"`)}) VALUES (${names.map(() => "?")})`;
    attempt(() => {
      if (packed) unpack(row[packed] as Uint8Array);
      copied += to.run(insert, ...names.map((name) => row[name])).changes;
    });
  }
  return copied;
}

/** Into a new store of the same format, so that the migrations then treat the rows as they would have. */
function copyRows(fromPath: string, toPath: string, format: number): number {
  const to = connect(toPath, undefined, format);
  const from = openDatabase(fromPath);
  try {
    to.exec("PRAGMA foreign_keys = OFF");
    const tables = to.all<{ name: string; wr: number }>("SELECT name, wr FROM pragma_table_list WHERE type = 'table'");
    // Once checkouts are there, triggers would take each copied memory as just learnt in the latest of them.
    tables.sort((a, b) => Number(a.name === "checkouts") - Number(b.name === "checkouts"));
    return writing(to, () => {
      let rows = 0;
      for (const { name, wr } of tables) if (!NOT_COPIED.test(name)) rows += copyTable(from, to, name, wr === 1);
      for (const { table, rowid } of to.all<{ table: string; rowid: number | null }>("PRAGMA foreign_key_check")) {
        if (rowid !== null) rows -= to.run(`DELETE FROM ${table} WHERE rowid = ?`, rowid).changes;
      }
      return rows;
    });
  } finally {
    from.close();
    to.close();
  }
}

/** A process that has the file open would go on saving to the damaged one. */
function refuseIfOpen(path: string): void {
  const db = openDatabase(path);
  try {
    db.exec("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK");
  } catch (error) {
    if (faultOf(error) === "busy")
      throw new InputError("it is in use. Quit the hosts and the dashboard, then try again.");
  } finally {
    db.close();
  }
}

/** Replaces a damaged store by a new one with every row that can still be read. Its index must then be rebuilt. */
export function salvageStore(path: string): { keptAt: string; rows: number } {
  refuseIfOpen(path);
  const keptAt = newDamagedCopyPath(path);
  removeAbandonedWorkshops(path);
  const workshop = makeWorkshop(path);
  const scratch = join(workshop, "damaged.db");
  const fresh = join(workshop, "fresh.db");
  const suffixes = ["", "-wal"].filter((suffix) => existsSync(path + suffix));
  try {
    for (const suffix of suffixes) copyFileSync(path + suffix, scratch + suffix);
    const format = mendSchema(scratch, workshop);
    const rows = copyRows(scratch, fresh, format);
    connect(fresh).close();
    for (const suffix of suffixes) renameSync(path + suffix, keptAt + suffix);
    rmSync(`${path}-shm`, { force: true });
    renameSync(fresh, path);
    return { keptAt, rows };
  } finally {
    rmSync(workshop, { recursive: true, force: true });
  }
}
