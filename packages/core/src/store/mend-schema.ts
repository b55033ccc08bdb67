// Without its schema no table can be read. A table begins at the same page in every store of a format, so a blank store's
// schema can stand in. The offsets are those of https://www.sqlite.org/fileformat.html.
import { closeSync, fstatSync, openSync, readFileSync, readSync, writeSync } from "node:fs";
import { join } from "node:path";
import { faultOf, openDatabase } from "./driver.ts";
import { NewerStoreError, STORE_FORMAT } from "./migrations.ts";
import { connect, PAGE_BYTES } from "./store.ts";

const MAGIC = "SQLite format 3\0";
const HEADER = { pageCount: 28, freeListEnd: 40, lastRoot: 52, userVersion: 60 };
/** The schema's own root follows the header, and holds only pointers to its other pages. */
const SCHEMA_ROOT = { cellCount: 103, lastChild: 108, cells: 112 };
/** The second page says, in five bytes each, what the pages from the third on are. */
const POINTER_MAP = { firstPage: 3, entryBytes: 5, isRoot: 1 };

/** Undefined if the damage is in the way. */
export function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    // A full disk must not pass for rows that could not be read.
    if (faultOf(error) === "disk") throw error;
    return undefined;
  }
}

/** Opening the file also moves what its log holds into it. */
function hasSchema(path: string): boolean {
  const db = openDatabase(path);
  const table = attempt(() => db.get("SELECT 1 FROM sqlite_schema"));
  db.close();
  return table !== undefined;
}

function blankStore(folder: string, format: number): Buffer {
  const path = join(folder, `blank-${format}.db`);
  connect(path, undefined, format).close();
  return readFileSync(path);
}

/** For a file without a header: the newest format whose last table begins where the file has the root of one. */
function guessFormat(start: Buffer, folder: string): number {
  for (let format = STORE_FORMAT; format > 1; format--) {
    const lastRoot = blankStore(folder, format).readUInt32BE(HEADER.lastRoot);
    const entry = PAGE_BYTES + (lastRoot - POINTER_MAP.firstPage) * POINTER_MAP.entryBytes;
    if (start[entry] === POINTER_MAP.isRoot) return format;
  }
  return 1;
}

/** Puts all of `blank` behind the file's pages, which it must not overwrite, and a first page that points there. */
function graftSchema(file: number, filePages: number, blank: Buffer): void {
  writeSync(file, blank, 0, blank.length, filePages * PAGE_BYTES);
  const cells = Array.from({ length: blank.readUInt16BE(SCHEMA_ROOT.cellCount) }, (_, index) =>
    blank.readUInt16BE(SCHEMA_ROOT.cells + 2 * index),
  );
  for (const at of [...cells, SCHEMA_ROOT.lastChild]) blank.writeUInt32BE(blank.readUInt32BE(at) + filePages, at);
  // The counts of pages and of free pages are the blank store's own. Zero has SQLite go by the file.
  writeSync(file, blank.fill(0, HEADER.pageCount, HEADER.freeListEnd), 0, PAGE_BYTES, 0);
}

/** Gives a copy of a damaged store a schema, if it has lost its own, and returns its format. It works in `folder`. */
export function mendSchema(path: string, folder: string): number {
  const isReadable = hasSchema(path);
  const file = openSync(path, "r+");
  try {
    const start = Buffer.alloc(2 * PAGE_BYTES);
    readSync(file, start, 0, start.length, 0);
    const hasHeader = start.toString("latin1", 0, MAGIC.length) === MAGIC;
    const format = (hasHeader && start.readUInt32BE(HEADER.userVersion)) || guessFormat(start, folder);
    if (format > STORE_FORMAT) throw new NewerStoreError(format);
    if (isReadable) return format;
    // A file that was cut off still points at its lost pages, which must not turn out to be the blank store's.
    const formerPages = hasHeader ? start.readUInt32BE(HEADER.pageCount) : 0;
    const pages = Math.max(formerPages, Math.ceil(fstatSync(file).size / PAGE_BYTES), 1);
    graftSchema(file, pages, blankStore(folder, format));
    return format;
  } finally {
    closeSync(file);
  }
}
