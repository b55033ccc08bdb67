import type { Env } from "./config/paths.ts";
import type { Host } from "./engine/engines.ts";
import { Engines } from "./engine/engines.ts";
import { FEATURES } from "./features/all.ts";

export type { AgentName, Completion, CompletionRequest, Models } from "./background/completion.ts";
export { Cancelled, messageOf } from "./basics/errors.ts";
export type { Attachment, Message, Standing, ToolCall, Usage } from "./conversation/message.ts";
export type { Engine, SessionInfo } from "./engine/engine.ts";
export type { Engines, Host } from "./engine/engines.ts";
export { jsonSchemaOf } from "./engine/tool-arguments.ts";
export { longestRunMs } from "./historian/summarise.ts";
export { copiedPlaceholder } from "./prompt/placeholders.ts";
export type { Edit, RecordBlock } from "./prompt/render.ts";
export type { Model } from "./providers/model.ts";
export type { Notice } from "./services.ts";
export { catchUp, type Page } from "./session/catch-up.ts";
export type { Command, CommandResult, Tool } from "./session/feature.ts";
export type { Compaction, Dialect, ModelRequest, Prompt } from "./session/request.ts";
export type { Session } from "./session/session.ts";
export type { SessionView } from "./session/view.ts";
export { stripTagEchoes } from "./text/markup.ts";

/** The whole product, on the user's settings and store. It opens nothing until a folder's engine is asked for. */
export const startEngines = (host: Host, env: Env = process.env): Engines => new Engines(host, FEATURES, env);
