import { existsSync, realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { formatDate, InputError, plural, redact } from "@magic-context/core/display";
import { indexBacklog } from "@magic-context/core/search";
import {
  type Database,
  foldersOfProject,
  joinProject,
  leaveProject,
  listCheckouts,
  listProjectLines,
  moveSession,
  type ProjectLine,
  readSessionLines,
  sessionHandle,
  sessionIdsOf,
} from "@magic-context/core/store";
import { progressBar } from "./import/progress.ts";
import { type Workspace, withWorkspace } from "./workspace.ts";

interface ListedProject extends ProjectLine {
  /** Where it is or was. */
  folders: string[];
  origins: string[];
}

function listProjects(db: Database): ListedProject[] {
  const byProject = Map.groupBy(listCheckouts(db), ({ projectId }) => projectId);
  return listProjectLines(db).map((line) => {
    const checkouts = byProject.get(line.id) ?? [];
    const lastSeenIn = checkouts.flatMap(({ path }) => path ?? []);
    const folders = lastSeenIn.length > 0 ? lastSeenIn : foldersOfProject(db, line.id);
    const origins = checkouts.flatMap(({ origin }) => origin ?? []);
    return { ...line, folders: [...new Set(folders)], origins: [...new Set(origins)] };
  });
}

const contentsOf = ({ memories, notes, sessions }: ProjectLine): string =>
  `${plural(memories, "memory", "memories")}, ${plural(notes, "note")}, ${plural(sessions, "session")}`;

const describe = (project: ListedProject): string =>
  [
    `${project.id}  ${project.name || "Unnamed project"}: ${contentsOf(project)}`,
    ...project.folders.map((folder) => `  ${folder}${existsSync(folder) ? "" : " (gone)"}`),
    ...project.origins.map((origin) => `  origin ${origin}`),
  ].join("\n");

/** By its id, its name or a folder that it is or was in. Where that fits several, `unlikelyId` is passed over. */
export async function findProject(workspace: Workspace, given: string, unlikelyId?: string): Promise<ListedProject> {
  const { store } = workspace;
  const isFolder = statSync(given, { throwIfNoEntry: false })?.isDirectory();
  const path = isFolder ? realpathSync(given) : resolve(given);
  const presentId = isFolder ? (await workspace.project(given)).id : undefined;
  await store.settled();
  const all = listProjects(store.db);
  const fitting = all.filter(({ id, name, folders }) => id === presentId || name === given || folders.includes(path));
  const likely = fitting.filter(({ id }) => id !== unlikelyId);
  const found = all.find(({ id }) => id === given) ?? (likely.length > 1 ? undefined : (likely[0] ?? fitting[0]));
  if (found) return found;
  if (likely.length === 0) throw new InputError(`There is no project "${given}". See \`magic-context project list\`.`);
  throw new InputError(`"${given}" fits several projects. Give the id of one:\n${likely.map(describe).join("\n")}`);
}

function findSession(db: Database, handle: string): string {
  const ids = readSessionLines(db).map(({ id }) => id);
  const [id, ...others] = ids.includes(handle) ? [handle] : ids.filter((own) => sessionHandle(own) === handle);
  if (!id) throw new InputError(`There is no session "${handle}". See \`magic-context project list PROJECT\`.`);
  if (others.length > 0) throw new InputError(`Give a whole id, since that handle fits ${[id, ...others].join(", ")}.`);
  return id;
}

export const list = (given: string | undefined, json = false): Promise<void> =>
  withWorkspace(async (workspace) => {
    const { db } = workspace.store;
    if (given === undefined) {
      const projects = listProjects(db);
      console.log(json ? JSON.stringify(projects, null, 2) : projects.map(describe).join("\n") || "No projects yet.");
      return;
    }
    const project = await findProject(workspace, given);
    const ids = new Set(sessionIdsOf(db, project.id));
    const sessions = readSessionLines(db)
      .filter(({ id }) => ids.has(id))
      .map(({ id, host, updatedAt, title }) => ({
        id,
        host,
        updatedAt,
        title: redact(stripVTControlCharacters(title)),
      }));
    const lines = sessions.map(
      (own) => `${sessionHandle(own.id)}  ${formatDate(own.updatedAt)}  ${own.host}  ${own.title}`,
    );
    console.log(json ? JSON.stringify(sessions, null, 2) : [describe(project), ...lines].join("\n"));
  });

export const join = (given: string, folder?: string): Promise<void> =>
  withWorkspace(async (workspace) => {
    const { store } = workspace;
    const other = await findProject(workspace, given, (await workspace.project(folder)).id);
    // Asked again, since looking at the other folder may have shown that the two are kin.
    const { id: projectId, checkoutId, name } = await workspace.project(folder);
    if (other.id === projectId) return console.log(`${given} is this folder's project already.`);
    await store.write((db) => joinProject(db, { id: checkoutId, projectId }, other.id));
    await indexBacklog(store, { onProgress: progressBar("Indexing") });
    console.log(`Joined ${other.name || other.id} (${contentsOf(other)}) to ${name}.`);
  });

export const leave = (folder = "."): Promise<void> =>
  withWorkspace(async ({ store, settings, project }) => {
    await project(folder);
    await store.settled();
    const countProjects = (): number => listProjectLines(store.db).length;
    const before = countProjects();
    const { name } = await leaveProject(store, resolve(folder), settings.projects.join);
    await indexBacklog(store, { onProgress: progressBar("Indexing") });
    if (countProjects() > before) console.log(`${name} is now a project of its own.`);
    else console.log("Nothing changed: this folder shares its project only with its own clones, if with any.");
  });

export const move = (handles: readonly string[], folder?: string): Promise<void> =>
  withWorkspace(async ({ store, project }) => {
    const { id: projectId, checkoutId, name } = await project(folder);
    const held = new Set(sessionIdsOf(store.db, projectId));
    const ids = [...new Set(handles.map((handle) => findSession(store.db, handle)))].filter((id) => !held.has(id));
    await store.write((db) => {
      for (const id of ids) moveSession(db, id, { id: checkoutId, projectId });
    });
    await indexBacklog(store, { onProgress: progressBar("Indexing") });
    console.log(`Moved ${plural(ids.length, "session")} to ${name}.`);
  });
