import type { Completion, CompletionRequest, Model, Models } from "@magic-context/core";
import { parseDurationMs } from "@magic-context/core/config/duration";
import { reasoningRuleOf } from "@magic-context/core/providers/model";
import type { ModelInfo } from "@opencode/client";
import { HIDDEN_AGENT, mimeTypesOf, modelIdOf, pricesOf, unknownModel, usageOf, variantFor } from "../common.ts";
import type { HiddenSessions } from "../sweep.ts";
import type { Context, HostRequest } from "./api.ts";
import { textIn } from "./dialect.ts";

const MOST_SESSIONS_LISTED = 200;
/** The host's packages for providers that can be told to discard stale thinking. */
const CLAUDE_PACKAGES = /anthropic|messages$|bedrock/;

function modelOf(model: ModelInfo): Model {
  const { limit, capabilities, settings, variants, package: source = "" } = model;

  const cost = model.cost.find(({ tier }) => !tier);
  return {
    id: modelIdOf(model),
    windowTokens: limit.context || undefined,
    inputTokens: limit.input || undefined,
    outputTokens: limit.output || undefined,
    prices: cost && pricesOf(cost),
    cacheTtlMs: parseDurationMs(settings?.cache?.ttl ?? ""),
    reads: mimeTypesOf((kind) => capabilities.input.includes(kind)),
    dropsStaleThinking:
      CLAUDE_PACKAGES.test(source) &&
      reasoningRuleOf({ id: model.modelID }) === "bound" &&
      !/"prefix_mismatch_behavior":"error"/.test(JSON.stringify([settings, variants])),
  };
}

/** Background calls. Each is one prompt in a session of its own, since only those report usage and take files. */
export class HostModels implements Models, HiddenSessions {
  #context: Context;
  #catalog: Promise<readonly ModelInfo[]> | undefined;
  #calls = new Map<string, CompletionRequest & { refusal?: string }>();
  /** Set once the settings are known. */
  keepsSessions = false;

  constructor(context: Context) {
    this.#context = context;
  }

  onCatalogChange(): void {
    this.#catalog = undefined;
  }

  async find(id: string): Promise<Model | undefined> {
    const model = await this.#lookUp(id);
    return model && modelOf(model);
  }

  async complete(request: CompletionRequest): Promise<Completion> {
    const { session } = this.#context;
    const { agent, signal } = request;
    const model = await this.#lookUp(request.model);
    if (!model) throw unknownModel(request.model);
    const variants = model.variants.map(({ id }) => id);
    const variant = variantFor(model.modelID, variants, request.thinkingLevel);
    const metadata = { [HIDDEN_AGENT]: agent };
    const { id: sessionID } = await session.create({
      parentID: request.sessionId,
      title: `${HIDDEN_AGENT} ${agent}`,
      model: { providerID: model.providerID, id: model.id, variant },
      metadata,
    });
    const files = request.attachments?.map(({ mime, name, data }) => ({ name, uri: `data:${mime};base64,${data}` }));
    const abort = (): void => void session.interrupt({ sessionID }).catch(() => {});
    this.#calls.set(sessionID, { ...request });
    try {
      signal.throwIfAborted();
      signal.addEventListener("abort", abort);
      await session.prompt({ sessionID, text: request.prompt, files, metadata });
      await session.wait({ sessionID });
      signal.throwIfAborted();
      const reply = (await session.context({ sessionID })).find((message) => message.type === "assistant");
      if (!reply?.tokens || reply.error) {
        throw new Error(this.#calls.get(sessionID)?.refusal ?? reply?.error?.message ?? "the model gave no reply");
      }
      return { text: textIn(reply.content), cutOff: reply.finish === "length", usage: usageOf(reply.tokens) };
    } finally {
      signal.removeEventListener("abort", abort);
      // The sweep removes any that this misses.
      if (!this.keepsSessions) await this.remove(sessionID).catch(() => {});
      this.#calls.delete(sessionID);
    }
  }

  isCalling(sessionId: string): boolean {
    return this.#calls.has(sessionId);
  }

  /** The host keeps no error of a prompt that was too long. */
  async onResponse(sessionId: string, response: Response): Promise<void> {
    const call = this.#calls.get(sessionId);
    if (call && !response.ok) call.refusal = `${response.status} ${await response.clone().text()}`;
  }

  /** Makes the host's request the call's own. Throws to stop the host going on, as it does after a reply is cut off. */
  shape(request: HostRequest): void {
    const call = this.#calls.get(request.sessionID);
    if (!call || request.messages.some(({ role }) => role === "assistant")) throw new Error("The call has ended.");
    call.signal.throwIfAborted();
    request.system = call.system ? [{ type: "text", text: call.system }] : [];
    request.messages = request.messages.filter(({ metadata }) => metadata?.[HIDDEN_AGENT]);
    request.tools = {};
    request.options.maxTokens &&= Math.min(request.options.maxTokens, call.maxOutputTokens);
  }

  async list(): ReturnType<HiddenSessions["list"]> {
    const { data } = await this.#context.session.list({ search: HIDDEN_AGENT, limit: MOST_SESSIONS_LISTED });
    return data.map(({ id, metadata, time }) => ({ id, agent: metadata?.[HIDDEN_AGENT], updatedAt: time.updated }));
  }

  remove(sessionID: string): Promise<unknown> {
    return this.#context.session.remove({ sessionID });
  }

  async #lookUp(id: string): Promise<ModelInfo | undefined> {
    this.#catalog ??= this.#context.model.list().then(({ data }) => data);
    const model = (await this.#catalog.catch(() => [])).find((model) => modelIdOf(model) === id);
    if (!model) this.#catalog = undefined;
    return model;
  }
}
