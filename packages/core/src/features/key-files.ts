import { resolve } from "node:path";
import type { Engine } from "../engine/engine.ts";
import type { Feature } from "../engine/feature.ts";
import { nameOf } from "../files/port.ts";
import { findProjectFile } from "../files/project-file.ts";
import { actionsOf } from "../history/actions.ts";
import { keyFileSections } from "../memory/key-files.ts";
import { countRead, listKeyFiles } from "../store/key-files.ts";

/** Of a long history met for the first time, only the end is counted. */
const MOST_ENTRIES = 200;

export function keyFilesFeature(engine: Engine): Feature | undefined {
  const { store, settings } = engine;
  const { enabled, token_budget } = settings.dreamer.pin_key_files;
  if (!enabled) return undefined;
  return {
    onEntries({ history, directory, projectId }, added) {
      const actions = added.slice(-MOST_ENTRIES).flatMap(([, { calls = [] }]) => calls.flatMap(actionsOf));
      const read = actions.flatMap((action) =>
        action.kind === "read" ? [resolve(engine.directory, action.path)] : [],
      );
      if (read.length === 0) return;
      history.write((db) => {
        for (const file of read.flatMap((path) => findProjectFile(directory, path) ?? [])) {
          countRead(db, projectId, file.path);
        }
      });
    },
    delta({ isSubagent, directory, projectId, files }, budgetTokens) {
      const pinned = isSubagent ? [] : store.read((db) => listKeyFiles(db, projectId));
      const names = pinned.map(({ path }) => nameOf(resolve(directory, path), engine.directory));
      return keyFileSections(files, names, Math.min(token_budget, budgetTokens));
    },
  };
}
