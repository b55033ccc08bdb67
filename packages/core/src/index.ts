// All that an adapter needs. docs/adding-a-host.md builds a small one.
// This file and the doors only export: a bundle then takes in just the files whose names it uses.

// Starting: a host gets an engine for each folder, and from that its sessions.

export type { Engine, SessionInfo } from "./engine/engine.ts";
export type { Engines, Host } from "./engine/engines.ts";
export type { SessionList } from "./engine/missing.ts";
export type { Notice } from "./services.ts";
export type { Session } from "./session/session.ts";
export type { SessionView } from "./session/view.ts";
export { startEngines } from "./start.ts";

// Messages: reading the host's, and writing the prompt.

export { described, entriesIn } from "./conversation/entry.ts";
export type { Attachment, Message, Standing, ToolCall, Usage } from "./conversation/message.ts";
export type { Edit, RecordBlock } from "./prompt/render.ts";
export { catchUp, type Page } from "./session/catch-up.ts";
export type { Compaction, Dialect, ModelRequest, Prompt } from "./session/request.ts";
export { container, element, stripTagEchoes } from "./text/markup.ts";
export { estimateTokens } from "./text/tokens.ts";

// Models: describing them, and calling them in the background.

export type { AgentName, Completion, CompletionRequest, Models } from "./background/completion.ts";
export { IdleGate } from "./background/idle.ts";
export { longestRunMs } from "./historian/summarise.ts";
export { isBadRequest } from "./providers/bad-request.ts";
export { ProviderError, retryAfterMsOf } from "./providers/call-errors.ts";
export { type Model, type Prices, reasoningRuleOf } from "./providers/model.ts";
export { parseOverflow } from "./providers/overflow.ts";
export { stripReasoning } from "./providers/reasoning.ts";

// Tools and commands.

export { isOwnTool, OWN_TOOLS } from "./conversation/own-tools.ts";
export { offerWithin } from "./engine/offer.ts";
export { givenArguments, jsonSchemaOf } from "./engine/tool-arguments.ts";
export { compact } from "./features/context/compact.ts";
export { usageTool } from "./features/status/usage-tool.ts";
export { copiedPlaceholder } from "./prompt/placeholders.ts";
export type { Command, CommandResult, Tool } from "./session/feature.ts";

// The host's own tools: a table that tells the core what their calls do.

export type { Action, Arguments, Closing, HostTools, MatchCount, Reading } from "./conversation/host-tools.ts";
export { toolForms } from "./exchanges/tool-forms.ts";

// For a host that lacks something: ids, a place for preferences, or word of a session's end.

export { KeyChain } from "./conversation/key-chain.ts";
export { readPreference, savePreference } from "./engine/preferences.ts";
export { archivedMessage, continuedSession, ownProject } from "./engine/recognise.ts";
export { deleteUnsavedAfter, deleteUnsavedLeftovers } from "./engine/unsaved.ts";

// For a host that holds the prompt as its own history.

export { archivedRun } from "./engine/recognise.ts";
export { exchangesIn } from "./exchanges/actions.ts";
export { describeCall } from "./exchanges/describe.ts";
export { viewOf } from "./prompt/fold.ts";

// Showing a session's status in a terminal.

export { currentStatus } from "./features/status/feature.ts";
export { StatusFeed } from "./features/status/feed.ts";
export { openStatusReader } from "./features/status/open-reader.ts";
export type { StatusReader } from "./features/status/reader.ts";
export { type Line, muted, type Span, spread, type Tone } from "./features/status/spans.ts";
export type { Status } from "./features/status/status.ts";
export { dialogLines, sidebarBody, sidebarHeader, stripLines, TITLE } from "./features/status/terminal.ts";

// Settings and files.

export { parseDurationMs } from "./config/duration.ts";
export { dataHome, expandHome, hostConfigDir } from "./config/paths.ts";
export type { Settings } from "./config/schema.ts";
export { DOC_NAMES } from "./features/docs/feature.ts";
export { projectText } from "./files/project-file.ts";

// Small helpers.

export { Cancelled, messageOf } from "./basics/errors.ts";
export { shortHash } from "./basics/hash.ts";
export { sumOf } from "./basics/numbers.ts";
export { ifInTime } from "./basics/waiting.ts";
export { opening, sliceWhole } from "./text/clip.ts";
export { formatTag, formatTokens, plural } from "./text/format.ts";
