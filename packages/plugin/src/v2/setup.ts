import { type Command, type Engine, jsonSchemaOf, startEngine } from "@magic-context/core";
import type { OpenCodeEvent } from "@opencode/client";
import type { Plugin } from "@opencode/plugin";
import type { CommandInvocation } from "@opencode/plugin/promise/command";
import { checkToolCall, EXPLORE_TOOLS, HIDDEN_AGENT, modelIdOf } from "../common.ts";
import { Sweep } from "../sweep.ts";
import { Toasts } from "../toasts.ts";
import { CHANNEL, type Context } from "./api.ts";
import { HostModels } from "./models.ts";
import { Recovery } from "./recovery.ts";
import { clipTitleRequest, Requests } from "./requests.ts";
import { Sessions } from "./sessions.ts";

const TURNING_POINTS = [
  "session.execution.succeeded",
  "session.execution.failed",
  "session.execution.interrupted",
  "session.revert.staged",
  "session.revert.cleared",
] as const;
const EVENTS = [
  ...TURNING_POINTS,
  "session.step.started",
  "session.step.ended",
  "session.deleted",
  "model.updated",
] as const;

async function addTools({ tool, agent }: Context, engine: Engine, sessions: Sessions): Promise<void> {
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
  await tool.hook("execute.before", (call) => checkToolCall(engine, call.tool, call.input));
  // The user's own rules come after these, and win.
  await agent.transform((agents) => {
    const rules = EXPLORE_TOOLS.map((action) => ({ action, resource: "*", effect: "allow" as const }));
    if (agents.get("explore")) agents.update("explore", ({ permissions }) => void permissions.push(...rules));
  });
}

async function warnOfRivals(context: Context, engine: Engine): Promise<void> {
  const { data } = await context.plugin.list();
  const specs = data.map(({ source }) => ("target" in source ? source.target : "path" in source ? source.path : ""));
  engine.warnOfRivals(specs);
}

/** The plugin for OpenCode 2, which calls it once for each folder that it opens. */
export async function setup(context: Context): Promise<Plugin.Cleanup | undefined> {
  const { session, location } = context;
  const { events: terminal } = await context.rpc.register(CHANNEL, {});
  const toasts = new Toasts((toast) => terminal.emit("toast", toast));
  const models = new HostModels(context);
  const engine = startEngine({ name: "opencode", models, notify: (notice) => toasts.add(notice) }, location.directory);
  if (!engine) return undefined;
  models.keepsSessions = engine.settings.keep_subagents;
  const sessions = new Sessions(session, engine);
  const requests = new Requests(engine, sessions);
  const recovery = new Recovery(sessions);
  const sweep = new Sweep(models, engine);
  const safely = engine.guardedAsync.bind(engine);
  /** After a restart the host takes up the calls that were cut short, which nothing waits for any more. */
  const isHidden = async (sessionID: string): Promise<unknown> =>
    models.isCalling(sessionID) || (await session.get({ sessionID }).catch(() => undefined))?.metadata?.[HIDDEN_AGENT];

  const runCommand = async (command: Command, { sessionID, prompt, delivery }: CommandInvocation): Promise<void> => {
    toasts.flush();
    await sessions.caughtUp();
    const [info, { data: usual }] = await Promise.all([sessions.info(sessionID), context.model.default()]);
    info.modelId ??= usual ? modelIdOf(usual) : undefined;
    const { text, prompt: asked } = await engine.runCommand(command, prompt.text, info);
    if (asked === undefined) {
      return terminal.emit("output", { sessionID, command: command.name, text: text || "Done." });
    }
    if (text) toasts.add({ level: "info", text });
    await session.prompt({ ...prompt, sessionID, delivery, text: asked });
  };

  const onEvent = async (event: Extract<OpenCodeEvent, { type: (typeof EVENTS)[number] }>): Promise<void> => {
    if (event.type === "model.updated") return models.onCatalogChange();
    const { sessionID } = event.data;
    if (models.isCalling(sessionID)) return;
    if (event.type === "session.deleted") return engine.deleteSession(sessionID);
    if (event.type === "session.step.started" || event.type === "session.step.ended") return sessions.onStep(event);
    recovery.onIdle(sessionID);
    await sessions.catchUp(sessionID);
  };

  await addTools(context, engine, sessions);
  await context.command.transform((commands) => {
    for (const command of engine.commands) {
      const { name, description } = command;
      commands.add({ name, description, execute: (invocation) => runCommand(command, invocation) });
    }
  });
  await session.hook("prompt", async ({ sessionID }) => {
    if (models.isCalling(sessionID)) return;
    toasts.flush();
    await safely("looking for other context managers", () => warnOfRivals(context, engine));
  });
  // A side question, and a request that keeps the cache warm, are made of the same history.
  for (const kind of ["context", "generate"] as const) {
    await session.hook(kind, async (request) => {
      if (await isHidden(request.sessionID)) models.shape(request);
      else await safely("preparing a request", () => requests.onRequest(request));
    });
  }
  await session.hook("title", clipTitleRequest);
  await session.hook("compaction", async (request) => {
    if (await isHidden(request.sessionID)) throw new Error("The prompt is too long for this model.");
    await safely("compacting", () => requests.onCompaction(request));
  });
  await session.hook("http.response", (exchange) =>
    safely("reading a refusal", () => {
      const { sessionID, response } = exchange;
      return models.isCalling(sessionID) ? models.onResponse(sessionID, response) : recovery.onResponse(exchange);
    }),
  );
  await session.hook("retry", (retry) => {
    // The engine has its own retries, and other models to try.
    if (models.isCalling(retry.sessionID)) retry.decision = { retry: false };
    else recovery.onRetry(retry);
  });

  const closing = new AbortController();
  void safely("following events", async () => {
    for await (const event of context.event.subscribe({ types: EVENTS, signal: closing.signal })) {
      void safely(event.type, () => onEvent(event));
    }
  });
  return async () => {
    closing.abort();
    sweep.stop();
    await sessions.caughtUp();
    await safely("closing", () => engine.close());
  };
}
