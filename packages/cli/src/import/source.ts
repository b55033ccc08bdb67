import { setTimeout as sleep } from "node:timers/promises";
import type { Project } from "@magic-context/core/store/projects";
import { indexWithProgress, withSearch } from "../search-action.ts";
import { type Workspace, withWorkspace } from "../workspace.ts";
import { progressBar } from "./progress.ts";
import type { PastSession } from "./sessions.ts";

export interface ImportRequest {
  workspace: Workspace;
  /** Empty when the source is to find its own files. */
  paths: string[];
  /** From `--project`. */
  project: Project | undefined;
  /** Just these sessions, each handed over once it is in the store. */
  only?: { ids: ReadonlySet<string>; onArchived(session: PastSession): Promise<void> };
}

export interface ImportOutcome {
  summary: string;
  /** The projects that it read for, which are then embedded. */
  projectIds: Iterable<string>;
  /** What could not be read, each with its cause. They make the command fail, once the rest is in. */
  problems?: string[];
}

/** Writes to the store. Indexing and embedding follow by themselves. */
export type ImportSource = (request: ImportRequest) => Promise<ImportOutcome>;

export function runImport(source: ImportSource, paths: string[], folder: string | undefined): Promise<void> {
  return withWorkspace(async (workspace) => {
    const project = folder === undefined ? undefined : await workspace.project(folder);
    const { summary, projectIds, problems = [] } = await source({ workspace, paths, project });
    for (const problem of problems) console.error(problem);
    if (problems.length > 0) process.exitCode = 1;

    const { store } = workspace;
    await indexWithProgress(store);
    for (const projectId of projectIds) {
      const places = store.db.all<{ path: string }>("SELECT path FROM project_places WHERE project_id = ?", projectId);
      await withSearch(
        workspace,
        places.map(({ path }) => path),
        async (search) => {
          const onProgress = progressBar("Embedding");
          while (!(await search.embed(projectId, { asked: true, onProgress }))) await sleep(500);
          onProgress(1);
        },
      );
    }
    console.log(summary);
  });
}
