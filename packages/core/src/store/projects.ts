import { existsSync } from "node:fs";
import { realpath } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { git } from "../basics/git.ts";
import { shortHash } from "../basics/hash.ts";
import { foldersDownTo, isHome } from "../config/paths.ts";
import type { Database } from "./driver.ts";
import type { Store } from "./store.ts";

export interface Project {
  id: string;
  name: string;
  /** The top folder of this checkout. */
  root: string;
}

interface ProjectRow {
  id: string;
  name: string;
  rootCommit: string | null;
  origin: string | null;
}

/** A project, and the folders to remember it by: the top of this checkout, then that of the main worktree. */
type Found = [row: ProjectRow, root: string, main?: string];

const SELECT = "SELECT id, name, root_commit AS rootCommit, origin FROM projects";

/** One spelling for the ssh and https forms of a remote, without credentials. */
const normalOrigin = (url: string): string =>
  url
    .toLowerCase()
    .replace(/^\w+:\/\/(?:[^/]*@)?|^[^/]*@/, "")
    .replace(/:(\d+\/)?/, "/")
    .replace(/(\.git)?\/*$/, "");

const projectAt = (db: Database, path: string): ProjectRow | undefined =>
  db.get(`${SELECT} WHERE id = (SELECT project_id FROM project_places WHERE path = ?)`, path);

/** Finding the root commit walks all of history, so a known one is only checked. */
async function rootCommitOf(directory: string, known: string | null | undefined): Promise<string | null> {
  if (known && (await git(directory, "cat-file", "-t", known))) return known;
  return (await git(directory, "rev-list", "--max-parents=0", "--first-parent", "HEAD")) || null;
}

async function byGit(store: Store, directory: string, groups: readonly string[][]): Promise<Found | undefined> {
  const [layout, remote] = await Promise.all([
    git(directory, "rev-parse", "--show-toplevel", "--git-common-dir", "--is-shallow-repository"),
    git(directory, "config", "--get", "remote.origin.url"),
  ]);
  if (!layout) return undefined;
  const [top = "", common = "", shallow] = layout.split("\n");
  if (isHome(top) && !isHome(directory)) return undefined;
  const gitFolder = resolve(directory, common);
  const main = basename(gitFolder) === ".git" ? dirname(gitFolder) : gitFolder;
  const here = store.read((db) => projectAt(db, main));
  const rootCommit = await rootCommitOf(directory, here?.rootCommit);
  const localSource = remote && isAbsolute(remote) ? resolve(remote.replace(/\.git\/?$/, "")) : undefined;
  const origin = remote && !localSource ? normalOrigin(remote) : null;
  const group = groups.map((urls) => urls.map(normalOrigin)).find((urls) => origin && urls.includes(origin));
  // A shallow clone lacks the root commit, so its origin is all that there is to go by.
  const origins = group ?? (shallow === "true" && origin && here?.rootCommit !== rootCommit ? [origin] : []);

  const joined = store.read((db) =>
    origins.flatMap((name) =>
      db.all<ProjectRow>(`${SELECT} WHERE origin = ? ORDER BY root_commit IS ? DESC, id`, name, rootCommit),
    ),
  );
  if (joined[0]) return [joined[0], resolve(top), main];

  const known = store.read((db) => {
    // A folder keeps its project through a first commit and a change of remote.
    if (here && (here.rootCommit === null || here.rootCommit === rootCommit)) return here;
    const kin = db.all<ProjectRow>(`${SELECT} WHERE root_commit = ? ORDER BY id`, rootCommit);
    const source = localSource && projectAt(db, localSource);
    return (
      kin.find((row) => (source ? row.id === source.id : row.origin === origin)) ??
      kin.find((row) => (origin ? row.origin === null : kin.length === 1))
    );
  });
  const id = known?.id ?? (rootCommit ? shortHash(rootCommit, origin ?? "") : shortHash(main));
  const row = { id, name: known?.name || basename(main), rootCommit, origin: origin ?? known?.origin ?? null };
  return [row, resolve(top), main];
}

/** Where git is missing, slow or refuses, or the folder is gone, nothing changes: it belongs where it did before. */
function byPath(store: Store, directory: string): Found {
  const isGone = !existsSync(directory);
  const [root = directory] = isGone ? [] : foldersDownTo(directory);
  const known = store.read((db) => projectAt(db, root));
  const isReplaced = known?.rootCommit && !isGone && !existsSync(join(root, ".git"));
  if (known && !isReplaced) return [known, root];
  return [{ id: shortHash(root), name: basename(root), rootCommit: null, origin: null }, root];
}

/** A project is its git root commit and origin, so that clones and worktrees share it; without git, its real path. */
export async function identifyProject(
  store: Store,
  folder: string,
  groups: readonly string[][] = [],
): Promise<Project> {
  const directory = await realpath(folder).catch(() => resolve(folder));
  let timedOut = false;
  const found = await byGit(store, directory, groups).catch(() => {
    timedOut = true;
  });
  const [{ id, name, rootCommit, origin }, root, main = root] = found ?? byPath(store, directory);
  store
    .write((db) => {
      const saveProject = "INSERT OR REPLACE INTO projects (id, name, root_commit, origin) VALUES (?, ?, ?, ?)";
      const savePlaces = "INSERT OR REPLACE INTO project_places (path, project_id) VALUES (?1, ?3), (?2, ?3)";
      db.run(saveProject, id, name, rootCommit, origin);
      if (!timedOut) db.run(savePlaces, root, main, id);
    })
    // The id is derived, so the next start finds it again.
    .catch(() => {});
  return { id, name, root };
}

/** The projects that began with a commit. If there is none yet, one is made that its first checkout will join. */
export function projectsWithRoot(db: Database, rootCommit: string): string[] {
  const known = db.all<ProjectRow>(`${SELECT} WHERE root_commit = ?`, rootCommit).map(({ id }) => id);
  if (known.length > 0) return known;
  const id = shortHash(rootCommit, "");
  db.run("INSERT INTO projects (id, name, root_commit) VALUES (?, '', ?)", id, rootCommit);
  return [id];
}

export const hasProject = (db: Database, id: string): boolean =>
  db.get("SELECT 1 FROM projects WHERE id = ?", id) !== undefined;

/** Every folder that a project has been seen in. */
export const listFolders = (db: Database): { path: string; projectId: string }[] =>
  db.all("SELECT path, project_id AS projectId FROM project_places");

export const foldersOfProject = (db: Database, projectId: string): string[] =>
  db.all<{ path: string }>("SELECT path FROM project_places WHERE project_id = ?", projectId).map(({ path }) => path);

/** Projects of one name are told apart by their folders. */
export const NAMED_PROJECTS = `SELECT id AS project_id, iif(count(*) OVER (PARTITION BY name) = 1, name,
  name || ' (' || ifnull((SELECT min(path) FROM project_places WHERE project_id = id), 'moved') || ')') AS name FROM projects`;

/** The most recently used first. */
export const listProjects = (db: Database): Pick<Project, "id" | "name">[] =>
  db.all(
    `SELECT project_id AS id, name FROM (${NAMED_PROJECTS}) LEFT JOIN
       (SELECT project_id, max(updated_at) AS at FROM sessions GROUP BY 1) USING (project_id) ORDER BY at DESC, name`,
  );
