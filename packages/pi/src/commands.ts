import type { ExtensionCommandContext, ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { StatusFeed } from "@magic-context/core";
import { type Command, givenArguments, ifInTime, jsonSchemaOf } from "@magic-context/core";
import type { Conversation } from "./conversation.ts";
import { show } from "./seat.ts";

const ALIASES: Record<string, string> = { "ctx-flush": "ultracompact" };
/** Pi may refuse a prompt, for want of a key say, and tells us nothing of it. */
const RUN_START_WAIT_MS = 5000;

export function registerTools(conversation: Conversation): void {
  const { pi, engine } = conversation;
  for (const tool of engine.tools) {
    pi.registerTool({
      name: tool.name,
      label: tool.name,
      description: tool.description,
      parameters: jsonSchemaOf(tool) as ToolDefinition["parameters"],
      // Pi validates first, and would refuse the null or "" that models send for what they leave out.
      prepareArguments: givenArguments,
      execute: async (_callId, input) => ({
        content: [{ type: "text", text: await engine.runTool(tool, input, conversation.info) }],
        details: undefined,
      }),
    });
  }
}

export function registerCommands(conversation: Conversation, feed: StatusFeed): void {
  const { pi, engine } = conversation;
  let started = Promise.withResolvers<void>();
  pi.on("agent_start", () => started.resolve());

  async function run(command: Command, input: string, ctx: ExtensionCommandContext): Promise<void> {
    if (ctx.isIdle()) await conversation.catchUp();
    // A command may keep the historian at work for minutes.
    feed.touch();
    const { text, prompt } = await engine.runCommand(command, input, conversation.info);
    if (text) show(ctx, { text, level: "info" });
    feed.touch();
    if (!prompt) return;
    started = Promise.withResolvers();
    const wasIdle = ctx.isIdle();
    pi.sendUserMessage(prompt, { deliverAs: "followUp" });
    if (wasIdle) await ifInTime(RUN_START_WAIT_MS, started.promise);
    // In print mode Pi exits when the command returns.
    if (!ctx.hasUI) await ctx.waitForIdle();
  }

  for (const command of engine.commands) {
    for (const name of [command.name, ALIASES[command.name] ?? []].flat()) {
      pi.registerCommand(name, {
        description: command.description,
        handler: (input, ctx) => run(command, input, ctx).catch((error) => engine.log.error(`/${name} failed`, error)),
      });
    }
  }
}
