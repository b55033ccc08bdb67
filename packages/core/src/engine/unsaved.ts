// A session that the host was told not to keep, we do not keep either.

import { DAY_MS } from "../config/duration.ts";
import { staleLeases, UNSAVED_LEASE, unsavedSessionsOf, withLease } from "../store/leases.ts";
import type { Engine } from "./engine.ts";

const LEASE_MS = 30 * DAY_MS;

/** Deletes it at `end`. The lease names the session to a later process, should this one be killed first. Never rejects. */
export function deleteUnsavedAfter(engine: Engine, id: string, end?: Promise<void>): Promise<void> {
  return engine.guardedAsync("deleting an unsaved session", () =>
    withLease(engine.store, UNSAVED_LEASE + id, LEASE_MS, async () => {
      await end;
      await engine.deleteSession(id);
    }),
  );
}

/** Those of processes that ended without a word, as by a crash. */
export function deleteUnsavedLeftovers(engine: Engine): void {
  for (const id of unsavedSessionsOf(engine.store.read(staleLeases))) void deleteUnsavedAfter(engine, id);
}
