import { InputError } from "@magic-context/core/basics/errors";
import { sumOf } from "@magic-context/core/basics/numbers";
import { loadSettings } from "@magic-context/core/config/load";
import type { HostName } from "@magic-context/core/config/paths";
import { readStatus } from "@magic-context/core/features/status/status";
import { callsOfSession } from "@magic-context/core/store/background-calls";
import type { Database } from "@magic-context/core/store/driver";
import { readMessage } from "@magic-context/core/store/entries";
import { listProjects } from "@magic-context/core/store/projects";
import { type CostUnit, type Period, readPeriods, readRequests } from "@magic-context/core/store/requests";
import type { SessionLine } from "@magic-context/core/store/sessions";
import { readSession, readSessionLines, type SessionRow } from "@magic-context/core/store/sessions";
import { opening } from "@magic-context/core/text/clip";
import * as z from "zod/mini";
import { route } from "./route.ts";

const TIMELINE_LENGTH = z.optional(z.string().check(z.regex(/^[246]00$/)));
const CHART_POINTS = 600;
export const SESSION = { id: z.string() };

/** A host may never name a session. Its first words then serve as its title. */
const sessionLines = (db: Database, onlyId?: string): SessionLine[] =>
  readSessionLines(db, onlyId).map((line) => ({
    ...line,
    title: line.title || opening(readMessage(db, line.rootId ?? "", line.id)?.text ?? "", 80) || "Untitled session",
  }));

export function sessionOf(db: Database, id: string): SessionRow {
  const session = readSession(db, id);
  if (!session) throw new InputError("This session is not in the store. It may have been deleted in its host.");
  return session;
}

/** Our cost takes in each background call once it is made. */
function curvesOf(db: Database, id: string, requests: number, unit: CostUnit): Period[] {
  const calls = callsOfSession(db, id);
  return readPeriods(db, id, Math.ceil(requests / CHART_POINTS), unit).map((period, index, periods) => {
    const made = calls.filter(({ at }) => at < (periods[index + 1]?.at ?? Number.POSITIVE_INFINITY));
    const background = sumOf(made, ({ cost = 0, price = 0 }) => cost * (unit === "dollars" ? price : 1));
    return { ...period, cost: period.cost + background };
  });
}

export const SESSION_QUERIES = {
  projects: route({}, (_, { store }) => listProjects(store.db)),
  sessions: route({}, (_, { store }) => sessionLines(store.db)),
  session: route(SESSION, ({ id }, { store: { db } }) => sessionLines(db, sessionOf(db, id).id)[0] as SessionLine),
  calls: route(SESSION, ({ id }, { store }) => callsOfSession(store.db, id).reverse()),

  /** Empty until the session has made a request. */
  overview: route({ ...SESSION, length: TIMELINE_LENGTH }, ({ id, length = "200" }, { store: { db }, env }) => {
    const { host, directory } = sessionOf(db, id);
    const status = readStatus(db, id, loadSettings({ host: host as HostName, projectDir: directory, env }).settings);
    const curves = status ? curvesOf(db, id, status.requests, status.cost.unit) : [];
    return { status, curves, requests: readRequests(db, id, (status?.requests ?? 0) - Number(length) + 1) };
  }),
};
