import type { Plugin } from "@opencode/plugin";
import type { PluginModule } from "@opencode-ai/plugin";
import { server } from "./v1/server.ts";
import { setup } from "./v2/setup.ts";

export default {
  id: "magic-context",
  server,
  // OpenCode 1.x calls this too, with a context that has no sessions.
  setup: (context) => (context.session ? setup(context) : undefined),
} satisfies PluginModule & Plugin.Plugin;
