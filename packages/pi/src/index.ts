import type { BeforeAgentStartEvent, ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { copiedPlaceholder, messageOf, stripTagEchoes } from "@magic-context/core";
import type { StatusFeed } from "@magic-context/core/status/feed";
import { registerCommands, registerTools } from "./commands.ts";
import { Conversation } from "./conversation.ts";
import { dialect, type PiMessage, textOf } from "./dialect.ts";
import type { Payload } from "./payload.ts";
import { Recovery } from "./recovery.ts";
import { sharedRuntime, show } from "./runtime.ts";
import { showStatus } from "./widget.ts";

/** Pi 0.74 also runs on Node 20, which has no SQLite. */
const LEAST_NODE_MAJOR = 22;

/** A section leaves Pi free to update the rest of its prompt, but a prompt that an extension has replaced has none. */
function withGuidance(event: BeforeAgentStartEvent, guidance: string): { systemPrompt: string } | undefined {
  const options = event.systemPromptOptions;
  if (!options?.sections || options.forceSystemPrompt !== undefined) {
    return { systemPrompt: `${event.systemPrompt}\n\n${guidance}` };
  }
  options.sections.context_management = guidance;
  return undefined;
}

/** Pi lists no extensions, but says where each tool and command came from, and which packages are set to load. */
function extensionsOf(pi: ExtensionAPI): string[] {
  const origins = [...pi.getAllTools(), ...pi.getCommands().filter(({ source }) => source === "extension")];
  const packages = (pi.getSettings?.().packages ?? []).filter((spec) => typeof spec === "string");
  return [...packages, ...origins.map(({ sourceInfo }) => sourceInfo.path)];
}

function withoutTagEchoes(message: PiMessage): { message: PiMessage } | undefined {
  const said = message.role === "assistant" ? textOf(message.content) : "";
  const text = stripTagEchoes(said);
  return text === said ? undefined : { message: dialect.rewrite(message, [{ text: text.trim() || "…" }]) };
}

export default function magicContext(pi: ExtensionAPI): void {
  if (Number.parseInt(process.versions.node, 10) < LEAST_NODE_MAJOR) {
    const text = `Magic Context is off: it needs Node ${LEAST_NODE_MAJOR} or later, and Pi is running on ${process.version}.`;
    pi.on("session_start", (_event, ctx) => show(ctx, { level: "warning", text }));
    return;
  }
  const runtime = sharedRuntime();
  let open: { conversation: Conversation; recovery: Recovery; feed: StatusFeed } | undefined;
  let hasStarted = false;

  /** Pi shows the user an error that a handler throws, and refuses a tool call for one. */
  const safely =
    <Event, Result>(handle: (event: Event, parts: NonNullable<typeof open>) => Result | Promise<Result>) =>
    async (event: Event): Promise<Result | undefined> => {
      const parts = open;
      return parts?.conversation.engine.guardedAsync("a handler of Pi's events", () => handle(event, parts));
    };

  // Tools and commands depend on the settings of the session's folder, which is known only now.
  pi.on("session_start", (_event, ctx) => {
    // Pi 0.74 starts a session twice in RPC mode.
    if (hasStarted) return;
    hasStarted = true;
    try {
      const seat = { id: ctx.sessionManager.getSessionId(), pi, ctx };
      const engine = runtime.enter(seat);
      if (!engine) return;
      const conversation = new Conversation(seat, engine);
      registerTools(conversation);
      const feed = showStatus(conversation);
      registerCommands(conversation, feed);
      open = { conversation, recovery: new Recovery(conversation), feed };
      engine.warnOfRivals(extensionsOf(pi));
    } catch (error) {
      show(ctx, { level: "warning", text: `Magic Context could not start, and is off: ${messageOf(error)}` });
    }
  });
  pi.on("session_shutdown", ({ reason }) => {
    open?.recovery.cancelRetry();
    open?.feed.close();
    open = undefined;
    // After a reload the settings are read anew.
    return runtime.leave(pi, reason === "quit" || reason === "reload");
  });

  pi.on(
    "input",
    safely((_event, { recovery }) => recovery.onInput()),
  );
  pi.on(
    "agent_start",
    safely((_event, { recovery }) => recovery.onRunStart()),
  );
  pi.on(
    "before_agent_start",
    safely((event, { conversation }) => withGuidance(event, conversation.engine.guidance)),
  );
  pi.on(
    "context",
    safely(async ({ messages }, { conversation }) => ({ messages: await conversation.prepare(messages) })),
  );
  pi.on(
    "before_provider_request",
    safely(({ payload }, { conversation }) => conversation.finishPayload(payload as Payload)),
  );
  pi.on(
    "message_end",
    safely(({ message }) => withoutTagEchoes(message)),
  );
  pi.on(
    "tool_call",
    safely(({ toolName, input }) => {
      const reason = copiedPlaceholder(toolName, input);
      return reason ? { block: true, reason } : undefined;
    }),
  );
  pi.on(
    "agent_end",
    safely(async ({ messages }, { conversation, recovery }) => {
      await recovery.onRunEnd(messages.findLast((message) => message.role === "assistant"));
      await conversation.catchUp();
    }),
  );
  pi.on(
    "session_tree",
    safely(async (_event, { conversation }) => void (await conversation.catchUp())),
  );
  pi.on(
    "session_before_compact",
    safely((event, { recovery }) => recovery.onCompaction(event)),
  );
  // While a reply streams, `message_end` has not cleaned it yet.
  pi.registerMarkdownTransformer?.((text, { messageType }) =>
    open && messageType === "assistant" ? stripTagEchoes(text) : text,
  );
}
