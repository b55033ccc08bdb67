import type { BeforeAgentStartEvent } from "@earendil-works/pi-coding-agent";
import { copiedPlaceholder, stripTagEchoes } from "@magic-context/core";
import { branchOf, messagesOn } from "./branch.ts";
import { recordFold } from "./compaction.ts";
import type { Conversation } from "./conversation.ts";
import { dialect, isRetry, type PiMessage, textOf } from "./dialect.ts";
import { PI_TOOLS } from "./host-tools.ts";
import { addBreakpoint, dropsStaleThinking, ensureOutputRoom, type Payload } from "./payload.ts";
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

/** Gives the model our prompt in place of Pi's list, and keeps our marks out of what it answers. */
export function manageRequests(conversation: Conversation): void {
  const { pi, ctx, engine, on } = conversation;
  const userMessages = new UserMessages(conversation);
  /** Whether Pi sends `drop_block` depends on the model and the thinking level. */
  const dropsThinking = new Map<string, boolean>();
  const selection = (): string => `${conversation.info.modelId} ${pi.getThinkingLevel()}`;
  let lastStableRecord: string | undefined;
  let lastTailStart = Number.POSITIVE_INFINITY;
  /** For the reply to a request that has been prepared, and not yet sent. */
  let outputTokens: number | undefined;

  on("before_agent_start", (event) => withGuidance(event, engine.guidance));

  on("context", async ({ messages: list }) => {
    const model = { ...conversation.model, dropsStaleThinking: dropsThinking.get(selection()) };
    const session = await conversation.session();
    const summary = list.find((message) => message.role === "compactionSummary")?.summary;
    const messages = list.filter((message) => message.role !== "compactionSummary" && !isRetry(message));
    const system = ctx.getSystemPrompt();
    session.describe({ systemPrompt: system });
    const { records, tail, folded } = await session.prepare({
      messages,
      model,
      dialect: userMessages.dialectFor(messages),
      compaction: summary === undefined ? undefined : { summary, fullHistory: async () => messagesOn(branchOf(ctx)) },
      fixedText: system + toolsText(conversation),
    });
    const { windowTokens, usableTokens } = session.view.limits(model);
    outputTokens = Math.min(windowTokens - usableTokens, LEAST_OUTPUT_TOKENS, model.outputTokens ?? Infinity);
    lastStableRecord = records.findLast(({ stable }) => stable)?.text;

    // A command may have folded since the last request.
    const { tailStart } = session.view.plan;
    if (folded || tailStart > lastTailStart) engine.guarded("recording a fold", () => recordFold(ctx, session, model));
    lastTailStart = tailStart;

    const content = records.map(({ text }) => ({ type: "text" as const, text }));
    const head: PiMessage[] = content.length > 0 ? [{ role: "user", content, timestamp: 0 }] : [];
    return { messages: [...head, ...tail.map(withoutUsage)] };
  });

  on("before_provider_request", async (event) => {
    const payload = event.payload as Payload;
    if (lastStableRecord) addBreakpoint(payload, lastStableRecord);
    // With no `context` event before it, Pi is sending the last request again to keep the cache warm.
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
