import { resolve } from "node:path";
import { actionsOf } from "../../exchanges/actions.ts";
import { nameOf } from "../../files/port.ts";
import { findProjectFile } from "../../files/project-file.ts";
import type { Services } from "../../services.ts";
import type { Feature } from "../../session/feature.ts";
import { countRead, listKeyFiles } from "../../store/key-files.ts";
import { keyFileCopies, wholeWithin } from "./copies.ts";

/** Of a long history met for the first time, only the end is counted. */
const MOST_ENTRIES = 200;

export function keyFilesFeature(services: Services): Feature | undefined {
  const { store, settings } = services;
  const { enabled, token_budget } = settings.dreamer.pin_key_files;
  if (!enabled) return undefined;
  return {
    onEntries({ directory, projectId }, added) {
      const actions = added
        .slice(-MOST_ENTRIES)
        .flatMap(([, { calls = [] }]) => calls.flatMap((call) => actionsOf(call, services.hostTools)));
      const read = actions.flatMap((action) =>
        action.kind === "read" ? [resolve(services.directory, action.path)] : [],
      );
      if (read.length === 0) return;
      store
        .write((db) => {
          for (const file of read.flatMap((path) => findProjectFile(directory, path) ?? [])) {
            countRead(db, projectId, file.path);
          }
        })
        .catch((error) => services.log.error("counting reads failed", error));
    },
    recent({ isSubagent, directory, projectId, files }) {
      const pinned = isSubagent ? [] : store.read((db) => listKeyFiles(db, projectId));
      const names = pinned.map(({ path }) => nameOf(resolve(directory, path), services.directory));
      const copies = keyFileCopies(files, names);
      return (budgetTokens) => wholeWithin(copies, Math.min(token_budget, budgetTokens));
    },
  };
}
