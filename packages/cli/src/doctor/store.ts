import { accessSync, constants, existsSync, statfsSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { storePath } from "@magic-context/core/config/paths";
import { rebuildIndex } from "@magic-context/core/search/indexer";
import { type Database, faultOf, openDatabase } from "@magic-context/core/store/driver";
import { isStale, readLeases } from "@magic-context/core/store/leases";
import { NewerStoreError } from "@magic-context/core/store/migrations";
import { salvageStore } from "@magic-context/core/store/salvage";
import { Store } from "@magic-context/core/store/store";
import { tidyStore } from "@magic-context/core/store/tidy";
import { messageOf } from "@magic-context/core/text/errors";
import { plural } from "@magic-context/core/text/format";
import type { Finding } from "./finding.ts";

const MB = 2 ** 20;
const LOW_DISK_BYTES = 100 * MB;
const RECENT_MS = 7 * 86_400_000;

const count = (db: Database, table: string): number =>
  db.get<{ rows: number }>(`SELECT count(*) AS rows FROM ${table}`)?.rows ?? 0;

async function withStore(work: (store: Store) => Promise<unknown>): Promise<void> {
  const store = new Store(storePath());
  await work(store).finally(() => store.close());
}

function damaged(path: string, reason: string): Finding {
  const repair = async (): Promise<string> => {
    const { keptAt, rows } = salvageStore(path);
    await withStore(rebuildIndex);
    return `Saved ${plural(rows, "row")} into a new store. The damaged file is kept as ${keptAt}. Restart any host that is running.`;
  };
  return { check: "store", level: "error", text: `${path} is damaged: ${reason.replace(/\s+/g, " ")}`, repair };
}

function checkIndex(db: Database, complaints: readonly string[]): Finding {
  const passages = count(db, "passages");
  const isWhole = complaints.length === 0 && passages === count(db, "passage_terms");
  if (isWhole) return { check: "index", level: "ok", text: plural(passages, "passage") };
  const repair = (): Promise<string> => withStore(rebuildIndex).then(() => "Rebuilt the search index.");
  return { check: "index", level: "warning", text: "The search index is damaged, so searches miss things.", repair };
}

function checkLeases(db: Database): Finding {
  const stale = readLeases(db).filter((lease) => isStale(lease, Date.now()));
  if (stale.length === 0) return { check: "leases", level: "ok", text: "None is stale." };
  const remove = "DELETE FROM leases WHERE name = ? AND expires_at = ?";
  const repair = async (): Promise<string> => {
    await withStore((store) =>
      store.write((db) => stale.map(({ name, expiresAt }) => db.run(remove, name, expiresAt))),
    );
    return `Released ${plural(stale.length, "stale lease")}.`;
  };
  const text = `Left by a process that ended, and free for the next to take: ${stale.map(({ name }) => name).join(", ")}`;
  return { check: "leases", level: "note", text, repair };
}

function checkJobs(db: Database): Finding[] {
  const failures = db.all<{
    agent: string;
    model: string;
    calls: number;
    outcome: string;
    error: string;
    recovered: number;
  }>(
    `SELECT agent, model, count(*) AS calls, outcome, error, max(id) < (
       SELECT coalesce(max(id), 0) FROM background_calls WHERE at > ?1 AND agent = failed.agent AND outcome = 'ok'
     ) AS recovered
     FROM background_calls failed WHERE at > ?1 AND outcome NOT IN ('ok', 'cancelled') GROUP BY agent, model`,
    Date.now() - RECENT_MS,
  );
  if (failures.length === 0) return [{ check: "jobs", level: "ok", text: "No failure in the last week." }];
  const remedyFor = (outcome: string): string =>
    outcome === "unusable"
      ? "That model does not answer in the form asked for. Choose a more capable one."
      : "Check that model's login and quota in the host, or choose another.";
  return failures.map(({ agent, model, calls, outcome, error, recovered }) => ({
    check: "jobs",
    level: recovered ? "note" : "warning",
    text: `${plural(calls, "call")} of the ${agent} on ${model} failed in the last week, the last with: ${error}`,
    fix: recovered ? "It has worked since." : remedyFor(outcome),
  }));
}

function checkContents(path: string, db: Database): Finding[] {
  const complaints = db
    .all<{ integrity_check: string }>("PRAGMA integrity_check(5)")
    .map((row) => row.integrity_check)
    .filter((line) => line !== "ok");
  const serious = complaints.find((line) => !/fts5/i.test(line));
  if (serious) return [damaged(path, serious)];
  const bytes = statSync(path).size + (statSync(`${path}-wal`, { throwIfNoEntry: false })?.size ?? 0);
  const text = `${path} is sound: ${(bytes / MB).toFixed(1)} MB, ${plural(count(db, "sessions"), "session")}.`;
  const repair = (): Promise<string> => withStore(tidyStore).then(() => "Tidied the store.");
  return [{ check: "store", level: "ok", text, repair }, checkIndex(db, complaints), checkLeases(db), ...checkJobs(db)];
}

function checkDisk(path: string): Finding[] {
  if (!existsSync(path)) return checkDisk(dirname(path));
  accessSync(path, constants.W_OK);
  const { bavail, bsize } = statfsSync(path);
  if (bavail * bsize > LOW_DISK_BYTES) return [];
  const text = `Only ${Math.round((bavail * bsize) / MB)} MB is free for ${path}.`;
  return [{ check: "disk", level: "warning", text, fix: "Free some space, or nothing more can be saved." }];
}

export function checkStore(): Finding[] {
  const path = storePath();
  const check = "store";
  let db: Database | undefined;
  try {
    const disk = checkDisk(path);
    if (!existsSync(path)) return [...disk, { check, level: "ok", text: `The first session will create ${path}` }];
    // Opened as a host would open it, which tells whether this version can use it.
    new Store(path).close();
    db = openDatabase(path, { readOnly: true });
    // One snapshot, however busy the hosts are.
    db.exec("BEGIN");
    return [...disk, ...checkContents(path, db)];
  } catch (error) {
    const cause = (error as Error).cause ?? error;
    const text = `${path} cannot be used: ${messageOf(cause)}`;
    if (faultOf(cause) === "corrupt" || /no such (?:table|column)/.test(text)) return [damaged(path, messageOf(cause))];
    if (faultOf(cause) === "busy") return [{ check, level: "warning", text, fix: "Try again in a moment." }];
    const fix = cause instanceof NewerStoreError ? "Update Magic Context." : "See that you own it and may write to it.";
    return [{ check, level: "error", text, fix }];
  } finally {
    db?.close();
  }
}
