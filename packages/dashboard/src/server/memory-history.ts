// What was done to a project's memory, by anyone and by each dream, and how to take it back.

import {
  type Change,
  changeBefore,
  changesOfBatch,
  changesOfRun,
  describeUndone,
  listDreamRuns,
  recentBatches,
  standingOf,
  undoBatch,
  undoDream,
} from "@magic-context/core/memory";
import type { Database } from "@magic-context/core/store";
import * as z from "zod/mini";
import { POSITION, route } from "./route.ts";

const PROJECT = { project: z.string() };
const NEWEST = { ...PROJECT, count: POSITION };

export type ChangeLine = Change & { before?: Change; standing: ReturnType<typeof standingOf> };

/** How many memories some changes touched, and for how many of those they are undone, or can be. */
export interface Tally {
  memories: number;
  undone: number;
  undoable: number;
}

const lineOf = (db: Database, change: Change): ChangeLine => ({
  ...change,
  before: changeBefore(db, change),
  standing: standingOf(db, [change]),
});

function tallyOf(db: Database, changes: readonly Change[]): Tally {
  const standings = [...Map.groupBy(changes, ({ memoryId }) => memoryId).values()].map((own) => standingOf(db, own));
  const count = (wanted: ChangeLine["standing"]): number => standings.filter((own) => own === wanted).length;
  return { memories: standings.length, undone: count("undone"), undoable: count("holds") };
}

export const HISTORY_QUERIES = {
  /** One line for each operation, however many memories it touched. */
  operations: route(NEWEST, ({ project, count }, { store: { db } }) =>
    recentBatches(db, project, count).map((batch) => {
      const changes = changesOfBatch(db, project, batch);
      const first = lineOf(db, changes[0] as Change);
      return { first, isMixed: changes.some(({ action }) => action !== first.action), ...tallyOf(db, changes) };
    }),
  ),
  operation: route({ ...PROJECT, batch: z.coerce.number() }, ({ project, batch }, { store: { db } }) =>
    changesOfBatch(db, project, batch).map((change) => lineOf(db, change)),
  ),
  dreams: route(NEWEST, ({ project, count }, { store: { db } }) =>
    listDreamRuns(db, project, count).map((run) => ({ ...run, ...tallyOf(db, changesOfRun(db, run.id)) })),
  ),
  dream: route({ id: z.coerce.number() }, ({ id }, { store: { db } }) =>
    changesOfRun(db, id).map((change) => lineOf(db, change)),
  ),
};

export const HISTORY_ACTIONS = {
  undo: route({ ...PROJECT, batch: z.int(), memory: z.optional(z.int()) }, ({ project, batch, memory }, { store }) =>
    store.write((db) => ({ message: describeUndone(undoBatch(db, project, batch, memory)) })),
  ),
  undoDream: route({ ...PROJECT, id: z.int() }, ({ project, id }, { store }) =>
    store.write((db) => ({ message: describeUndone(undoDream(db, project, id)) })),
  ),
};
