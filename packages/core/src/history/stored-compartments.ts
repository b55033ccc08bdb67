import type { Compartment } from "../conversation/summary.ts";
import { readCompartments } from "../store/compartments.ts";
import type { Database } from "../store/driver.ts";
import { readRetracted } from "../store/entries.ts";
import type { SessionRow } from "../store/sessions.ts";
import type { StoredPath } from "../store/stored-path.ts";
import { isUpToDate } from "./compartments.ts";

/** The compartments that apply to a stored session, oldest first. For readers that run apart from its engine. */
export function compartmentsOn(
  db: Database,
  session: Pick<SessionRow, "id" | "rootId">,
  path: StoredPath,
): Compartment[] {
  const rootId = session.rootId ?? "";
  const retracted = readRetracted(db, session.id, rootId).filter(({ id, tag }) =>
    path.holds({ entryId: id, entryTag: tag }),
  );
  return readCompartments(db, rootId).filter((own) => path.holds(own) && isUpToDate(own, retracted));
}
