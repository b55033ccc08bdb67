import { type Completion, type CompletionRequest, type Model, type Models, ProviderError } from "@magic-context/core";
import { describeModel, type HostModel, modelIdOf } from "./models.ts";

/** In the title of a background call's session, and the key of its metadata, whose value names our agent. */
export const HIDDEN_AGENT = "magic-context";

type Label = { title: string; metadata: Record<string, string> };

/** What a version of OpenCode offers for background calls. */
export interface HiddenSessions {
  models(): Promise<HostModel[]>;
  /** Returns the session's id. */
  create(request: CompletionRequest, label: Label, model: HostModel): Promise<string>;
  /** Returns once the session is idle again. */
  ask(id: string, request: CompletionRequest, model: HostModel): Promise<Completion>;
  interrupt(id: string): Promise<unknown>;
  /** At least those that `create` made. Any other has no agent. */
  list(): Promise<{ id: string; agent: unknown; updatedAt: number }[]>;
  remove(id: string): Promise<unknown>;
  /** `remove` waits until the host has done writing to the session. */
  removesSafely: boolean;
}

/** Each background call is one prompt in a session of its own, since only those report usage and take files. */
export class HiddenCalls implements Models {
  /** Clears up the session of a call that has ended. */
  afterCall: (id: string) => unknown = () => {};
  #sessions: HiddenSessions;
  #catalog = new Map<string, HostModel>();
  #running = new Map<string, { request: CompletionRequest; stop: AbortController }>();

  constructor(sessions: HiddenSessions) {
    this.#sessions = sessions;
  }

  async find(id: string): Promise<Model | undefined> {
    // A request must be managed even if the host cannot list its models.
    const model = await this.#lookUp(id).catch(() => undefined);
    return model && describeModel(model);
  }

  onCatalogChange(): void {
    this.#catalog.clear();
  }

  async complete(given: CompletionRequest): Promise<Completion> {
    const { agent } = given;
    const model = await this.#lookUp(given.model);
    if (!model) throw new Error(`OpenCode has no model ${given.model}. Check its name, and that you are logged in.`);
    const stop = new AbortController();
    const signal = AbortSignal.any([given.signal, stop.signal]);
    const request = { ...given, signal };
    const label = { title: `${HIDDEN_AGENT} ${agent}`, metadata: { [HIDDEN_AGENT]: agent } };
    const id = await this.#sessions.create(request, label, model);
    const interrupt = (): void => void this.#sessions.interrupt(id).catch(() => {});
    signal.addEventListener("abort", interrupt);
    this.#running.set(id, { request, stop });
    try {
      signal.throwIfAborted();
      return await this.#sessions.ask(id, request, model);
    } catch (error) {
      throw signal.aborted ? signal.reason : error;
    } finally {
      signal.removeEventListener("abort", interrupt);
      await this.afterCall(id);
      this.#running.delete(id);
    }
  }

  /** The call that is running in a session. */
  requestIn(sessionId: string): CompletionRequest | undefined {
    return this.#running.get(sessionId)?.request;
  }

  /** Ends a call with this error, before the host can retry. The engine has its own retries, and other models. */
  fail(sessionId: string, reason: string, retryAfterMs?: number): void {
    this.#running.get(sessionId)?.stop.abort(new ProviderError(reason, retryAfterMs));
  }

  async #lookUp(id: string): Promise<HostModel | undefined> {
    if (!this.#catalog.has(id)) {
      for (const model of await this.#sessions.models()) this.#catalog.set(modelIdOf(model), model);
    }
    return this.#catalog.get(id);
  }
}
