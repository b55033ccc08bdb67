import { shortHash } from "../basics/hash.ts";
import type { Log } from "../basics/log.ts";
import {
  callOf,
  Entry,
  type EntryRow,
  entriesIn,
  fingerprintOf,
  isPlaced,
  type Retracted,
  withinSizeLimit,
} from "../conversation/entry.ts";
import type { HostTools } from "../conversation/host-tools.ts";
import type { MarkKind, MarkValues } from "../conversation/marks.ts";
import type { Message } from "../conversation/message.ts";
import type { Anchor, Compartment } from "../conversation/summary.ts";
import { secretValuesIn } from "../exchanges/secret-files.ts";
import type { Database } from "../store/driver.ts";
import * as entries from "../store/entries.ts";
import { insertMark, type Mark, pruneMarks, readMarks } from "../store/marks.ts";
import { projectOfSession, type SessionRow, saveSession, sessionUpdatedAt } from "../store/sessions.ts";
import type { Store } from "../store/store.ts";
import { changeEntries, reconcileTree, settleCompartments } from "../store/tree.ts";
import { type EntryChange, inheritVariants } from "../store/variants.ts";
import { type Alignment, align, rewordedAmong } from "./align.ts";
import { Compartments } from "./compartments.ts";
import { findOffPath } from "./off-path.ts";

const ENTRIES_PER_WRITE = 50;
const ENTRIES_PER_RELEASE = 100;
/** Longer than any of our own processes holds the store's lock. */
const UNDO_WAIT_MS = 300;

export interface Synced {
  /** One for each message. */
  entries: Entry[];
  /** Those that joined the path, each with the message as the host gave it. */
  added: [Entry, Message][];
}

interface HistoryOptions {
  store: Store;
  log: Log;
  clock: () => number;
  hostTools: HostTools;
}

const changeOf = ({ row, message }: Entry): EntryChange => ({ row: { ...row }, message });

/** One session's path through the entry tree, with what hangs on it. It runs from memory; the store follows. */
export class History {
  readonly row: SessionRow;
  /** The entry with tag N is at index N - 1. */
  path: Entry[] = [];
  /** What the whole path would cost in a prompt. */
  tokens = 0;
  compartments: Compartments;
  #store: Store;
  #log: Log;
  #hostTools: HostTools;
  readonly clock: () => number;
  #byKey = new Map<string, Entry[]>();
  /** Each entry's retraction, by tag, where it has one. */
  #retractions = new Map<number, number>();
  #marks = new Map<string, Mark[]>();
  #wasStored: boolean;
  #releasedThrough = 0;

  constructor(row: SessionRow, { store, log, clock, hostTools }: HistoryOptions) {
    this.#hostTools = hostTools;
    this.clock = clock;
    this.#store = store;
    this.row = row;
    this.#log = log;
    this.#wasStored = row.headId !== null;
    this.compartments = new Compartments(this, "");
    if (row.headId) this.#load(row.headId, row.id);
  }

  /** Its session has left the store, perhaps deleted by another process. It then writes nothing more. */
  get isDeleted(): boolean {
    return this.#wasStored && this.#storedAt === undefined && !this.#store.replaced;
  }

  /** Its session has been deleted or taken to another project, or another process has gone on with it. */
  get isStale(): boolean {
    const storedAt = this.#storedAt;
    if (storedAt === undefined) return this.isDeleted;
    return storedAt > this.row.updatedAt || this.read((db) => projectOfSession(db, this.row.id)) !== this.row.projectId;
  }

  holds({ entryId, entryTag }: Anchor): boolean {
    return this.path[entryTag - 1]?.id === entryId;
  }

