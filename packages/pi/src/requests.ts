import type { BeforeAgentStartEvent } from "@earendil-works/pi-coding-agent";
import { copiedPlaceholder, type Prompt, stripTagEchoes } from "@magic-context/core";
import { branchOf, messagesOn } from "./branch.ts";
import { recordFold } from "./compaction.ts";
import type { Conversation } from "./conversation.ts";
import { dialect, isRetry, type PiMessage, textOf } from "./dialect.ts";
import { PI_TOOLS } from "./host-tools.ts";
import { addBreakpoint, addOpenAiBreakpoints, dropsStaleThinking, ensureOutputRoom, type Payload } from "./payload.ts";
import { appendsChanges, isSystem, supports, withSystemMessages } from "./system-messages.ts";
import { UserMessages } from "./user-messages.ts";

const LEAST_OUTPUT_TOKENS = 4096;
const NO_TOKENS = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: 0 };

/** Pi limits a reply by the last usage in the list, which after a fold is that of a much longer prompt. */
const withoutUsage = (message: PiMessage): PiMessage =>
  message.role === "assistant" ? { ...message, usage: { ...message.usage, ...NO_TOKENS } } : message;

/** A section leaves Pi free to update the rest of its prompt, but a prompt that an extension has replaced has none. */
function withGuidance(event: BeforeAgentStartEvent, guidance: string): { systemPrompt: string } | undefined {
  const options = event.systemPromptOptions;
  if (options.forceSystemPrompt !== undefined) {
    return { systemPrompt: `${event.systemPrompt}\n\n${guidance}` };
  }
  options.sections.context_management = guidance;
  return undefined;
}

function toolsText({ pi }: Conversation): string {
  const active = new Set(pi.getActiveTools());
  const tools = pi.getAllTools().filter(({ name }) => active.has(name));
  return JSON.stringify(tools.map(({ name, description, parameters }) => ({ name, description, parameters })));
}

/** The records are a message of their own. A plain prompt's join the user's, for a provider that wants roles to alternate. */
function layOut({ records, tail, isPlain }: Omit<Prompt<PiMessage>, "folded">): Record<"head" | "rest", PiMessage[]> {
  const content = records.map(({ text }) => ({ type: "text" as const, text }));
  if (content.length === 0) return { head: [], rest: tail };
  const [first, ...others] = tail;
  if (!isPlain || first?.role !== "user") return { head: [{ role: "user", content, timestamp: 0 }], rest: tail };
  const said = typeof first.content === "string" ? [{ type: "text" as const, text: first.content }] : first.content;
  return { head: [], rest: [{ ...first, content: [...content, ...said] }, ...others] };
}

/** Gives the model our prompt in place of Pi's list, and keeps our marks out of what it answers. */
export function manageRequests(conversation: Conversation): void {
  const { pi, ctx, engine, on } = conversation;
  const userMessages = new UserMessages(conversation);
  /** Whether Pi sends `drop_block` depends on the model and the thinking level. */
  const dropsThinking = new Map<string, boolean>();
  const selection = (): string => `${conversation.info.modelId} ${pi.getThinkingLevel()}`;
  /** The models whose last request had our cache breakpoint. */
  const withBreakpoint = new Set<string | undefined>();
  let stableRecords: string[] = [];
  /** Pi sends a prompt that an extension has replaced as the only system message. */
  let promptOptions: BeforeAgentStartEvent["systemPromptOptions"] | undefined;
  let lastTailStart = Number.POSITIVE_INFINITY;
  /** For the reply to a request that has been prepared, and not yet sent. */
  let outputTokens: number | undefined;

  on("before_agent_start", (event) => {
    promptOptions = event.systemPromptOptions;
    const tools = pi.getAllTools();
    engine.guarded("checking our tools", () =>
      engine.warnOfTakenTools((own) => tools.find(({ name }) => name === own)?.description),
    );
    return withGuidance(event, engine.guidance);
  });

  // After a `context` handler Pi would merge its later system messages into the first, and lose the whole cache.
  on("context_with_system", async ({ messages: given }) => {
    const model = {
      ...conversation.model,
      dropsStaleThinking: dropsThinking.get(selection()),
      lacksBreakpoint: !withBreakpoint.has(conversation.info.modelId),
      appendsChanges: promptOptions?.forceSystemPrompt === undefined && appendsChanges(given, ctx.model),
    };
    const session = await conversation.session();
    const summary = given.find((message) => message.role === "compactionSummary")?.summary;
    const list = given.filter((message) => message.role !== "compactionSummary" && !isRetry(message));
    const messages = list.filter((message) => !isSystem(message));
    const system = ctx.getSystemPrompt();
    session.describe({ systemPrompt: system });
    const { records, tail, folded, isPlain } = await session.prepare({
      messages,
      model,
      dialect: userMessages.dialectFor(messages),
      compaction: summary === undefined ? undefined : { summary, fullHistory: async () => messagesOn(branchOf(ctx)) },
      fixedText: system + toolsText(conversation),
    });
    const { windowTokens, usableTokens } = session.view.limits(model);
    outputTokens = Math.min(windowTokens - usableTokens, LEAST_OUTPUT_TOKENS, model.outputTokens ?? Infinity);
    stableRecords = records.filter(({ stable }) => stable).map(({ text }) => text);

    // A command may have folded since the last request.
    const { tailStart } = session.view.plan;
    const hasFolded = folded || tailStart > lastTailStart;
    const merged = hasFolded && engine.guarded("recording a fold", () => recordFold(ctx, session, model));
    lastTailStart = tailStart;

    const { head, rest } = layOut({ records, tail: tail.map(withoutUsage), isPlain });
    // The next request will open with the merged message, so this one does too: it misses the cache anyway.
    const places = merged && list.slice(1).some(isSystem) ? [merged, ...messages] : list;
    return { messages: withSystemMessages(places, head, rest) };
  });

  on("before_provider_request", async (event) => {
    const payload = event.payload as Payload;
    const lastStable = stableRecords.at(-1);
    const isMarked =
      supports(ctx.model, "supportsExplicitPromptCacheMode") && payload.input
        ? addOpenAiBreakpoints(payload, stableRecords)
        : lastStable !== undefined && addBreakpoint(payload, lastStable);
    withBreakpoint[isMarked ? "add" : "delete"](conversation.info.modelId);
    // With no context event before it, Pi is sending the last request again to keep the cache warm.
    if (outputTokens === undefined) return (await conversation.session()).onCacheRefresh();
    ensureOutputRoom(payload, outputTokens);
    outputTokens = undefined;
    dropsThinking.set(selection(), dropsStaleThinking(payload));
  });

  on("tool_call", ({ toolName, input }) => {
    const reason = copiedPlaceholder(toolName, input, PI_TOOLS);
    return reason ? { block: true, reason } : undefined;
  });

  on("message_end", ({ message }) => {
    const said = message.role === "assistant" ? textOf(message.content) : "";
    const text = stripTagEchoes(said);
    return text === said ? undefined : { message: dialect.rewrite(message, [{ text: text.trim() || "…" }]) };
  });
  // While a reply streams, `message_end` has not cleaned it yet.
  pi.registerMarkdownTransformer((text, { messageType }) =>
    messageType === "assistant" ? stripTagEchoes(text) : text,
  );
}
