export type SqlValue = string | number | Uint8Array | null;
type Params = readonly (SqlValue | undefined)[];

/** The part of `bun:sqlite` and `node:sqlite` that we use, with their differences levelled. */
export interface Database {
  all<Row>(sql: string, ...params: Params): Row[];
  get<Row>(sql: string, ...params: Params): Row | undefined;
  run(sql: string, ...params: Params): { changes: number; lastInsertRowid: number };
  exec(sql: string): void;
  close(): void;
}

interface NativeStatement {
  all(...params: SqlValue[]): unknown[];
  get(...params: SqlValue[]): unknown;
  run(...params: SqlValue[]): { changes: number; lastInsertRowid: number };
  finalize?(): void;
}
interface NativeDatabase {
  prepare(sql: string): NativeStatement;
  exec(sql: string): void;
  close(): void;
}
type NativeModule = Record<string, new (path: string, options?: object) => NativeDatabase>;

function connect(path: string, readOnly: boolean): NativeDatabase {
  const [module, name, options] = process.versions.bun
    ? ["bun:sqlite", "Database", readOnly ? { readonly: true } : { create: true }]
    : ["node:sqlite", "DatabaseSync", { readOnly }];
  const Native = (process.getBuiltinModule?.(module) as NativeModule | undefined)?.[name];
  if (!Native) throw new Error(`Node ${process.versions.node} has no SQLite. Update it, or the app that brings it.`);
  return new Native(path, options);
}

export function openDatabase(path: string, { readOnly = false } = {}): Database {
  const native = connect(path, readOnly);
  const statements = new Map<string, NativeStatement>();
  const prepared = (sql: string): NativeStatement => {
    const statement = statements.get(sql) ?? native.prepare(sql);
    statements.set(sql, statement);
    return statement;
  };
  const bound = (params: Params): SqlValue[] => params.map((value) => value ?? null);
  return {
    all: <Row>(sql: string, ...params: Params) => prepared(sql).all(...bound(params)) as Row[],
    get: <Row>(sql: string, ...params: Params) => (prepared(sql).get(...bound(params)) ?? undefined) as Row | undefined,
    run: (sql, ...params) => prepared(sql).run(...bound(params)),
    exec: (sql) => native.exec(sql),
    close() {
      // Bun keeps the file open, and its log unwritten, for as long as a statement lives.
      for (const statement of statements.values()) statement.finalize?.();
      native.close();
    },
  };
}

/** Runs a statement whose parameters are written `:name`, each with that field of `row`. */
export function runNamed(db: Database, sql: string, row: object): ReturnType<Database["run"]> {
  const values: SqlValue[] = [];
  // The two drivers disagree on named parameters, and on fields that the statement does not use.
  const positional = sql.replace(/:(\w+)/g, (_, name) => {
    values.push(Reflect.get(row, name));
    return "?";
  });
  return db.run(positional, ...values);
}

/** Takes the write lock first, so that `work` never fails halfway on a lock. */
export function transaction<T>(db: Database, work: () => T): T {
  db.exec("BEGIN IMMEDIATE");
  try {
    const result = work();
    db.exec("COMMIT");
    return result;
  } catch (error) {
    try {
      db.exec("ROLLBACK");
    } catch {
      // SQLite has already rolled back after a full disk or an I/O error.
    }
    throw error;
  }
}

/** Many small reads see one state of the file, and take its lock once instead of once each. */
export function inOneRead<T>(db: Database, work: () => T): T {
  db.exec("SAVEPOINT reading");
  try {
    return work();
  } finally {
    try {
      db.exec("RELEASE reading");
    } catch {
      // SQLite has already rolled back after an I/O error.
    }
  }
}

/** From now until it is closed, `db` reads one state of the file, whatever other processes write. */
export function beginSnapshot(db: Database, lockWaitMs?: number): void {
  if (lockWaitMs !== undefined) db.exec(`PRAGMA busy_timeout = ${lockWaitMs}`);
  db.exec("BEGIN");
}

const FAULTS: Record<number, SqliteFault> = {
  5: "busy",
  6: "busy",
  8: "disk",
  10: "disk",
  11: "corrupt",
  13: "disk",
  14: "disk",
  15: "busy",
  26: "corrupt",
};
export type SqliteFault = "busy" | "disk" | "corrupt";

/** Undefined for errors that are ours, such as a broken constraint. */
export function faultOf(error: unknown): SqliteFault | undefined {
  const { errcode, errno, name } = Object(error) as { errcode?: number; errno?: number; name?: string };
  return FAULTS[(errcode ?? (name === "SQLiteError" ? errno : 0) ?? 0) & 0xff];
}
