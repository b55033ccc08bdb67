import type { FeatureMaker } from "../session/feature.ts";
import { attachmentsFeature } from "./attachments/feature.ts";
import { carryOnFeature } from "./carry-on/feature.ts";
import { contextFeature } from "./context/feature.ts";
import { docsFeature } from "./docs/feature.ts";
import { dreamerFeature } from "./dreamer/feature.ts";
import { keyFilesFeature } from "./key-files/feature.ts";
import { memoryFeature } from "./memory/feature.ts";
import { notesFeature } from "./notes/feature.ts";
import { temporalFeature } from "./pauses/feature.ts";
import { searchFeature } from "./search/feature.ts";
import { sidekickFeature } from "./sidekick/feature.ts";
import { statusFeature } from "./status/feature.ts";
import { lostProjectFeature } from "./upkeep/lost-project.ts";
import { tidyFeature } from "./upkeep/tidy.ts";
import { whatsNewFeature } from "./upkeep/whats-new.ts";

/** In the order of their guidance and of their claims on a budget. */
export const FEATURES: readonly FeatureMaker[] = [
  contextFeature,
  memoryFeature,
  carryOnFeature,
  docsFeature,
  notesFeature,
  keyFilesFeature,
  searchFeature,
  temporalFeature,
  statusFeature,
  (services) => dreamerFeature(services, async () => (await import("./dream-tasks.ts")).dreamTasks(services.settings)),
  sidekickFeature,
  attachmentsFeature,
  whatsNewFeature,
  lostProjectFeature,
  tidyFeature,
];
