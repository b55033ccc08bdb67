// A session as the store has it, for views that run apart from its engine. Nothing here walks the whole path.

import { chainOf } from "../history/chain.ts";
import { isUpToDate } from "../history/compartments.ts";
import { Entry } from "../history/entry.ts";
import type { MarkKind, MarkValues } from "../history/marks.ts";
import { annotationsIn, dropsIn, planIn } from "../prompt/marks.ts";
import { EMPTY_PLAN, type Plan } from "../prompt/plan.ts";
import type { Annotations } from "../prompt/render.ts";
import { type Anchor, type Compartment, readCompartments } from "../store/compartments.ts";
import type { Database } from "../store/driver.ts";
import { readEntries, readMessage, readRetracted } from "../store/entries.ts";
import { type Mark, readMarks } from "../store/marks.ts";
import type { Message } from "../store/message.ts";
import type { SessionRow } from "../store/sessions.ts";

/** An entry that has its tag to itself is on every path that reaches so far. From there we walk back through the rivals. */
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

export function readStoredPath(db: Database, { id: sessionId, rootId, headId }: SessionRow): StoredPath {
  const headTag = db.get<{ tag: number }>("SELECT tag FROM entries WHERE id = ?", headId)?.tag ?? 0;
  const offPath = new Set(db.all<{ id: string }>(OFF_PATH, rootId, headId, headTag).map(({ id }) => id));
  const holds = ({ entryId, entryTag }: Anchor): boolean => entryTag <= headTag && !offPath.has(entryId);
  const entries = (start: number, end: number): Entry[] => {
    const found = readEntries(db, sessionId, rootId ?? "", start, end)
      .map((row) => new Entry(row, () => readMessage(db, row.id, sessionId) as Message))
      .filter(({ anchor }) => holds(anchor));
    for (const [index, entry] of found.entries()) entry.parent = found[index - 1];
    return found;
  };
  return { headTag, holds, entries };
}

/** What the model sees. */
export interface Seen extends StoredPath {
  plan: Plan;
  annotations: Annotations;
  drops: Set<number>;
  readTail(): Entry[];
  readChain(): Compartment[];
}

export function readSeen(db: Database, session: SessionRow): Seen {
  const rootId = session.rootId ?? "";
  const path = readStoredPath(db, session);
  const marks = <Kind extends MarkKind>(kind: Kind, fromTag?: number): Mark<MarkValues[Kind]>[] =>
    readMarks(db, rootId, session, { kind, fromTag }).filter(path.holds) as Mark<MarkValues[Kind]>[];
  const plan = planIn(marks("plan")) ?? EMPTY_PLAN;
  return {
    ...path,
    plan,
    annotations: annotationsIn(marks("annotations", plan.tailStart)),
    drops: dropsIn(marks("drop", plan.tailStart)),
    readTail: () => path.entries(plan.tailStart, path.headTag).filter(({ absent }) => !absent),
    readChain() {
      const retracted = readRetracted(db, session.id, rootId).filter(({ id, tag }) =>
        path.holds({ entryId: id, entryTag: tag }),
      );
      return chainOf(readCompartments(db, rootId).filter((own) => path.holds(own) && isUpToDate(own, retracted)));
    },
  };
}
