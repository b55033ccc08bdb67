import { createInterface } from "node:readline";
import { syncCommits } from "@magic-context/core/search/commits";
import { formatHits, type Search, searchOf } from "@magic-context/core/search/search";
import { Refusal } from "@magic-context/core/text/errors";
import { type Workspace, withWorkspace } from "./workspace.ts";

/** A command has no host to keep responsive, and fewer transactions are faster. */
export const COMMAND_SLICE_MS = 100;
/** A search waits this long for missing vectors. The rest are left to the next one, or to a host. */
const EMBED_WAIT_MS = 3000;
const MODEL_WAIT_MS = 120_000;

/** Runs `work` with a search whose warnings go to the terminal. */
export async function withSearch<T>(workspace: Workspace, work: (search: Search) => Promise<T>): Promise<T> {
  const search = searchOf({ ...workspace, notifyOnce: (_, { text }) => console.error(text) });
  try {
    return await work(search);
  } finally {
    search.close();
  }
}

interface Options {
  project?: string;
  limit: number;
  json?: boolean;
  stdin?: boolean;
}

export function runSearch(words: string, { project: folder, limit, json, stdin }: Options): Promise<void> {
  if (Boolean(words.trim()) === Boolean(stdin)) throw new Refusal("Give either a query or --stdin.");
  return withWorkspace((workspace) =>
    withSearch(workspace, async (search) => {
      const project = await workspace.project(folder);
      const commits = workspace.settings.memory.git_commit_indexing;
      if (commits.enabled) await syncCommits(workspace.store, project, commits);
      await search.catchUp({ sliceMs: COMMAND_SLICE_MS });
      await search.embed(project.id, { asked: true, forMs: EMBED_WAIT_MS });
      for await (const query of stdin ? createInterface({ input: process.stdin, crlfDelay: Infinity }) : [words]) {
        const { mode, hits } = await search.find(project.id, { query, limit, waitMs: MODEL_WAIT_MS });
        if (json) console.log(JSON.stringify({ query, mode, hits }));
        else console.log(`${stdin ? `\n# ${query}\n` : ""}${formatHits(hits) || "Nothing found."}`);
      }
    }),
  );
}
