// A session's path as the store has it, for readers that run apart from its engine. Nothing here walks all of it.

import { Entry } from "../conversation/entry.ts";
import { type HostTools, NO_TOOLS } from "../conversation/host-tools.ts";
import type { Message } from "../conversation/message.ts";
import type { Anchor } from "../conversation/summary.ts";
import type { Database } from "./driver.ts";
import { readEntries, readMessage } from "./entries.ts";
import type { SessionRow } from "./sessions.ts";

/**
 * Finds entries on other branches. Only tags that several entries share are walked, since the rest are on every path.
 */
const OFF_PATH = `
  WITH RECURSIVE shared AS (SELECT tag FROM entries WHERE root_id = ?1 GROUP BY tag HAVING count(*) > 1),
  path (id) AS (
    SELECT ?2
    UNION SELECT id FROM entries WHERE root_id = ?1 AND tag IN (SELECT tag + 1 FROM shared WHERE tag < ?3 EXCEPT SELECT tag FROM shared)
    UNION SELECT parent_id FROM path JOIN entries USING (id) WHERE tag - 1 IN shared
  ) SELECT id FROM entries WHERE root_id = ?1 AND tag IN shared AND id NOT IN path`;

export interface StoredPath {
  headTag: number;
  holds(anchor: Anchor): boolean;
  /** Both tags are included. */
  entries(start: number, end: number): Entry[];
}

/** Without `hostTools`, the entries have their text, but nothing is known of what their calls do. */
export function readStoredPath(
  db: Database,
  { id: sessionId, rootId, headId }: Pick<SessionRow, "id" | "rootId" | "headId">,
  hostTools: HostTools = NO_TOOLS,
): StoredPath {
  const headTag = db.get<{ tag: number }>("SELECT tag FROM entries WHERE id = ?", headId)?.tag ?? 0;
  const offPath = new Set(db.all<{ id: string }>(OFF_PATH, rootId, headId, headTag).map(({ id }) => id));
  const holds = ({ entryId, entryTag }: Anchor): boolean => entryTag <= headTag && !offPath.has(entryId);
  const entries = (start: number, end: number): Entry[] => {
    const found = readEntries(db, sessionId, rootId ?? "", start, end)
      .map((row) => new Entry(row, () => readMessage(db, row.id, sessionId) as Message, hostTools))
      .filter(({ anchor }) => holds(anchor));
    for (const [index, entry] of found.entries()) entry.parent = found[index - 1];
    return found;
  };
  return { headTag, holds, entries };
}
