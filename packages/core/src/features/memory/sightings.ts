// What we have seen of a project's team file: the base of the three-way merge between it and the store.
import type { Database } from "../../store/driver.ts";
import { changesOfMemory, findByFingerprint, logPosition } from "../../store/memories.ts";
import { readValue, writeValue } from "../../store/values.ts";
import type { FileHistory } from "./file-history.ts";
import type { Item, TeamFile } from "./team-file.ts";
import { indexKeyOf, wordingHashOf } from "./text.ts";

export interface FileCopy {
  projectId: string;
  /** Absolute. */
  path: string;
  history: FileHistory;
}

/** A line, as it was when we first met it. */
export interface Sighting extends Pick<Item, "unconfirmed" | "gloss"> {
  category: string;
  /** The position of the memory log then. A later change to its memory was made in knowledge of the line. */
  position: number;
  /** How often it had been put in. If that has grown, someone has put it back. */
  additions?: number;
}

/** A removal that has been taken in, and must not archive a memory that the user brings back. */
interface Removal {
  position: number;
  additions: number;
  /** Set if it was not committed yet, and so could still be reverted in that copy. */
  path?: string;
}

type ByHash<T> = Record<string, T | undefined>;

/** Version 0.1.0 kept a list with "category unconfirmed indexKey" for each line. */
function releasedSightings(db: Database, projectId: string, keys: readonly string[]): ByHash<Sighting> {
  const entries = keys.flatMap((key) => {
    const [category, unconfirmed, indexKey = ""] = key.split(" ");
    const sighting = { category, unconfirmed: Number(unconfirmed), gloss: null, position: 0 };
    return findByFingerprint(db, projectId, indexKey)
      .flatMap(({ id }) => changesOfMemory(db, id))
      .filter(({ content }) => indexKeyOf(content) === indexKey)
      .map(({ content }) => [wordingHashOf(content), sighting]);
  });
  return Object.fromEntries(entries);
}

export class Sightings {
  /** Whether this copy has never been imported or exported. */
  readonly isFirst: boolean;
  #db: Database;
  #copy: FileCopy;
  #inCopy: ByHash<Sighting>;
  #inAnyCopy: ByHash<Sighting>;
  #removals: ByHash<Removal>;

  constructor(db: Database, copy: FileCopy) {
    this.#db = db;
    this.#copy = copy;
    const stored = readValue<ByHash<Sighting> | string[]>(db, this.#nameOf(copy.path));
    this.isFirst = stored === undefined;
    this.#inCopy = Array.isArray(stored) ? releasedSightings(db, copy.projectId, stored) : (stored ?? {});
    this.#inAnyCopy = readValue(db, this.#nameOf("sightings")) ?? {};
    this.#removals = readValue(db, this.#nameOf("removals")) ?? {};
  }

  /** Undefined for a line that is new, or has been put back. */
  of(hash: string): Sighting | undefined {
    const { path, history } = this.#copy;
    const isShared = history.committed.has(hash) && this.#removals[hash]?.path !== path;
    const sighting = this.#inCopy[hash] ?? (isShared ? this.#inAnyCopy[hash] : undefined);
    return this.#additionsOf(hash) > (sighting?.additions ?? Infinity) ? undefined : sighting;
  }

  /** Whether a line that the file has now was taken out and then put back. */
  hasReturned(hash: string): boolean {
    return this.#additionsOf(hash) > (this.#inAnyCopy[hash]?.additions ?? Infinity);
  }

  /** Whether a line that the file lacks was taken out of it, and that is news. */
  wasRemoved(hash: string): boolean {
    const { additions, elsewhere } = this.#copy.history;
    const { position = -1, additions: settled = 0 } = this.#removals[hash] ?? {};
    if ((additions.get(hash) ?? 0) > settled) return true;
    const isOnOtherBranch = elsewhere.has(hash) && !additions.has(hash);
    return !isOnOtherBranch && (this.#inCopy[hash]?.position ?? -1) > position;
  }

  /** Records the file as it now is. `fresh` are the lines that were just written, or just taken in. */
  save(file: TeamFile, fresh: ReadonlySet<string>): void {
    const { projectId, path, history } = this.#copy;
    const position = logPosition(this.#db, projectId);
    const inCopy: ByHash<Sighting> = {};
    for (const { hash, category, unconfirmed, gloss } of file.items) {
      const since = (fresh.has(hash) ? undefined : this.of(hash)?.position) ?? position;
      inCopy[hash] ??= { category, unconfirmed, gloss, position: since, additions: this.#additionsOf(hash) };
    }
    for (const hash of new Set([...Object.keys(this.#inCopy), ...history.additions.keys()])) {
      if (file.mentioned.has(hash)) inCopy[hash] ??= this.#inCopy[hash];
      else if (this.wasRemoved(hash)) {
        const additions = history.additions.get(hash) ?? 0;
        this.#removals[hash] = { position, additions, path: history.committed.has(hash) ? path : undefined };
      }
    }
    for (const hash of fresh) {
      const removal = this.#removals[hash];
      if (removal) removal.additions = Math.min(removal.additions, this.#additionsOf(hash) - 1);
    }
    for (const [hash, sighting] of Object.entries(inCopy)) {
      const isNewer = (sighting?.additions ?? 0) > (this.#inAnyCopy[hash]?.additions ?? 0);
      if (isNewer || fresh.has(hash)) this.#inAnyCopy[hash] = sighting;
    }
    writeValue(this.#db, this.#nameOf(path), inCopy);
    writeValue(this.#db, this.#nameOf("sightings"), this.#inAnyCopy);
    writeValue(this.#db, this.#nameOf("removals"), this.#removals);
  }

  /** For a line that the file has now. One that is not committed yet counts as put in once more. */
  #additionsOf(hash: string): number {
    const { additions, committed } = this.#copy.history;
    return (additions.get(hash) ?? 0) + Number(!committed.has(hash));
  }

  #nameOf(what: string): string {
    return `memory file ${this.#copy.projectId} ${what}`;
  }
}
