import { type Engine, retryAfterMsOf, stripTagEchoes } from "@magic-context/core";
import type { Hooks, PluginInput } from "@opencode-ai/plugin";
import type { Config, Event, Part, UserMessage } from "@opencode-ai/sdk/v2";
import { HIDDEN_AGENT } from "../hidden-calls.ts";
import { EXPLORE_TOOLS, startRuntime } from "../runtime.ts";
import { createApi } from "./api.ts";
import { commandHandled, createCommands } from "./commands.ts";
import { configureCompaction, createCompaction } from "./compaction.ts";
import type { OpenCodeMessage } from "./dialect.ts";
import { hiddenSessionsOf, replaceSystem } from "./hidden.ts";
import { askedModelId, createRequests } from "./requests.ts";
import { createResumer } from "./resume.ts";
import { followSessions, listOf } from "./sessions.ts";
import { toolHooks } from "./tools.ts";

/** The host's clients that we serve. It loads a plugin twice if its config names it in two ways. */
const SERVED: unique symbol = Symbol.for("magic-context.served");

/** The host's own wait before a first retry is shorter than this. */
const LEAST_ASKED_WAIT_MS = 3000;

/** The host does not show us the header, but plans its retry by the provider's `retry-after`. */
function askedWaitMs(retryAt: number): number | undefined {
  const waitMs = retryAfterMsOf({ "retry-after-ms": String(retryAt - Date.now()) }) ?? 0;
  return waitMs > LEAST_ASKED_WAIT_MS ? waitMs : undefined;
}

function configureAgents(config: Config, { settings }: Engine): void {
  const { historian, dreamer, sidekick, attachment_memory } = settings;
  const agents = { ...config.agent };
  if ([historian, dreamer, sidekick].some(({ disable }) => !disable) || attachment_memory.enabled) {
    // The task tool would offer a subagent to the model, even a hidden one.
    agents[HIDDEN_AGENT] = { mode: "primary", hidden: true, permission: { "*": "deny" } };
  }
  if (!agents.explore?.permission && !JSON.stringify(config.permission ?? "").includes("ctx_")) {
    const permission = Object.fromEntries(EXPLORE_TOOLS.map((name) => [name, "allow" as const]));
    agents.explore = { ...agents.explore, permission };
  }
  config.agent = agents;
}

/** The plugin for OpenCode 1.x, which calls it once for each folder that it opens. */
export async function server({ client, directory }: PluginInput): Promise<Hooks> {
  if (SERVED in client) return {};
  Object.assign(client, { [SERVED]: true });
  const api = createApi(client);
  const runtime = startRuntime(directory, hiddenSessionsOf(api), listOf(api), api.showToast);
  if (!runtime) return {};

  const { engine, calls, toasts } = runtime;
  const sessions = followSessions(api, runtime);
  const parts = { ...runtime, api, sessions };
  const requests = createRequests(parts);
  const compaction = createCompaction(parts);
  const commands = createCommands(parts);
  const resumer = createResumer(parts);
  const safely = engine.guardedAsync.bind(engine);

  async function onEvent({ type, properties }: Event): Promise<void> {
    if (type === "session.created") sessions.onCreated(properties.info);
    if (type === "session.updated") sessions.onUpdated(properties.info);
    if (type === "session.deleted") await sessions.onDeleted(properties.info);
    if (type === "session.status") {
      const { sessionID, status } = properties;
      sessions.onStatus(sessionID, status.type !== "idle");
      if (status.type === "retry") calls.fail(sessionID, status.message, askedWaitMs(status.next));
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
    dispose: runtime.close,

    config: (given) =>
      safely("changing the running config", () => {
        const config = given as Config;
        configureCompaction(config);
        commands.configure(config);
        requests.configure(config);
        configureAgents(config, engine);
        engine.warnOfRivals((given.plugin ?? []).map((spec) => (Array.isArray(spec) ? spec[0] : spec)));
      }),

    "chat.message": ({ sessionID }, output) =>
      safely("taking a prompt", async () => {
        if (calls.requestIn(sessionID)) return;
        toasts.flush();
        resumer.onPrompt(output.message as UserMessage, output.parts);
        await commands.onPrompt(sessionID, output.parts as Part[]);
      }),

    async "experimental.chat.messages.transform"(_, output) {
      const messages = output.messages as OpenCodeMessage[];
      if (!messages[0]) return;
      const { sessionID, agent } = messages[0].info;
      if (agent === HIDDEN_AGENT) {
        if (messages.some(({ info }) => info.role === "assistant"))
          calls.fail(sessionID, "the reply did not end properly");
        // An abort that comes before the host has begun the turn stops nothing. A throw does.
        calls.requestIn(sessionID)?.signal.throwIfAborted();
      } else if (!compaction.onMessages(sessionID, messages)) {
        await safely("preparing a request", () => requests.onMessages(messages));
      }
    },

    "experimental.chat.system.transform": ({ sessionID }, { system }) =>
      safely("preparing the system prompt", () => {
        if (!sessionID) return;
        const call = calls.requestIn(sessionID);
        return call ? replaceSystem(system, call.system) : requests.onSystem(sessionID, system);
      }),

    "chat.params": ({ sessionID, agent, model, message }, params) =>
      safely("setting a request's options", async () => {
        const call = calls.requestIn(sessionID);
        // Another plugin unsets the limit for a provider that refuses one.
        if (call) params.maxOutputTokens &&= Math.min(params.maxOutputTokens, call.maxOutputTokens);
        else if (agent !== "compaction") requests.onParams(sessionID);
        else await compaction.onParams(sessionID, askedModelId(message), model.providerID, params.options);
      }),

    "experimental.session.compacting": ({ sessionID }) => safely("compacting", () => compaction.onStart(sessionID)),

    async "experimental.text.complete"({ sessionID }, output) {
      if (!calls.requestIn(sessionID)) output.text = stripTagEchoes(output.text);
    },

    async "command.execute.before"(input, output) {
      const command = engine.commands.find(({ name }) => name === input.command);
      if (!command) return;
      const sends = await safely(`/${command.name}`, () =>
        commands.run(command, input.arguments, input.sessionID, output.parts as Part[]),
      );
      if (!sends) throw commandHandled();
    },
  };
}
