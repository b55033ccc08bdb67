import { type Engine, startEngine, stripTagEchoes } from "@magic-context/core";
import type { Hooks, PluginInput } from "@opencode-ai/plugin";
import type { Config, Event, Part, UserMessage } from "@opencode-ai/sdk/v2";
import { EXPLORE_TOOLS, HIDDEN_AGENT } from "../common.ts";
import { Sweep } from "../sweep.ts";
import { Toasts } from "../toasts.ts";
import { Api } from "./api.ts";
import { Catalog } from "./catalog.ts";
import { Commands, commandHandled } from "./commands.ts";
import { HostCompaction } from "./compaction.ts";
import type { OpenCodeMessage } from "./dialect.ts";
import { HIDDEN_AGENT_CONFIG, HiddenAgent, hiddenAgentOf, replaceSystem } from "./hidden-agent.ts";
import { Requests } from "./requests.ts";
import { Resumer } from "./resume.ts";
import { Sessions } from "./sessions.ts";
import { toolHooks } from "./tools.ts";

/** The host's clients that we serve. It loads a plugin twice if its config names it in two ways. */
const SERVED: unique symbol = Symbol.for("magic-context.served");

function configureAgents(config: Config, { settings }: Engine): void {
  const { historian, dreamer, sidekick, attachment_memory } = settings;
  if ([historian, dreamer, sidekick].some(({ disable }) => !disable) || attachment_memory.enabled) {
    config.agent = { ...config.agent, [HIDDEN_AGENT]: HIDDEN_AGENT_CONFIG };
  }
  const explore = config.agent?.explore;
  if (explore?.permission || JSON.stringify(config.permission ?? "").includes("ctx_")) return;
  config.agent = {
    ...config.agent,
    explore: { ...explore, permission: Object.fromEntries(EXPLORE_TOOLS.map((name) => [name, "allow" as const])) },
  };
}

/** The plugin for OpenCode 1.x, which calls it once for each folder that it opens. */
export async function server({ client, directory, worktree }: PluginInput): Promise<Hooks> {
  if (SERVED in client) return {};
  Object.assign(client, { [SERVED]: true });
  const api = new Api(client);
  const toasts = new Toasts((toast) => api.call("POST", "/tui/show-toast", toast));
  const models = new HiddenAgent(api, new Catalog(api));
  const engine = startEngine({ name: "opencode", models, notify: (notice) => toasts.add(notice) }, directory);
  if (!engine) return {};

  const sessions = new Sessions(api, engine);
  const parts = { api, engine, sessions, models };
  const requests = new Requests(parts, [directory, worktree]);
  const compaction = new HostCompaction(parts);
  const commands = new Commands(parts, toasts);
  const resumer = new Resumer(parts);
  const sweep = new Sweep(models, engine);
  const safely = engine.guardedAsync.bind(engine);

  async function onEvent({ type, properties }: Event): Promise<void> {
    if (type === "session.created") {
      sessions.onCreated(properties.info);
      if (hiddenAgentOf(properties.info)) sweep.schedule();
    }
    if (type === "session.updated") sessions.onUpdated(properties.info);
    if (type === "session.deleted") await sessions.onDeleted(properties.info);
    if (type === "session.status") {
      const { sessionID, status } = properties;
      sessions.onStatus(sessionID, status.type !== "idle");
      if (status.type === "retry") models.fail(sessionID, status.message);
      if (status.type === "idle") for (const part of [requests, compaction]) part.onIdle(sessionID);
    }
    if (type === "session.error" && properties.sessionID) resumer.onError(properties.sessionID);
    if (type === "message.updated" && properties.info.role === "assistant" && properties.info.time.completed) {
      await resumer.onStepEnd(properties.info);
    }
  }

  return {
    ...toolHooks(parts),
    event: ({ event }) => safely(event.type, () => onEvent(event as Event)),

    config: (given) =>
      safely("changing the running config", () => {
        const config = given as Config;
        compaction.configure(config);
        commands.configure(config);
        requests.configure(config);
        configureAgents(config, engine);
        engine.warnOfRivals((given.plugin ?? []).map((spec) => (Array.isArray(spec) ? spec[0] : spec)));
      }),

    "chat.message": ({ sessionID }, output) =>
      safely("taking a prompt", async () => {
        if (models.requestIn(sessionID)) return;
        toasts.flush();
        resumer.onPrompt(output.message as UserMessage, output.parts);
        await commands.onPrompt(sessionID, output.parts as Part[]);
      }),

    async "experimental.chat.messages.transform"(_, output) {
      const messages = output.messages as OpenCodeMessage[];
      const first = messages[0]?.info;
      if (first?.agent === HIDDEN_AGENT) return models.beforeStep(first.sessionID, messages);
      await safely("preparing a request", async () => {
        if (first && !(await compaction.onMessages(first.sessionID, messages))) await requests.onMessages(messages);
      });
    },

    "experimental.chat.system.transform": ({ sessionID }, { system }) =>
      safely("preparing the system prompt", () => {
        if (!sessionID) return;
        const request = models.requestIn(sessionID);
        return request ? replaceSystem(system, request.system) : requests.onSystem(sessionID, system);
      }),

    async "chat.params"({ sessionID }, params) {
      const request = models.requestIn(sessionID);
      // Another plugin unsets the limit for a provider that refuses one.
      if (request) params.maxOutputTokens &&= Math.min(params.maxOutputTokens, request.maxOutputTokens);
      else requests.onParams(sessionID);
    },

    "experimental.session.compacting": ({ sessionID }) => safely("compacting", () => compaction.onStart(sessionID)),

    async "experimental.text.complete"({ sessionID }, output) {
      if (!models.requestIn(sessionID)) output.text = stripTagEchoes(output.text);
    },

    async "command.execute.before"(input, output) {
      const command = engine.commands.find(({ name }) => name === input.command);
      if (!command) return;
      toasts.flush();
      const sends = await safely(`/${command.name}`, () =>
        commands.run(command, input.arguments, input.sessionID, output.parts as Part[]),
      );
      if (!sends) throw commandHandled();
    },

    dispose: () =>
      safely("closing", async () => {
        sweep.stop();
        await sessions.close();
        await engine.close();
      }),
  };
}
