import type { PluginModule } from "@opencode-ai/plugin";
import { server } from "./v1/server.ts";

export default { id: "magic-context", server } satisfies PluginModule;
