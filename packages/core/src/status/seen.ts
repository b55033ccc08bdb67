import { chainOf } from "../history/chain.ts";
import { Entry } from "../history/entry.ts";
import { annotationsIn, dropsIn, planIn } from "../prompt/marks.ts";
import { EMPTY_PLAN, type Plan } from "../prompt/plan.ts";
import type { Annotations } from "../prompt/render.ts";
import { type Anchor, type Compartment, readCompartments } from "../store/compartments.ts";
import type { Database } from "../store/driver.ts";
import { type EntryRow, readPath } from "../store/entries.ts";
import { type Mark, readMarks } from "../store/marks.ts";
import type { Message } from "../store/message.ts";
import { unpack } from "../store/packing.ts";
import type { SessionRow } from "../store/sessions.ts";

/** What the model sees of a session, from the store alone. Only the tail's text is read. */
export interface Seen {
  headTag: number;
  plan: Plan;
  tail: Entry[];
  annotations: Annotations;
  drops: Set<number>;
  chain: Compartment[];
  /** The path's entries with these tags, both included. */
  entries(start: number, end: number): Entry[];
}

export function readSeen(db: Database, session: SessionRow): Seen {
  const rootId = session.rootId ?? "";
  const { headTag = 0, treeSize = 0 } =
    db.get<{ headTag: number; treeSize: number }>(
      "SELECT tag AS headTag, (SELECT count(*) FROM entries WHERE root_id = ?) AS treeSize FROM entries WHERE id = ?",
      rootId,
      session.headId,
    ) ?? {};
  // Most trees have no branch, and then the path needs no walking.
  const pathIds = treeSize === headTag ? undefined : new Set(readPath(db, session.headId ?? "").map(({ id }) => id));
  const holds = ({ entryId }: Pick<Anchor, "entryId">): boolean => pathIds?.has(entryId) ?? true;
  const entries: Seen["entries"] = (start, end) =>
    db
      .all<EntryRow & { body: Uint8Array }>(
        `SELECT id, parent_id AS parentId, tag, key, time, tokens, chars, absent, body FROM entries
         WHERE root_id = ? AND tag BETWEEN ? AND ? ORDER BY tag`,
        rootId,
        start,
        end,
      )
      .filter(({ id }) => holds({ entryId: id }))
      .map(({ body, ...row }) => new Entry(row, () => unpack<Message>(body)));
  const marks = <Value>(kind: string, fromTag?: number): Mark<Value>[] =>
    readMarks(db, rootId, session, { kind, fromTag }).filter(holds) as Mark<Value>[];
  const plan = planIn(marks("plan")) ?? EMPTY_PLAN;
  return {
    headTag,
    plan,
    tail: entries(plan.tailStart, headTag).filter(({ absent }) => !absent),
    annotations: annotationsIn(marks("annotations", plan.tailStart)),
    drops: dropsIn(marks("drop", plan.tailStart)),
    chain: chainOf(readCompartments(db, rootId).filter(holds)),
    entries,
  };
}
