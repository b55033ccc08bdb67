import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { InputError } from "../basics/errors.ts";
import type { Database } from "./driver.ts";
import type { Store } from "./store.ts";

/** Followed by the id of a session that is to be deleted when its process ends. */
export const UNSAVED_LEASE = "unsaved ";

export interface LeaseRow {
  name: string;
  machine: string;
  pid: number;
  expiresAt: number;
}

/** Call it inside the transaction that publishes. Extends the lease, or throws if another process has taken it. */
export type ConfirmLease = (db: Database) => void;

export function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}

/** The expiry covers a process id that was reused, or that belongs to another machine. */
export const isStale = (lease: LeaseRow, now: number): boolean =>
  lease.expiresAt <= now || (lease.machine === hostname() && !isRunning(lease.pid));

export const readLeases = (db: Database): LeaseRow[] =>
  db.all("SELECT name, machine, pid, expires_at AS expiresAt FROM leases");

export const staleLeases = (db: Database): LeaseRow[] => readLeases(db).filter((lease) => isStale(lease, Date.now()));

export function deleteLease(db: Database, name: string): void {
  db.run("DELETE FROM leases WHERE name = ?", name);
}

export const unsavedSessionsOf = (leases: readonly LeaseRow[]): string[] =>
  leases.flatMap(({ name }) => (name.startsWith(UNSAVED_LEASE) ? name.slice(UNSAVED_LEASE.length) : []));

/** Runs `job` unless a live process holds the lease, in which case it resolves to undefined. */
export async function withLease<T>(
  store: Store,
  name: string,
  durationMs: number,
  job: (confirm: ConfirmLease) => Promise<T>,
): Promise<T | undefined> {
  const token = randomUUID();
  const acquired = await store.write((db) => {
    if (readLeases(db).some((lease) => lease.name === name && !isStale(lease, Date.now()))) return false;
    db.run(
      "INSERT OR REPLACE INTO leases (name, token, machine, pid, expires_at) VALUES (?, ?, ?, ?, ?)",
      name,
      token,
      hostname(),
      process.pid,
      Date.now() + durationMs,
    );
    return true;
  });
  if (!acquired) return undefined;
  try {
    return await job((db) => {
      const { changes } = db.run("UPDATE leases SET expires_at = ? WHERE token = ?", Date.now() + durationMs, token);
      if (changes === 0) throw new InputError(`The lease on ${name} has passed to another process.`);
    });
  } finally {
    await store.write((db) => db.run("DELETE FROM leases WHERE token = ?", token));
  }
}
