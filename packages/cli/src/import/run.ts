import { setTimeout as sleep } from "node:timers/promises";
import { indexBacklog } from "@magic-context/core/search";
import { foldersOfProject } from "@magic-context/core/store";
import { withSearch } from "../search-action.ts";
import { withWorkspace } from "../workspace.ts";
import { claudeCodeFiles } from "./claude-code.ts";
import { codexFiles } from "./codex.ts";
import { importFromOriginal } from "./magic-context.ts";
import { openCodeFiles } from "./opencode.ts";
import { piFiles } from "./pi.ts";
import { progressBar } from "./progress.ts";
import type { ImportRequest } from "./request.ts";
import { whileIndexing } from "./second-thread.ts";
import { importSessions } from "./sessions.ts";

const SOURCES = {
  pi: (request: ImportRequest) => importSessions(request, piFiles),
  opencode: (request: ImportRequest) => importSessions(request, openCodeFiles),
  codex: (request: ImportRequest) => importSessions(request, codexFiles),
  "claude-code": (request: ImportRequest) => importSessions(request, claudeCodeFiles),
  "magic-context": importFromOriginal,
};

export interface ImportFlags {
  from: keyof typeof SOURCES;
  project?: string;
}

export function runImport(paths: string[], { from, project: folder }: ImportFlags): Promise<void> {
  return withWorkspace(async (workspace) => {
    const project = folder === undefined ? undefined : await workspace.project(folder);
    const { store } = workspace;
    const outcome = await whileIndexing(store, () => SOURCES[from]({ workspace, paths, project }));
    const { summary, projectIds, problems = [] } = outcome;
    for (const problem of problems) console.error(problem);
    if (problems.length > 0) process.exitCode = 1;

    await indexBacklog(store, { onProgress: progressBar("Indexing") });
    for (const projectId of projectIds) {
      await withSearch(workspace, foldersOfProject(store.db, projectId), async (search) => {
        const onProgress = progressBar("Embedding");
        while (!(await search.embed(projectId, { asked: true, onProgress }))) await sleep(500);
        onProgress(1);
      });
    }
    console.log(summary);
  });
}
