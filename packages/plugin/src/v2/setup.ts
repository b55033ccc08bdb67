import { type Command, jsonSchemaOf } from "@magic-context/core";
import type { Plugin } from "@opencode/plugin";
import type { CommandInvocation } from "@opencode/plugin/promise/command";
import { modelIdOf } from "../models.ts";
import { EXPLORE_TOOLS, startRuntime } from "../runtime.ts";
import { CHANNEL, type Context, type Output } from "./api.ts";
import { hiddenSessionsOf } from "./hidden.ts";
import { isNews, NEWS_EVENTS } from "./news.ts";
import { hookRefusals } from "./recovery.ts";
import { hookRequests } from "./requests.ts";
import { followSessions, listOf, type Parts, TURNING_POINTS } from "./sessions.ts";

async function addTools({ context: { tool, agent }, engine, sessions, checkToolCall }: Parts): Promise<void> {
  await tool.transform((tools) => {
    for (const own of engine.tools) {
      tools.add({
        name: own.name,
        description: own.description,
        input: jsonSchemaOf(own),
        options: { codemode: false },
        execute: async (input, { sessionID }) => ({
          content: await engine.runTool(own, input, await sessions.info(sessionID)),
        }),
      });
    }
  });
  await tool.hook("execute.before", (call) => checkToolCall(call.tool, call.input));
  // The user's own rules come after these, and win.
  await agent.transform((agents) => {
    const rules = EXPLORE_TOOLS.map((action) => ({ action, resource: "*", effect: "allow" as const }));
    if (agents.get("explore")) agents.update("explore", ({ permissions }) => void permissions.push(...rules));
  });
}

async function addCommands(parts: Parts, show: (output: Output) => Promise<void>): Promise<void> {
  const { context, engine, sessions, runCommand } = parts;
  async function run(command: Command, { sessionID, prompt, delivery }: CommandInvocation): Promise<void> {
    const [info, { data: usual }] = await Promise.all([sessions.info(sessionID), context.model.default()]);
    info.modelId ??= usual ? modelIdOf(usual) : undefined;
    const { text, prompt: asked } = await runCommand(command, prompt.text, info);
    if (asked === undefined) await show({ sessionID, command: command.name, text });
    else await context.session.prompt({ ...prompt, sessionID, delivery, text: asked });
  }
  await context.command.transform((commands) => {
    for (const command of engine.commands) {
      const { name, description } = command;
      commands.add({ name, description, execute: (invocation) => run(command, invocation) });
    }
  });
}

async function warnOfRivals({ context, engine }: Parts): Promise<void> {
  const { data } = await context.plugin.list();
  const specs = data.map(({ source }) => ("target" in source ? source.target : "path" in source ? source.path : ""));
  engine.warnOfRivals(specs);
}

async function followEvents({ context, engine, calls, sessions, closing }: Parts): Promise<void> {
  const types = [...NEWS_EVENTS, ...TURNING_POINTS, "session.deleted", "model.updated"] as const;
  for await (const event of context.event.subscribe({ types, signal: closing })) {
    void engine.guardedAsync(event.type, () => {
      if (event.type === "model.updated") return calls.onCatalogChange();
      const { sessionID } = event.data;
      if (calls.requestIn(sessionID)) return;
      if (event.type === "session.deleted") return sessions.onDeleted(sessionID);
      return isNews(event) ? sessions.newsOf(sessionID)?.add(event) : sessions.onTurningPoint(sessionID);
    });
  }
}

/** The plugin for OpenCode 2, which calls it once for each folder that it opens. */
export async function setup(context: Context): Promise<Plugin.Cleanup | undefined> {
  const { events: terminal } = await context.rpc.register(CHANNEL, {});
  const { directory } = context.location;
  const runtime = startRuntime(directory, hiddenSessionsOf(context), listOf(context), (toast) =>
    terminal.emit("toast", toast),
  );
  if (!runtime) return undefined;
  const { engine, calls, toasts } = runtime;
  const parts = { ...runtime, context, sessions: followSessions(context, runtime) };

  await addTools(parts);
  await addCommands(parts, (output) => terminal.emit("output", output));
  await hookRequests(parts);
  await hookRefusals(parts);
  await context.session.hook("prompt", async ({ sessionID }) => {
    if (calls.requestIn(sessionID)) return;
    toasts.flush();
    await engine.guardedAsync("looking for other context managers", () => warnOfRivals(parts));
  });
  void engine.guardedAsync("following events", () => followEvents(parts));
  return runtime.close;
}
