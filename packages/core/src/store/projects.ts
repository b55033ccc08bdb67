import { shortHash } from "../basics/hash.ts";
import { addProject } from "./checkouts.ts";
import type { Database } from "./driver.ts";

export interface Project {
  id: string;
  name: string;
  /** The top folder of this checkout. */
  root: string;
  checkoutId: string;
}

/** The projects that began with a commit. If there is none yet, one is made that its first checkout will join. */
export function projectsWithRoot(db: Database, rootCommit: string): string[] {
  const known = db.all<{ id: string }>(
    "SELECT DISTINCT project_id AS id FROM checkouts WHERE root_commit = ?",
    rootCommit,
  );
  if (known.length > 0) return known.map(({ id }) => id);
  const id = shortHash(rootCommit, "");
  addProject(db, id, "");
  db.run("INSERT OR IGNORE INTO checkouts (id, project_id, root_commit) VALUES (?1, ?1, ?2)", id, rootCommit);
  return [id];
}

export const hasProject = (db: Database, id: string): boolean =>
  db.get("SELECT 1 FROM projects WHERE id = ?", id) !== undefined;

/** Every folder that a project has been seen in. */
export const listFolders = (db: Database): { path: string; projectId: string }[] =>
  db.all("SELECT path, project_id AS projectId FROM project_places");

export const foldersOfProject = (db: Database, projectId: string): string[] =>
  db.all<{ path: string }>("SELECT path FROM project_places WHERE project_id = ?", projectId).map(({ path }) => path);

/** One that has been joined to another keeps its row, in case a job that was under way still writes to it. */
const IN_USE = `id IN (SELECT project_id FROM checkouts UNION SELECT project_id FROM sessions)
  OR EXISTS (SELECT 1 FROM memories WHERE project_id = projects.id)`;

/** Projects of one name are told apart by their folders. */
export const NAMED_PROJECTS = `SELECT id AS project_id, iif(count(*) OVER (PARTITION BY name) = 1, name,
  name || ' (' || ifnull((SELECT min(path) FROM project_places WHERE project_id = id), 'moved') || ')') AS name
  FROM projects WHERE ${IN_USE}`;

/** The most recently used first. */
export const listProjects = (db: Database): Pick<Project, "id" | "name">[] =>
  db.all(
    `SELECT project_id AS id, name FROM (${NAMED_PROJECTS}) LEFT JOIN
       (SELECT project_id, max(updated_at) AS at FROM sessions GROUP BY 1) USING (project_id) ORDER BY at DESC, name`,
  );

/** A project with how much it holds. */
export interface ProjectLine extends Pick<Project, "id" | "name"> {
  sessions: number;
  memories: number;
  notes: number;
}

/** The most recently used first. */
export const listProjectLines = (db: Database): ProjectLine[] =>
  db.all(
    `SELECT id, name, ifnull(sessions, 0) AS sessions,
       (SELECT count(*) FROM memories WHERE project_id = p.id AND status = 'active') AS memories,
       (SELECT count(*) FROM notes WHERE project_id = p.id AND status != 'dismissed') AS notes
     FROM (SELECT id, name FROM projects WHERE ${IN_USE}) p LEFT JOIN
       (SELECT project_id, count(*) AS sessions, max(updated_at) AS at FROM sessions GROUP BY 1) ON project_id = id
     ORDER BY at DESC, name`,
  );
