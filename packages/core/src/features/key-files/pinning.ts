import { listKeyFiles, listReadFiles, pinKeyFiles } from "../../store/key-files.ts";
import type { Dream } from "../dreamer/dream.ts";
import { chooseKeyFiles } from "./copies.ts";
/** Counts and sizes decide this, so it needs no model. */
export async function pinFiles(dream: Dream): Promise<void> {
  const { min_reads, token_budget } = dream.agent.owner.settings.dreamer.pin_key_files;
  const often = dream.read(listReadFiles).filter(({ reads }) => reads >= min_reads);
  const chosen = chooseKeyFiles(dream.root, often, token_budget);
  const before = dream.read(listKeyFiles).map(({ path }) => path);
  if (chosen.join() === before.join()) return;
  await dream.write((db) => pinKeyFiles(db, dream.agent.projectId, chosen));
  dream.report.remarks.push(`pinned ${chosen.join(", ") || "no files"}`);
}
