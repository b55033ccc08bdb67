// Finds the sessions that were deleted while we were not listening. That a host lacks one proves nothing: its file may
// have been moved, or its database restored from a backup. So such a session is only hidden, until it returns.

import { stat } from "node:fs/promises";
import { dirname, isAbsolute } from "node:path";
import { dropPlansQuoting } from "../store/quotes.ts";
import type { Store } from "../store/store.ts";
import { readWhereabouts, saveWhereabouts, type Whereabouts } from "../store/whereabouts.ts";

/** The sessions that a host has now. */
export interface SessionList {
  /** By id, where each is kept, as in `SessionInfo.keptIn`. It may leave some out. */
  read(): Promise<Map<string, string>>;
  /** Asked of each one that `read` left out, unless it is kept in a file. Undefined if this host cannot tell. */
  has?(id: string, keptIn: string): Promise<boolean | undefined>;
}

const exists = (path: string): Promise<boolean | undefined> =>
  stat(path).then(
    () => true,
    ({ code }) => (code === "ENOENT" ? false : undefined),
  );

/** Undefined if its folder is gone too, as when a disk is not mounted. */
async function hasFile(file: string): Promise<boolean | undefined> {
  const isThere = await exists(file);
  return isThere === false && !(await exists(dirname(file))) ? undefined : isThere;
}

async function isKept({ id, keptIn }: Whereabouts, list?: SessionList): Promise<boolean | undefined> {
  if (!keptIn) return undefined;
  return isAbsolute(keptIn) ? hasFile(keptIn) : list?.has?.(id, keptIn);
}

/** The same sessions as they stand now. Without a host's list, only those that are kept in files can change. */
export async function locate(known: readonly Whereabouts[], now: number, list?: SessionList): Promise<Whereabouts[]> {
  const listed = known.length > 0 ? await list?.read() : undefined;
  return Promise.all(
    known.map(async (session) => {
      const keptIn = listed?.get(session.id);
      if (keptIn) return { ...session, keptIn, missingSince: null };
      const isThere = await isKept(session, list);
      if (isThere === undefined) return session;
      return { ...session, missingSince: isThere ? null : (session.missingSince ?? now) };
    }),
  );
}

/** Hides those of a project's sessions that have gone missing, and brings back those that have returned. */
export async function compareSessions(store: Store, projectId: string, now: number, list?: SessionList): Promise<void> {
  const known = store.read((db) => readWhereabouts(db, projectId));
  const changed = (await locate(known, now, list)).filter(
    ({ keptIn, missingSince }, index) => keptIn !== known[index]?.keptIn || missingSince !== known[index]?.missingSince,
  );
  await Promise.all(changed.map((session) => store.write((db) => saveWhereabouts(db, session))));
  await dropPlansQuoting(
    store,
    changed.filter(({ missingSince }) => missingSince !== null),
  );
}