  /** The entries that the user has deleted from the middle, or reworded, in this session. */
  get retracted(): Retracted[] {
    return [...this.#retractions].map(([tag, retraction]) => ({ tag, retraction }));
  }

  /** What this path has read from secrets files, or written to them. */
  get secretValues(): string[] {
    return this.marks("secrets").flatMap(({ value }) => value);
  }

  /** The entry that new marks hang on. Another extension's message will not do: it may be gone next time. */
  get newest(): Entry | undefined {
    return this.path.findLast(isPlaced) ?? this.path.at(-1);
  }

  /**
   * Makes the path end where the `live` messages do. `startTag` is 1 for a whole history. Without it the list may begin
   * anywhere, and the result is undefined if none of it is known.
   */
  sync(live: readonly Message[], startTag?: number): Synced | undefined {
    const messages = live.map(withinSizeLimit);
    const withKey = (key: string): Entry[] => this.#byKey.get(key) ?? [];
    const formerHead = this.path.at(-1);
    const formerRootId = this.row.rootId;
    const stored = this.#findStored(messages);
    if (stored) this.#takeUp(stored);
    // On another branch the caller's tag no longer says where the list begins, unless the list is the whole history.
    const knownStartTag = stored && startTag !== 1 ? undefined : startTag;
    const { kept, fromTag, matches } = align(this.path, withKey, messages, knownStartTag);
    if (kept === 0 && startTag !== 1) return undefined;

    this.#cutTo(kept);
    const newIndexes = messages.flatMap((_, index) => (matches[index] ? [] : index));
    const rejoined = this.#rejoin(messages, matches);
    const { changed, retractedFrom } = this.#absorbChanges(messages, matches, fromTag, stored !== undefined);
    // A revised entry has taken the place of the one that was matched.
    const synced = messages.map((message, index) => this.path[(matches[index]?.tag ?? 0) - 1] ?? this.#append(message));
    const added = newIndexes.map((index): [Entry, Message] => [synced[index] as Entry, messages[index] as Message]);
    if (this.row.rootId !== (this.path[0]?.id ?? null)) this.#enterTree();
    for (const [entry] of added) this.#markSecrets(entry);
    this.#insert(added.map(([entry]) => entry));
    if (this.path.at(-1)?.id !== formerHead?.id) this.save();
    this.#fillFingerprints(synced);
    this.#saveChanges(changed, retractedFrom);

    const undone = formerHead && !this.holds(formerHead.anchor);
    const branched = stored !== undefined || rejoined || undone;
    if (branched) this.#reconcile(formerRootId, stored ? 1 : kept + 1);
    // Memories and notes that came from undone or deleted messages must be gone before this request reads them.
    if (undone || retractedFrom) this.#store.commitNow(UNDO_WAIT_MS);
    else if (branched) this.#store.commitNow();
    return { entries: synced, added };
  }

  /**
   * Lets go of the text of the entries before `tag`, once the store has them. Some hosts read their messages anew for
   * each request, so ours would be a second copy. One that is needed again is read back, and then stays.
   */
  releaseBefore(tag: number): void {
    if (tag - this.#releasedThrough <= ENTRIES_PER_RELEASE) return;
    const old = this.path.slice(this.#releasedThrough, tag - 1);
    this.#releasedThrough = tag - 1;
    this.write(
      () => {},
      () => {
        for (const entry of this.#store.replaced ? [] : old) entry.release(this.#readerOf(entry.id));
      },
    );
  }

  /** The marks of one kind that apply to this path, oldest first. */
  marks<Kind extends MarkKind>(kind: Kind): Mark<MarkValues[Kind]>[] {
    return (this.#marks.get(kind) ?? []).filter((mark) => this.holds(mark)) as Mark<MarkValues[Kind]>[];
  }

  /** Hangs a mark on the newest entry, or `on` another. With `keep`, only that many of its kind stay stored. */
  mark<Kind extends MarkKind>(
    kind: Kind,
    value: MarkValues[Kind],
    { keep, on = this.newest }: { keep?: number; on?: Entry } = {},
  ): void {
    const { rootId, id: sessionId } = this.row;
    if (!rootId || !on) return;
    const mark = { ...on.anchor, kind, value, sessionId, createdAt: this.clock() };
    this.#marks.set(kind, [...(this.#marks.get(kind) ?? []), mark].slice(keep ? -keep : 0));
    this.write((db) => {
      insertMark(db, rootId, mark);
      if (keep) pruneMarks(db, rootId, mark, keep);
    });
  }

  get chain(): readonly Compartment[] {
    return this.compartments.shown.chain;
  }

  save(): void {
    Object.assign(this.row, {
      headId: this.path.at(-1)?.id ?? null,
      updatedAt: Math.max(this.clock(), this.row.updatedAt + 1),
    });
    const row = { ...this.row };
    this.write(
      (db) => saveSession(db, row),
      () => (this.#wasStored = true),
    );
  }

  read<T>(work: (db: Database) => T): T {
    return this.#store.read(work);
  }

  /** Queues a write that nothing waits for. */
  write(work: (db: Database) => unknown, onCommit?: () => void): void {
    this.#store
      .write((db) => this.isDeleted || work(db))
      .then(onCommit, (error) => this.#log.error(`session ${this.row.id}: a write failed`, error));
  }

  get #storedAt(): number | undefined {
    return this.read((db) => sessionUpdatedAt(db, this.row.id));
  }

  get #owner(): entries.Owner {
    return { rootId: this.path[0]?.id ?? "", projectId: this.row.projectId, sessionId: this.row.id };
  }

  #findStored(messages: readonly Message[]): entries.FoundEntry | undefined {
    return findOffPath(messages, {
      isOnPath: (key) => this.#byKey.has(key),
      candidatesFor: (message) => this.read((db) => entries.findEntries(db, this.row.projectId, message)),
      textOf: (entryId) => this.#message(entryId).text,
    });
  }

  /** Brings the stored trees in line with this path, after it has left one branch for another. */
  #reconcile(formerRootId: string | null, fromTag: number): void {
    for (const rootId of new Set([formerRootId, this.row.rootId])) {
      if (rootId) this.write((db) => reconcileTree(db, rootId, fromTag));
    }
  }

  /** Moves the path to a stored entry. A fork sees its origin's wording of the entries; any other session, its own. */
  #takeUp({ id, sessionId: originId }: entries.FoundEntry): void {
    const isFork = this.path.length === 0;
    this.#load(id, isFork ? originId : this.row.id);
    const { rootId, sessionId } = this.#owner;
    if (isFork) this.write((db) => inheritVariants(db, rootId, originId, sessionId));
  }

  /** Fills in `matches` for new messages that the store has in that very place, perhaps in other words. True if any. */
  #rejoin(messages: readonly Message[], matches: Alignment["matches"]): boolean {
    const { length } = this.path;
    for (const [index, message] of messages.entries()) {
      if (matches[index]) continue;
      const row = this.read((db) => entries.readEntry(db, this.row.id, this.#placeOf(message).id));
      if (!row) break;
      matches[index] = this.#pushStored(row);
    }
    return this.path.length > length;
  }

  /**
   * Updates the entries whose messages have vanished, come back or changed. `retractedFrom` is the first that the user
   * has deleted, restored or reworded.
   */
  #absorbChanges(
    messages: readonly Message[],
    matches: Alignment["matches"],
    fromTag: number,
    isNewBranch: boolean,
  ): { changed: Entry[]; retractedFrom?: number } {
    const listed = new Set(matches);
    const vanished = entriesIn(this.path, fromTag).filter((entry) => !listed.has(entry));
    const returned = matches.filter((entry): entry is Entry => entry?.absent === true);
    const moved = [...vanished, ...returned];
    for (const entry of moved) entry.setAbsent(!entry.absent);
    const differing = new Map<Entry, Message>();
    for (const [index, entry] of matches.entries()) {
      const message = messages[index] as Message;
      if (entry && !entry.confirm(message)) differing.set(entry, message);
    }
    const reworded = rewordedAmong(differing, isNewBranch);
    for (const [old, message] of differing) this.#replace(old, old.revised(message, reworded.has(old)));

    const tags = new Set([...moved, ...differing.keys()].map(({ tag }) => tag));
    const changed = [...tags].sort((a, b) => a - b).map((tag) => this.path[tag - 1] as Entry);
    const retracted = changed.filter(({ tag, row }) => row.retraction !== (this.#retractions.get(tag) ?? 0));
    for (const entry of retracted) this.#noteRetraction(entry);
    return { changed, retractedFrom: retracted[0]?.tag };
  }

  /** Before the entry is stored, so that no process indexes it or what follows without knowing its secrets. */
  #markSecrets(entry: Entry): void {
    const values = secretValuesIn(entry.message, callOf(entry));
    const news = values.length > 0 ? new Set(values).difference(new Set(this.secretValues)) : undefined;
    if (news?.size) this.mark("secrets", [...news], { on: entry });
  }

  #noteRetraction({ tag, row }: Entry): void {
    if (row.retraction) this.#retractions.set(tag, row.retraction);
    else this.#retractions.delete(tag);
    this.compartments.retractionChanged(tag);
  }

  #saveChanges(changed: readonly Entry[], retractedFrom: number | undefined): void {
    const owner = this.#owner;
    const changes = changed.map(changeOf);
    if (changes.length > 0) this.write((db) => changeEntries(db, owner, changes));
    if (!retractedFrom) return;
    let deleted: number[] = [];
    this.write(
      (db) => (deleted = settleCompartments(db, owner.rootId, retractedFrom)),
      () => this.compartments.forget(deleted),
    );
  }

  /** Entries from format 1 lack the fingerprint that lets a restart see, without reading them, that they are unchanged. */
  #fillFingerprints(listed: readonly Entry[]): void {
    const lacking = listed.filter(({ row }) => row.fingerprint === null);
    for (const { row, message } of lacking) row.fingerprint = fingerprintOf(message);
    this.#writeInBatches(lacking, (db, batch) => {
      for (const { id, row } of batch) entries.fillFingerprint(db, id, row.fingerprint as number);
    });
  }

  #message(id: string): Message {
    const lost: Message = { key: "", role: "user", foreign: true, time: 0, text: "(no longer in the archive)" };
    return this.read((db) => entries.readMessage(db, id, this.row.id)) ?? lost;
  }

  #readerOf(id: string): () => Message {
    return () => this.#message(id);
  }

  #load(headId: string, asSeenBy: string): void {
    const rows = this.read((db) => entries.readPath(db, asSeenBy, headId));
    if (rows[0]?.tag !== 1) return;
    const shared = rows.findIndex((row) => this.path[row.tag - 1]?.id !== row.id);
    this.#cutTo(shared < 0 ? rows.length : shared);
    for (const row of rows.slice(this.path.length)) this.#pushStored(row);
    if (shared === 0) this.#enterTree();
  }

  #enterTree(): void {
    const rootId = this.path[0]?.id;
    this.row.rootId = rootId ?? null;
    const marks = this.read((db) => readMarks(db, rootId ?? "", this.row));
    this.#marks = Map.groupBy(marks, (mark) => mark.kind);
    this.compartments = new Compartments(this, rootId ?? "");
  }

  #cutTo(length: number): void {
    for (const { row } of this.path.splice(length)) {
      const others = this.#byKey.get(row.key)?.filter((entry) => entry.tag <= length) ?? [];
      if (others.length > 0) this.#byKey.set(row.key, others);
      else this.#byKey.delete(row.key);
      if (this.#retractions.delete(row.tag)) this.compartments.retractionChanged(row.tag);
      this.tokens -= row.tokens;
      this.compartments.moved(row.id);
    }
  }

  #push(entry: Entry): Entry {
    entry.parent = this.path.at(-1);
    this.path.push(entry);
    const namesakes = this.#byKey.get(entry.row.key);
    if (namesakes) namesakes.push(entry);
    else this.#byKey.set(entry.row.key, [entry]);
    this.tokens += entry.tokens;
    if (entry.row.retraction) this.#noteRetraction(entry);
    this.compartments.moved(entry.id);
    return entry;
  }

  #pushStored(row: EntryRow): Entry {
    return this.#push(new Entry(row, this.#readerOf(row.id), this.#hostTools));
  }

  /** Where a message would go next. Ids are derived, so that no request waits for the store and a repeated write is harmless. */
  #placeOf(message: Message): Pick<EntryRow, "id" | "parentId" | "tag"> {
    const parentId = this.path.at(-1)?.id ?? null;
    const id = parentId
      ? shortHash(parentId, message.key)
      : this.read((db) => entries.rootIdFor(db, this.row.projectId, message));
    return { id, parentId, tag: this.path.length + 1 };
  }

  #append(message: Message): Entry {
    return this.#push(Entry.from(message, this.#placeOf(message), this.#hostTools));
  }

  #replace(old: Entry, entry: Entry): void {
    entry.parent = old.parent;
    this.path[old.tag - 1] = entry;
    this.#byKey.set(old.row.key, this.#byKey.get(old.row.key)?.map((other) => (other === old ? entry : other)) ?? []);
    this.tokens += entry.tokens - old.tokens;
  }

  #insert(added: readonly Entry[]): void {
    const owner = this.#owner;
    this.#writeInBatches(added, (db, batch) => {
      // Another session may have stored the same entry first, in its own version.
      const taken = batch.filter(({ row, message }) => !entries.insertEntry(db, owner, row, message));
      changeEntries(db, owner, taken.map(changeOf));
    });
  }

  #writeInBatches(all: readonly Entry[], work: (db: Database, batch: readonly Entry[]) => void): void {
    for (let start = 0; start < all.length; start += ENTRIES_PER_WRITE) {
      this.write((db) => work(db, all.slice(start, start + ENTRIES_PER_WRITE)));
    }
  }
}

/** A history without the methods that change it. */
export type HistoryView = Readonly<
  Pick<History, "newest" | "tokens" | "chain" | "retracted" | "holds" | "marks" | "secretValues">
> & {
  readonly row: Readonly<SessionRow>;
  readonly path: readonly Entry[];
  readonly compartments: Pick<History["compartments"], "shown" | "unwritten">;
};
