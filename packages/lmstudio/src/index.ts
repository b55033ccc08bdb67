import type { PluginContext } from "@lmstudio/sdk";
import { handleMessage } from "./handler.ts";
import { Runtime } from "./runtime.ts";
import { CHAT_FORM, GLOBAL_FORM } from "./settings.ts";

export async function main(context: PluginContext): Promise<void> {
  const runtime = new Runtime();
  context
    .withConfigSchematics(CHAT_FORM)
    .withGlobalConfigSchematics(GLOBAL_FORM)
    .withPredictionLoopHandler((ctl) => handleMessage(ctl, runtime));
}
