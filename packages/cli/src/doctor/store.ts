import { accessSync, constants, existsSync, statfsSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { messageOf, plural } from "@magic-context/core/display";
import { rebuildIndex } from "@magic-context/core/search";
import { DAY_MS, storePath, takenToolsWarning } from "@magic-context/core/settings";
import {
  beginSnapshot,
  countRows,
  type Database,
  deleteLease,
  deleteSession,
  failuresSince,
  faultOf,
  integrityComplaints,
  readTakenTools,
  remedyFor,
  Store,
  salvageStore,
  staleLeases,
  tidyStore,
  unsavedSessionsOf,
} from "@magic-context/core/store";
import { type Finding, failure, note, ok, type Repair, warning } from "./finding.ts";
import { checkSessions } from "./leftovers.ts";

const MB = 2 ** 20;
const LOW_DISK_MB = 100;
const LOCK_WAIT_MS = 3000;
/** Checking and indexing look rows up all over the file. */
const ROOMY = { sqlite: { cache_size_mb: 256, mmap_size_mb: 0 } };

async function withStore<T>(work: (store: Store) => T | Promise<T>): Promise<T> {
  const store = new Store(storePath(), ROOMY);
  try {
    return await work(store);
  } finally {
    store.close();
  }
}

const repairBy =
  (work: (store: Store) => Promise<unknown>, done: string): Repair =>
  () =>
    withStore(work).then(() => done);

const damaged = (reason: string): Finding =>
  failure("store", `${storePath()} is damaged: ${reason.replace(/\s+/g, " ")}`, async () => {
    const { keptAt, rows } = salvageStore(storePath());
    await withStore(rebuildIndex);
    return `Saved ${plural(rows, "row")} into a new store. The damaged file is kept as ${keptAt}.`;
  });

function checkIndex(db: Database, isSound: boolean): Finding {
  const passages = countRows(db, "passages");
  if (isSound && passages === countRows(db, "passage_terms")) return ok("index", plural(passages, "passage"));
  const repair = repairBy(rebuildIndex, "Rebuilt the search index.");
  return warning("index", "The search index is damaged, so searches miss things.", repair);
}

async function releaseLeases(store: Store): Promise<void> {
  await store.write((db) => {
    const stale = staleLeases(db);
    for (const id of unsavedSessionsOf(stale)) deleteSession(db, id);
    for (const { name } of stale) deleteLease(db, name);
  });
  await tidyStore(store);
}

function checkLeases(db: Database): Finding {
  const stale = staleLeases(db);
  if (stale.length === 0) return ok("leases", "None is stale.");
  const repair = repairBy(releaseLeases, `Released ${plural(stale.length, "stale lease")}.`);
  const names = stale.map(({ name }) => name).join(", ");
  return note("leases", `Left by a process that ended, and free for the next to take: ${names}`, repair);
}

function checkJobs(db: Database): Finding[] {
  const failures = failuresSince(db, Date.now() - 7 * DAY_MS);
  if (failures.length === 0) return [ok("jobs", "No failure in the last week.")];
  return failures.map(({ agent, model, calls, outcome, error, recovered }) => {
    const text = `${plural(calls, "call")} of the ${agent} on ${model} failed in the last week, the last with: ${error}`;
    if (recovered) return note("jobs", text, "It has worked since.");
    if (outcome === "unusable") return warning("jobs", text, "Its answers are unusable. Choose a more capable model.");
    return warning("jobs", text, "Check that model's login and quota in the host, or choose another.");
  });
}

/** Only a running host shows whose tool a name stands for, so this reports what each last saw. */
function checkTools(db: Database): Finding[] {
  return (["opencode", "pi"] as const).flatMap((host) => {
    const taken = readTakenTools(db, host);
    const fix = "This clears at the host's next request.";
    return taken.length > 0 ? { host, ...warning("tools", takenToolsWarning(taken), fix) } : [];
  });
}

async function checkContents({ db, path }: Store): Promise<Finding[]> {
  // One snapshot, however busy the hosts are.
  beginSnapshot(db, LOCK_WAIT_MS);
  const complaints = integrityComplaints(db);
  const serious = complaints.find((line) => !/fts5/i.test(line));
  if (serious) return [damaged(serious)];
  const bytes = statSync(path).size + (statSync(`${path}-wal`, { throwIfNoEntry: false })?.size ?? 0);
  const text = `${path} is sound: ${(bytes / MB).toFixed(1)} MB, ${plural(countRows(db, "sessions"), "session")}.`;
  const sound = ok("store", text, repairBy(tidyStore, "Tidied the store."));
  return [
    sound,
    checkIndex(db, complaints.length === 0),
    checkLeases(db),
    ...checkJobs(db),
    ...checkTools(db),
    ...(await checkSessions(db)),
  ];
}

function checkDisk(path: string): Finding[] {
  if (!existsSync(path)) return checkDisk(dirname(path));
  accessSync(path, constants.W_OK);
  const { bavail, bsize } = statfsSync(path);
  const freeMb = Math.round((bavail * bsize) / MB);
  if (freeMb > LOW_DISK_MB) return [];
  return [warning("disk", `Only ${freeMb} MB is free for ${path}.`, "Free some space, or nothing more can be saved.")];
}

export async function checkStore(): Promise<Finding[]> {
  const path = storePath();
  try {
    if (!existsSync(path)) return [...checkDisk(path), ok("store", `The first session will create ${path}`)];
    return [...checkDisk(path), ...(await withStore(checkContents))];
  } catch (error) {
    const cause = (error as Error).cause ?? error;
    const text = `${path} cannot be used: ${messageOf(cause)}`;
    if (faultOf(cause) === "corrupt" || /no such (?:table|column)/.test(text)) return [damaged(messageOf(cause))];
    if (faultOf(cause) === "busy") return [warning("store", text, "Try again in a moment.")];
    return [failure("store", text, remedyFor(cause) ?? "See that you own it and may write to it.")];
  }
}
