import { statSync } from "node:fs";
import { resolve } from "node:path";
import { InputError } from "@magic-context/core/display";
import { createLog, type Log } from "@magic-context/core/engine";
import type { Settings } from "@magic-context/core/settings";
import { loadSettings, logPath, storePath } from "@magic-context/core/settings";
import { identifyProject, type Project, Store } from "@magic-context/core/store";

export interface Workspace {
  settings: Settings;
  store: Store;
  log: Log;
  /** The project that a folder belongs to; by default the current one's. */
  project(folder?: string): Promise<Project>;
}

/** Opens the user's settings and store for one command, and closes them after it. */
export async function withWorkspace<T>(work: (workspace: Workspace) => Promise<T>): Promise<T> {
  const { settings, warnings } = loadSettings();
  for (const warning of warnings) console.error(warning);
  const store = new Store(storePath(), { sqlite: settings.sqlite });
  const log = createLog(logPath());
  const project = (folder = "."): Promise<Project> => {
    if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) throw new InputError(`${folder} is not a folder.`);
    return identifyProject(store, resolve(folder), settings.projects.join);
  };
  try {
    return await work({ settings, store, log, project });
  } finally {
    store.close();
  }
}
