import { statusCommand } from "../commands/status.ts";
import type { Feature } from "../session/feature.ts";

export const statusFeature = (): Feature => ({ commands: [statusCommand] });
