import { closeSync, existsSync, mkdirSync, openSync } from "node:fs";
import { dirname } from "node:path";
import { InputError, messageOf } from "../basics/errors.ts";
import type { Settings } from "../config/schema.ts";
import { type Database, faultOf, openDatabase } from "./driver.ts";
import {
  checkFormat,
  formatOf,
  migrate,
  NewerStoreError,
  OldSqliteError,
  STORE_FORMAT,
  writing,
} from "./migrations.ts";
import { mayBeOnNetwork } from "./network.ts";

export const IN_MEMORY = ":memory:";
const OPEN_WAIT_MS = 3000;
const CLOSE_WAIT_MS = 1000;
/** With a rollback journal nobody can read while another process commits. */
export const COMMIT_WAIT_MS = 250;
const SLICE_MS = 10;
const LONGEST_RETRY_MS = 2000;
const WAL_LIMIT_BYTES = 4 << 20;
/** Each table and index takes a page at least, and each write puts several whole pages in the log. */
export const PAGE_BYTES = 2048;

export interface StoreOptions {
  sqlite?: Settings["sqlite"];
  /** With it, a store that cannot be used is reported here and replaced by one in memory. Without it, we throw. */
  onProblem?: (message: string) => void;
}

interface Write {
  work: (db: Database) => unknown;
  resolve: (result: unknown) => void;
  reject: (error: unknown) => void;
}

const hasLog = (db: Database): boolean =>
  db.get<{ journal_mode: string }>("PRAGMA journal_mode")?.journal_mode === "wal";

