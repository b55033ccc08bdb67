import { loadSettings } from "./config/load.ts";
import { type Env, logPath, storePath } from "./config/paths.ts";
import { Engine } from "./engine/engine.ts";
import type { Host } from "./engine/host.ts";
import { FEATURES } from "./features/all.ts";
import { createLog } from "./log.ts";

export type { AgentName, Completion, CompletionRequest, Models } from "./background/completion.ts";
export { catchUp, type Page } from "./engine/catch-up.ts";
export type { Engine } from "./engine/engine.ts";
export type { Command, CommandResult, Tool } from "./engine/feature.ts";
export type { Compaction, Dialect, Host, ModelRequest, Notice, Prompt, SessionInfo } from "./engine/host.ts";
export type { Session } from "./engine/session.ts";
export { jsonSchemaOf } from "./engine/tool-arguments.ts";
export { longestRunMs } from "./historian/summarise.ts";
export { copiedPlaceholder } from "./prompt/placeholders.ts";
export type { Edit, RecordBlock } from "./prompt/render.ts";
export type { Model } from "./providers/model.ts";
export type { Attachment, Message, Standing, ToolCall, Usage } from "./store/message.ts";
export { Cancelled, messageOf } from "./text/errors.ts";
export { stripTagEchoes } from "./text/markup.ts";

/** The whole product for one folder of a host, on the user's settings and store. Undefined when it is turned off. */
export function startEngine(host: Host, directory: string, env: Env = process.env): Engine | undefined {
  const { settings, warnings } = loadSettings({ host: host.name, projectDir: directory, env });
  if (!settings.enabled) return undefined;
  const log = createLog(logPath(env));
  const engine = new Engine({ host, directory, settings, log, storePath: storePath(env), features: FEATURES });
  if (warnings.length > 0) engine.notify({ level: "warning", text: warnings.join("\n") });
  return engine;
}
