import { InputError, opening, sumOf } from "@magic-context/core/display";
import { readStatus } from "@magic-context/core/history";
import type { HostName } from "@magic-context/core/settings";
import { loadSettings } from "@magic-context/core/settings";
import type { Database, SessionLine } from "@magic-context/core/store";
import {
  type CostUnit,
  callsOfSession,
  listProjects,
  type Period,
  readMessage,
  readPeriods,
  readRequests,
  readSession,
  readSessionLines,
  type SessionRow,
} from "@magic-context/core/store";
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
  overview: route(
    { ...SESSION, length: TIMELINE_LENGTH },
    ({ id, length = "200" }, { store: { db }, env, toolsOfHost }) => {
      const { host, directory } = sessionOf(db, id);
      const { settings } = loadSettings({ host: host as HostName, projectDir: directory, env });
      const status = readStatus(db, id, { settings, hostTools: toolsOfHost(host) });
      const curves = status ? curvesOf(db, id, status.requests, status.cost.unit) : [];
      return { status, curves, requests: readRequests(db, id, (status?.requests ?? 0) - Number(length) + 1) };
    },
  ),
};
