import { InputError } from "@magic-context/core/basics/errors";
import { sumOf } from "@magic-context/core/basics/numbers";
import { loadSettings } from "@magic-context/core/config/load";
import type { HostName } from "@magic-context/core/config/paths";
import { readStatus } from "@magic-context/core/features/status/status";
import { callsOfSession } from "@magic-context/core/store/background-calls";
import type { Database } from "@magic-context/core/store/driver";
import { readMessage } from "@magic-context/core/store/entries";
import { type CostUnit, type Period, readPeriods, readRequests } from "@magic-context/core/store/requests";
import { readSession, type SessionRow } from "@magic-context/core/store/sessions";
import { opening } from "@magic-context/core/text/clip";
import * as z from "zod/mini";
import { route } from "./route.ts";

const TIMELINE_LENGTH = z.optional(z.string().check(z.regex(/^[246]00$/)));
const CHART_POINTS = 600;
export const SESSION = { id: z.string() };

/** Projects of one name are told apart by their folders. */
const PROJECTS = `SELECT id AS project_id, iif(count(*) OVER (PARTITION BY name) = 1, name,
  name || ' (' || ifnull((SELECT min(path) FROM project_places WHERE project_id = id), 'moved') || ')') AS name FROM projects`;

export interface SessionLine extends Pick<SessionRow, "id" | "host" | "title" | "parentId" | "rootId" | "updatedAt"> {
  project: string;
  entries: number;
  /** These are null until its first request. */
  model: string | null;
  promptTokens: number | null;
  windowTokens: number | null;
}

/** The newest first. A host may never name a session, and its first words then do. */
const sessionLines = (db: Database, ...only: [id?: string]): SessionLine[] =>
  db
    .all<SessionLine>(
      `SELECT s.id, host, title, s.parent_id AS parentId, s.root_id AS rootId, updated_at AS updatedAt,
         ifnull(p.name, 'Unnamed project') AS project, ifnull(e.tag, 0) AS entries, r.model,
         input + cache_read + cache_write AS promptTokens, state ->> '$.last.limits.windowTokens' AS windowTokens
       FROM sessions s LEFT JOIN (${PROJECTS}) p USING (project_id) LEFT JOIN entries e ON e.id = head_id
       LEFT JOIN requests r ON r.session_id = s.id AND r.number = state ->> '$.requests'
       ${only.length > 0 ? "WHERE s.id = ?" : ""} ORDER BY updated_at DESC`,
      ...only,
    )
    .map((line) => ({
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
  /** The most lately used first. */
  projects: route({}, (_, { store }) =>
    store.db.all<{ id: string; name: string }>(
      `SELECT project_id AS id, name FROM (${PROJECTS}) LEFT JOIN
         (SELECT project_id, max(updated_at) AS at FROM sessions GROUP BY 1) USING (project_id) ORDER BY at DESC, name`,
    ),
  ),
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