/** The write-ahead log needs memory that all processes share, so it is unsafe on a network: https://sqlite.org/wal.html */
function chooseJournal(db: Database, path: string, mmapMegabytes = 0): void {
  if (path === IN_MEMORY || !mayBeOnNetwork(path)) {
    db.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA mmap_size = ${mmapMegabytes * 2 ** 20}`);
    return;
  }
  // A transaction that spilt to the file would shut readers out long before its commit.
  db.exec("PRAGMA synchronous = FULL; PRAGMA cache_spill = OFF");
  try {
    db.exec("PRAGMA journal_mode = DELETE");
  } catch (error) {
    // Only a process that has the file to itself can end the log.
    if (faultOf(error) !== "busy" || !hasLog(db)) throw error;
  }
}

/** Creates the file if need be, and brings it to the newest format, or to `format`. */
export function connect(path: string, sqlite?: StoreOptions["sqlite"], format?: number): Database {
  // Closing any descriptor of an open database would drop this process's locks on it.
  if (path !== IN_MEMORY && !existsSync(path)) {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    closeSync(openSync(path, "a", 0o600));
  }
  const db = openDatabase(path);
  for (const deadline = Date.now() + OPEN_WAIT_MS; ; ) {
    try {
      // These can be set only before the first page is written, and would later need the write lock.
      if (!db.get<{ page_count: number }>("PRAGMA page_count")?.page_count) {
        db.exec(`PRAGMA page_size = ${PAGE_BYTES}; PRAGMA auto_vacuum = INCREMENTAL`);
      }
      db.exec(`PRAGMA busy_timeout = ${OPEN_WAIT_MS}`);
      chooseJournal(db, path, sqlite?.mmap_size_mb);
      db.exec(`PRAGMA foreign_keys = ON; PRAGMA secure_delete = FAST; PRAGMA wal_autocheckpoint = 256;
        PRAGMA journal_size_limit = ${WAL_LIMIT_BYTES}; PRAGMA cache_size = -${(sqlite?.cache_size_mb ?? 16) * 1024}`);
      migrate(db, path === IN_MEMORY, format);
      db.exec("PRAGMA busy_timeout = 0");
      return db;
    } catch (error) {
      // The switch to WAL ignores the busy timeout when several processes create the file together.
      if (faultOf(error) === "busy" && Date.now() < deadline) continue;
      db.close();
      throw error;
    }
  }
}

/** Undefined where only `doctor` can tell. */
export function remedyFor(error: unknown): string | undefined {
  if (error instanceof NewerStoreError) return "Update Magic Context in this host, and restart it.";
  if (error instanceof OldSqliteError) return "Update to macOS 14 or later, or use a host that runs on Node.";
  return faultOf(error) === "corrupt" ? "Run `magic-context doctor --force`, which keeps the damaged file." : undefined;
}

const isUnusable = (error: unknown): boolean => faultOf(error) === "corrupt" || error instanceof NewerStoreError;

const explain = (path: string, error: unknown): string =>
  `The store at ${path} cannot be used: ${messageOf(error)}. ${remedyFor(error) ?? "Run `magic-context doctor`."}`;

/**
 * Reads are direct, and on a local disk never wait. Writes queue, and retry in order while the file is locked or the
 * disk is full.
 */
export class Store {
  db: Database;
  readonly path: string;
  /** The file could not be used, and `db` is a store in memory. */
  replaced = false;
  #options: StoreOptions;
  #queue: Write[] = [];
  #timer: ReturnType<typeof setTimeout> | undefined;
  #retryMs = 0;
  #closed = false;
  #readWaitMs = 0;
  /** The last read waited in vain, so the next ones do not wait. */
  #isShutOut = false;

  constructor(path: string, options: StoreOptions = {}) {
    this.path = path;
    this.#options = options;
    try {
      this.db = connect(path, options.sqlite);
      this.#readWaitMs = hasLog(this.db) ? 0 : COMMIT_WAIT_MS;
      this.#waitForLocks();
    } catch (error) {
      this.db = this.#replacement(error);
    }
  }

  /** For reads on the request path: a file found corrupt, or migrated by a newer version, is left for a store in memory. */
  read<T>(work: (db: Database) => T): T {
    try {
      const result = work(this.db);
      this.#setShutOut(false);
      return result;
    } catch (error) {
      if (faultOf(error) === "busy") {
        this.#setShutOut(true);
        throw error;
      }
      if (isUnusable(error)) this.db = this.#replacement(error);
      else if (!this.#leaveIfMigrated()) throw error;
      return work(this.db);
    }
  }

  /** Before a piece of work, since a newer format may read without an error and yet mean something else. */
  checkFormat(): void {
    this.read(checkFormat);
  }

  /** Resolves once `work` is committed. It runs in a transaction, perhaps more than once. */
  write<T>(work: (db: Database) => T): Promise<T> {
    if (this.#closed) return Promise.reject(new Error("The store is closed."));
    return new Promise<T>((resolve, reject) => {
      this.#queue.push({ work, resolve: resolve as Write["resolve"], reject });
      this.#timer ??= setTimeout(() => this.#drain(), 0);
    });
  }

  /** Resolves once all that is queued now has been written. With nothing queued it needs no lock. */
  async settled(): Promise<void> {
    if (this.#queue.length > 0) await this.write(() => {});
  }

  /** Commits what is queued, if the file is free within `waitMs`, for a read that cannot be put off. */
  commitNow(waitMs = 0): void {
    while (this.#queue.length > 0 && this.#commitSlice(waitMs));
  }

  get isClosed(): boolean {
    return this.#closed;
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    clearTimeout(this.#timer);
    this.commitNow(CLOSE_WAIT_MS);
    for (const write of this.#queue.splice(0)) write.reject(new Error("The store closed before it could be written."));
    this.db.close();
  }

  /** Without a time, as long as a read may. */
  #waitForLocks(waitMs = this.#isShutOut ? 0 : this.#readWaitMs): void {
    this.db.exec(`PRAGMA busy_timeout = ${waitMs}`);
  }

  #setShutOut(isShutOut: boolean): void {
    if (isShutOut === this.#isShutOut) return;
    this.#isShutOut = isShutOut;
    this.#waitForLocks();
  }

  #drain(): void {
    const moved = this.#commitSlice();
    this.#retryMs = moved ? 0 : Math.min(LONGEST_RETRY_MS, this.#retryMs * 1.5 + 1 + Math.random() * 4);
    this.#timer = this.#queue.length > 0 ? setTimeout(() => this.#drain(), this.#retryMs) : undefined;
    // A host must be able to exit while the disk stays full or the lock stays held.
    if (this.#options.onProblem && this.#retryMs === LONGEST_RETRY_MS) this.#timer?.unref();
  }

  /** Returns false when the same writes must be tried again later. */
  #commitSlice(waitMs = 0): boolean {
    const results: unknown[] = [];
    try {
      this.#waitForLocks(waitMs);
      writing(this.db, () => {
        const deadline = performance.now() + SLICE_MS;
        for (const { work } of this.#queue) {
          results.push(work(this.db));
          if (performance.now() > deadline) break;
        }
      });
    } catch (error) {
      return this.#recover(error, Math.min(results.length, this.#queue.length - 1));
    } finally {
      this.#waitForLocks();
    }
    for (const [index, write] of this.#queue.splice(0, results.length).entries()) write.resolve(results[index]);
    return true;
  }

  #recover(error: unknown, failedIndex: number): boolean {
    const fault = faultOf(error);
    const { onProblem } = this.#options;
    if (fault === "busy") return false;
    if (fault === "disk" && onProblem) {
      onProblem(
        `The store at ${this.path} cannot be written: ${messageOf(error)}. Free some space; saving resumes by itself.`,
      );
      return false;
    }
    if (isUnusable(error) && onProblem) this.db = this.#replacement(error);
    else {
      const told = error instanceof NewerStoreError ? new InputError(explain(this.path, error)) : error;
      this.#queue.splice(failedIndex, 1)[0]?.reject(told);
    }
    return true;
  }

  #leaveIfMigrated(): boolean {
    const format = formatOf(this.db);
    if (format > STORE_FORMAT) this.db = this.#replacement(new NewerStoreError(format));
    return format > STORE_FORMAT;
  }

  #replacement(error: unknown): Database {
    const { onProblem } = this.#options;
    if (!onProblem) throw new Error(explain(this.path, error), { cause: error });
    onProblem(`${explain(this.path, error)} Until then sessions are managed in memory, and nothing is saved.`);
    this.replaced = true;
    const db = connect(IN_MEMORY);
    // Open sessions look for compartments with higher ids than those that the file gave them.
    db.run("INSERT INTO sqlite_sequence (name, seq) VALUES ('compartments', CAST(? AS INTEGER))", Date.now());
    return db;
  }
}
