import { createInterface } from "node:readline";
import { isDeepStrictEqual } from "node:util";
import { InputError } from "@magic-context/core/display";
import { formatHits, indexBacklog, type Narrowing, Search, syncCommits } from "@magic-context/core/search";
import type { Settings } from "@magic-context/core/settings";
import { HOSTS_WITH_PROJECT_SETTINGS, loadSettings } from "@magic-context/core/settings";
import { compareSessions } from "@magic-context/core/store";
import { progressBar } from "./import/progress.ts";
import { isTurnedOff } from "./turned-off.ts";
import { type Workspace, withWorkspace } from "./workspace.ts";

/** A search waits this long for missing vectors. The rest are left to the next one, or to a host. */
const EMBED_WAIT_MS = 3000;
const MODEL_WAIT_MS = 120_000;

/** A command has no host, so it heeds the files of all: what any of them turns off for these folders is off. */
function settingsIn(shared: Settings, folders: readonly string[]): Settings {
  const all = folders.flatMap((projectDir) =>
    HOSTS_WITH_PROJECT_SETTINGS.map((host) => loadSettings({ host, projectDir }).settings),
  );
  const { embedding } =
    all.find((each) => each.embedding.provider === "off") ??
    all.find((each) => !isDeepStrictEqual(each.embedding, shared.embedding)) ??
    shared;
  const { memory } = all.find((each) => each.memory.git_commit_indexing.enabled) ?? shared;
  return {
    ...shared,
    embedding: folders.some((folder) => isTurnedOff(folder)) ? { ...embedding, provider: "off" } : embedding,
    memory: { ...memory, enabled: [shared, ...all].every((each) => each.memory.enabled) },
  };
}

/** Runs `work` with a search on a project's settings, whose warnings go to the terminal. */
export async function withSearch(
  workspace: Workspace,
  folders: readonly string[],
  work: (search: Search, settings: Settings) => Promise<void>,
): Promise<void> {
  const settings = settingsIn(workspace.settings, folders);
  const search = new Search({ ...workspace, settings, notifyOnce, isCommand: true });
  await work(search, settings).finally(() => search.close());
}

const said = new Set<string>();

function notifyOnce(key: string, { text }: { text: string }): void {
  if (!said.has(key)) console.error(text);
  said.add(key);
}

interface Options extends Narrowing {
  project?: string;
  limit: number;
  json?: boolean;
  stdin?: boolean;
}

export function runSearch(words: string, { project: folder, json, stdin, ...request }: Options): Promise<void> {
  if (Boolean(words.trim()) === Boolean(stdin)) throw new InputError("Give either a query or --stdin.");
  return withWorkspace((workspace) =>
    withSearch(workspace, [folder ?? "."], async (search, settings) => {
      const project = await workspace.project(folder);
      await compareSessions(workspace.store, project.id, Date.now());
      const commits = settings.memory.git_commit_indexing;
      if (commits.enabled) await syncCommits(workspace.store, project, commits);
      await indexBacklog(workspace.store, { onProgress: progressBar("Indexing") });
      await search.embed(project.id, { asked: true, forMs: EMBED_WAIT_MS });
      for await (const query of stdin ? createInterface({ input: process.stdin, crlfDelay: Infinity }) : [words]) {
        const { mode, hits } = await search.find(project.id, { ...request, query, waitMs: MODEL_WAIT_MS });
        if (json) console.log(JSON.stringify({ query, mode, hits }));
        else console.log(`${stdin ? `\n# ${query}\n` : ""}${formatHits(hits) || "Nothing found."}`);
      }
    }),
  );
}
