import type { FeatureMaker } from "../session/feature.ts";
import { attachmentsFeature } from "./attachments.ts";
import { contextFeature } from "./context.ts";
import { dreamerFeature, sidekickFeature } from "./dreamer.ts";
import { keyFilesFeature } from "./key-files.ts";
import { docsFeature, memoryFeature } from "./memory.ts";
import { notesFeature } from "./notes.ts";
import { searchFeature } from "./search.ts";
import { statusFeature } from "./status.ts";
import { temporalFeature } from "./temporal.ts";
import { tidyFeature } from "./tidy.ts";
import { whatsNewFeature } from "./whats-new.ts";

/** In the order of their guidance and of their claims on a budget. */
export const FEATURES: readonly FeatureMaker[] = [
  contextFeature,
  memoryFeature,
  docsFeature,
  notesFeature,
  keyFilesFeature,
  searchFeature,
  temporalFeature,
  statusFeature,
  dreamerFeature,
  sidekickFeature,
  attachmentsFeature,
  whatsNewFeature,
  tidyFeature,
];
