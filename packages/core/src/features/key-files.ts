import { resolve } from "node:path";
import type { Engine } from "../engine/engine.ts";
import type { Feature } from "../engine/feature.ts";
import { actionsOf } from "../history/actions.ts";
import { findProjectFile } from "../memory/files.ts";
import { keyFileSections, staleCopyNotice } from "../memory/key-files.ts";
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
    delta({ isSubagent, directory, projectId }, budgetTokens) {
      const pinned = isSubagent ? [] : store.read((db) => listKeyFiles(db, projectId));
      return keyFileSections(directory, pinned, Math.min(token_budget, budgetTokens));
    },
    annotate: ({ directory, planner }) => staleCopyNotice(directory, planner.plan, planner.annotations),
  };
}
