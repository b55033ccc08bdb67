import type { Entry } from "../../conversation/entry.ts";
import type { HostTools } from "../../conversation/host-tools.ts";
import type { MarkKind, MarkValues } from "../../conversation/marks.ts";
import { EMPTY_PLAN, type Plan } from "../../conversation/plan.ts";
import type { Compartment } from "../../conversation/summary.ts";
import { chainOf } from "../../history/chain.ts";
import { compartmentsOn } from "../../history/stored-compartments.ts";
import { annotationsIn, dropsIn, planIn } from "../../prompt/marks.ts";
import type { Annotations } from "../../prompt/render.ts";
import type { Database } from "../../store/driver.ts";
import { type Mark, readMarks } from "../../store/marks.ts";
import type { SessionRow } from "../../store/sessions.ts";
import type { StoredPath } from "../../store/stored-path.ts";
import { readStoredPath } from "../../store/stored-path.ts";

/** What the model sees. */
export interface Seen extends StoredPath {
  plan: Plan;
  annotations: Annotations;
  drops: Set<number>;
  readTail(): Entry[];
  readChain(): Compartment[];
}

export function readSeen(db: Database, session: SessionRow, hostTools: HostTools): Seen {
  const rootId = session.rootId ?? "";
  const path = readStoredPath(db, session, hostTools);
  const marks = <Kind extends MarkKind>(kind: Kind, fromTag?: number): Mark<MarkValues[Kind]>[] =>
    readMarks(db, rootId, session, { kind, fromTag }).filter(path.holds) as Mark<MarkValues[Kind]>[];
  const plan = planIn(marks("plan")) ?? EMPTY_PLAN;
  return {
    ...path,
    plan,
    annotations: annotationsIn(marks("annotations", plan.tailStart)),
    drops: dropsIn(marks("drop", plan.tailStart)),
    readTail: () => path.entries(plan.tailStart, path.headTag).filter(({ absent }) => !absent),
    readChain: () => chainOf(compartmentsOn(db, session, path)),
  };
}
