import { statusCommand } from "../commands/status.ts";
import type { Feature } from "../engine/feature.ts";

export const statusFeature = (): Feature => ({ commands: [statusCommand] });
