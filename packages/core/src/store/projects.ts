import { execFile } from "node:child_process";
import { realpath } from "node:fs/promises";
import { basename, dirname, isAbsolute, resolve, sep } from "node:path";
import { promisify } from "node:util";
import { shortHash } from "../text/hash.ts";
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

const GIT_TIMEOUT_MS = 5000;
const SELECT = "SELECT id, name, root_commit AS rootCommit, origin FROM projects";

/** Undefined when git says no or is not installed. Rejects on a timeout, which proves nothing. */
export async function git(directory: string, ...args: string[]): Promise<string | undefined> {
  try {
    const options = { cwd: directory, timeout: GIT_TIMEOUT_MS, windowsHide: true, maxBuffer: 64 << 20 };
    return (await promisify(execFile)("git", args, options)).stdout.trim();
  } catch (error) {
    if ((error as { killed?: boolean }).killed) throw error;
    return undefined;
  }
}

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

async function inspect(
  store: Store,
  directory: string,
  join: readonly string[][],
): Promise<[Project, ProjectRow, string]> {
  const [layout, remote] = await Promise.all([
    git(directory, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir"),
    git(directory, "config", "--get", "remote.origin.url"),
  ]);
  const [root = directory, gitFolder] = layout?.split("\n").map((path) => resolve(path)) ?? [];
  const place = gitFolder && basename(gitFolder) === ".git" ? dirname(gitFolder) : (gitFolder ?? root);
  const here = store.read((db) => projectAt(db, place));
  const rootCommit = layout ? await rootCommitOf(directory, here?.rootCommit) : null;
  const localSource = remote && isAbsolute(remote) ? resolve(remote.replace(/\.git\/?$/, "")) : undefined;
  const origin = layout && remote && !localSource ? normalOrigin(remote) : null;
  const joined = join.map((group) => group.map(normalOrigin)).find((group) => origin && group.includes(origin)) ?? [];

  const known = store.read((db) => {
    const kin = db.all<ProjectRow>(`${SELECT} WHERE root_commit = ? ORDER BY id`, rootCommit);
    const source = localSource && projectAt(db, localSource);
    const byOrigin = (name: string): ProjectRow[] =>
      db.all(`${SELECT} WHERE origin = ? ORDER BY root_commit IS ? DESC, id`, name, rootCommit);
    return [
      ...joined.flatMap(byOrigin),
      // A folder keeps its project through a first commit and a change of remote.
      ...(here && (here.rootCommit === null || here.rootCommit === rootCommit) ? [here] : []),
      ...kin.filter((row) => (source ? row.id === source.id : row.origin === origin)),
      ...kin.filter((row) => (origin ? row.origin === null : kin.length === 1)),
    ][0];
  });
  const id = known?.id ?? (rootCommit ? shortHash(rootCommit, origin ?? "") : shortHash(place));
  const row =
    known && joined.length > 0
      ? known
      : { id, name: known?.name || basename(place), rootCommit, origin: origin ?? known?.origin ?? null };
  return [{ id, name: row.name, root }, row, place];
}

/** A project is its git root commit and origin, so that clones and worktrees share it; without git, its real path. */
export async function identifyProject(store: Store, folder: string, join: readonly string[][] = []): Promise<Project> {
  const directory = await realpath(folder).catch(() => resolve(folder));
  const found = await inspect(store, directory, join).catch(() => undefined);
  if (!found) return rememberedProject(store, directory);
  const [project, row, place] = found;
  store
    .write((db) => {
      db.run("INSERT OR REPLACE INTO projects VALUES (?, ?, ?, ?)", row.id, row.name, row.rootCommit, row.origin);
      for (const path of [place, project.root]) {
        db.run("INSERT OR REPLACE INTO project_places VALUES (?, ?)", path, row.id);
      }
    })
    // The id is derived, so the next start finds it again.
    .catch(() => {});
  return project;
}

/** The projects that began with a commit. If there is none yet, one is made that its first checkout will join. */
export function projectsWithRoot(db: Database, rootCommit: string): string[] {
  const known = db.all<ProjectRow>(`${SELECT} WHERE root_commit = ?`, rootCommit).map(({ id }) => id);
  if (known.length > 0) return known;
  const id = shortHash(rootCommit, "");
  db.run("INSERT INTO projects VALUES (?, '', ?, NULL)", id, rootCommit);
  return [id];
}

/** When git does not answer, nothing changes: the folder belongs where it did before. */
function rememberedProject(store: Store, directory: string): Project {
  const known = store.read((db) =>
    db.get<Project>(
      `SELECT id, name, path AS root FROM project_places JOIN projects ON id = project_id
       WHERE instr(?1 || ?2, path || ?2) = 1 AND (path = ?1 OR root_commit IS NOT NULL) ORDER BY length(path) DESC`,
      directory,
      sep,
    ),
  );
  return known ?? { id: shortHash(directory), name: basename(directory), root: directory };
}
