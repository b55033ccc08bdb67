import { InputError, sumOf } from "@magic-context/core/display";
import { readStatus, type Status } from "@magic-context/core/history";
import { DAY_MS, type HostName, loadSettings } from "@magic-context/core/settings";
import {
  type Cost,
  type CostUnit,
  callsOfSession,
  costsOfProjects,
  costsOfSessions,
  type Database,
  listProjects,
  newestEntryAt,
  type Period,
  type RequestRow,
  readPeriods,
  readRequests,
  readSession,
  readSessionLines,
  readStoredPath,
  type SessionLine,
  type SessionRow,
} from "@magic-context/core/store";
import * as z from "zod/mini";
import { hasWords, hostTitle } from "../words.ts";
import { route, type Workspace } from "./route.ts";
import { firstRequestOf, titleOf } from "./titles.ts";

const TIMELINE_LENGTH = z.optional(z.string().check(z.regex(/^[246]00$/)));
const CHART_POINTS = 600;
const TOTALLED_DAYS = 30;
export const SESSION = { id: z.string() };

export type ListedSession = SessionLine & { cost?: Cost };

/** `isUndone` is set on a miss whose entry the session no longer has, so that its tag now means another. */
export type ShownRequest = RequestRow & { isUndone?: boolean };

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

/** Undefined until the session has made a request. */
export function statusOf(
  { id, host, directory }: SessionRow,
  { store, env, toolsOfHost }: Workspace,
): Status | undefined {
  const { settings } = loadSettings({ host: host as HostName, projectDir: directory, env });
  // Codex's gateway has no model for the historian until the user gives it one of these.
  if (host === "codex" && !settings.codex.api_key && !settings.codex.exec) settings.historian.disable = true;
  return readStatus(store.db, id, { settings, hostTools: toolsOfHost(host) });
}

function requestsFrom(db: Database, session: SessionRow, first: number): ShownRequest[] {
  const { holds } = readStoredPath(db, session);
  const isUndone = ({ tag, at }: RequestRow): boolean => {
    const entryId = newestEntryAt(db, session.rootId ?? "", tag, at);
    return !entryId || !holds({ entryId, entryTag: tag });
  };
  return readRequests(db, session.id, first).map((own) => (own.miss ? { ...own, isUndone: isUndone(own) } : own));
}

function listSessions(db: Database, filter: string | undefined): ListedSession[] {
  const costs = costsOfSessions(db);
  const wordsOf = (line: SessionLine): string =>
    [line.title, line.project, line.host, hostTitle(line.host), line.model, firstRequestOf(db, line)].join(" ");
  return readSessionLines(db)
    .filter((line) => !filter || hasWords(wordsOf(line), filter))
    .map((line) => ({ ...line, title: titleOf(db, line), cost: costs.get(line.id) }));
}

export const SESSION_QUERIES = {
  projects: route({}, (_, { store }) => listProjects(store.db)),
  /** The projects that have cost anything of late. */
  spending: route({}, (_, { store: { db } }) => {
    const costs = Map.groupBy(costsOfProjects(db, Date.now() - TOTALLED_DAYS * DAY_MS), ({ projectId }) => projectId);
    const projects = listProjects(db).map((project) => ({ ...project, costs: costs.get(project.id) ?? [] }));
    return { days: TOTALLED_DAYS, projects: projects.filter((project) => project.costs.length > 0) };
  }),
  sessions: route({ filter: z.optional(z.string()) }, ({ filter }, { store }) => listSessions(store.db, filter)),
  session: route(SESSION, ({ id }, { store: { db } }) => {
    const line = readSessionLines(db, sessionOf(db, id).id)[0] as SessionLine;
    return { ...line, title: titleOf(db, line) };
  }),
  calls: route(SESSION, ({ id }, { store }) => callsOfSession(store.db, id).reverse()),

  /** Empty until the session has made a request. */
  overview: route({ ...SESSION, length: TIMELINE_LENGTH }, ({ id, length = "200" }, workspace) => {
    const { db } = workspace.store;
    const session = sessionOf(db, id);
    const status = statusOf(session, workspace);
    const curves = status ? curvesOf(db, id, status.requests, status.cost.unit) : [];
    return { status, curves, requests: requestsFrom(db, session, (status?.requests ?? 0) - Number(length) + 1) };
  }),
};
