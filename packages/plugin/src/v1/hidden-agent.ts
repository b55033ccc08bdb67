import { Cancelled, type Completion, type CompletionRequest, type Model, type Models } from "@magic-context/core";
import type { AgentConfig, Session as HostSession } from "@opencode-ai/sdk/v2";
import { HIDDEN_AGENT, unknownModel, usageOf, variantFor } from "../common.ts";
import type { HiddenSessions } from "../sweep.ts";
import { type Api, errorText } from "./api.ts";
import { type Catalog, modelOf } from "./catalog.ts";
import { type OpenCodeMessage, textOf } from "./dialect.ts";

const MOST_SESSIONS_LISTED = 10_000;

/** The task tool would offer a subagent to the model, even a hidden one. */
export const HIDDEN_AGENT_CONFIG: AgentConfig = { mode: "primary", hidden: true, permission: { "*": "deny" } };

/** Lists leave out any session that has a parent, whether or not that exists. */
const NO_PARENT = "ses_magic_context";

/** Which of our agents a session was made for, if any. */
export const hiddenAgentOf = ({ parentID, metadata }: HostSession): unknown => parentID && metadata?.[HIDDEN_AGENT];

interface Call {
  request: CompletionRequest;
  stop: AbortController;
}

/** Background calls. Each is one prompt in a child session of its own, which the sweep removes later. */
export class HiddenAgent implements Models, HiddenSessions {
  #api: Api;
  #catalog: Catalog;
  #calls = new Map<string, Call>();

  constructor(api: Api, catalog: Catalog) {
    this.#api = api;
    this.#catalog = catalog;
  }

  async find(id: string): Promise<Model | undefined> {
    const model = await this.#catalog.find(id);
    return model && modelOf(model);
  }

  async complete(request: CompletionRequest): Promise<Completion> {
    const model = await this.#catalog.find(request.model);
    if (!model) throw unknownModel(request.model);
    const { id } = await this.#api.call<HostSession>("POST", "/session", {
      parentID: request.sessionId ?? NO_PARENT,
      title: `${HIDDEN_AGENT} ${request.agent}`,
      metadata: { [HIDDEN_AGENT]: request.agent },
    });
    const files = (request.attachments ?? []).map(({ mime, name, data }) => ({
      type: "file",
      mime,
      filename: name,
      url: `data:${mime};base64,${data}`,
    }));
    const stop = new AbortController();
    const signal = AbortSignal.any([request.signal, stop.signal]);
    const abort = (): void => void this.#api.call("POST", `/session/${id}/abort`).catch(() => {});
    signal.throwIfAborted();
    signal.addEventListener("abort", abort);
    this.#calls.set(id, { request, stop });
    try {
      const reply = await this.#api.call<OpenCodeMessage>("POST", `/session/${id}/message`, {
        agent: HIDDEN_AGENT,
        model: { providerID: model.providerID, modelID: model.id },
        variant: variantFor(model.api.id, Object.keys(model.variants ?? {}), request.thinkingLevel),
        parts: [...files, { type: "text", text: request.prompt }],
      });
      return completionOf(reply);
    } catch (error) {
      throw signal.aborted ? signal.reason : error;
    } finally {
      signal.removeEventListener("abort", abort);
      this.#calls.delete(id);
    }
  }

  async list(): ReturnType<HiddenSessions["list"]> {
    const query = `scope=project&search=${HIDDEN_AGENT}&limit=${MOST_SESSIONS_LISTED}`;
    const sessions = await this.#api.call<HostSession[]>("GET", `/session?${query}`);
    return sessions.map((session) => ({
      id: session.id,
      agent: hiddenAgentOf(session),
      updatedAt: session.time.updated,
    }));
  }

  remove(id: string): Promise<unknown> {
    return this.#api.call("DELETE", `/session/${id}`);
  }

  /** The call that is running in a session. */
  requestIn(sessionId: string): CompletionRequest | undefined {
    return this.#calls.get(sessionId)?.request;
  }

  /** Ends a call with this error. The engine has its own retries, and other models to try. */
  fail(sessionId: string, reason: string): void {
    this.#calls.get(sessionId)?.stop.abort(new Error(reason));
  }

  /** Throws if the host must not go on: an abort that comes before its turn has begun stops nothing. */
  beforeStep(sessionId: string, messages: readonly OpenCodeMessage[]): void {
    if (messages.some(({ info }) => info.role === "assistant")) this.fail(sessionId, "the reply did not end properly");
    const call = this.#calls.get(sessionId);
    call?.request.signal.throwIfAborted();
    call?.stop.signal.throwIfAborted();
  }
}

function completionOf(reply: OpenCodeMessage): Completion {
  const { info } = reply;
  // For a call that was cancelled, the host may return our own prompt.
  if (info.role !== "assistant" || info.error?.name === "MessageAbortedError") throw new Cancelled();
  if (info.error) throw new Error(errorText(info.error));
  if (!info.finish) throw new Error("the model gave no reply");
  return { text: textOf(reply), cutOff: info.finish === "length", usage: usageOf(info.tokens) };
}

/** Makes `text` the whole system prompt, whatever the plugins after us do to the array that the host then reads. */
export function replaceSystem(system: string[], text: string): void {
  const own = text ? [text] : [];
  system.splice(0, system.length, ...own);
  Object.assign(system, { map: own.map.bind(own), join: own.join.bind(own) });
}
