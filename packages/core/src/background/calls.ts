import { Cancelled, InputError, messageOf } from "../basics/errors.ts";
import type { Log } from "../basics/log.ts";
import { untilAborted } from "../basics/waiting.ts";
import { DAY_MS } from "../config/duration.ts";
import type { Settings } from "../config/schema.ts";
import { priced } from "../cost/account.ts";
import { isDenial, ProviderError } from "../providers/call-errors.ts";
import type { Model } from "../providers/model.ts";
import { refusesSystemRole, thinkingSwitchFor } from "../providers/model.ts";
import { stripReasoning } from "../providers/reasoning.ts";
import { redact } from "../secrets/redact.ts";
import { type BackgroundCallRow, backgroundTokensSince, insertBackgroundCall } from "../store/background-calls.ts";
import type { Store } from "../store/store.ts";
import { readValue, writeValue } from "../store/values.ts";
import { opening } from "../text/clip.ts";
import { formatTokens } from "../text/format.ts";
import { estimateTokens } from "../text/tokens.ts";
import { isWaiting, type Setback, type Wait } from "./breaker.ts";
import type { Completion, CompletionRequest, Models } from "./completion.ts";

export interface Question<T> extends Omit<CompletionRequest, "signal"> {
  projectId: string;
  /** The session may be another host's, so the call is charged to it without naming it to this one. */
  isDetached?: boolean;
  timeoutMs: number;
  signal?: AbortSignal;
  /** Gets the reply without reasoning. Throws an InputError, saying what is wrong, if it cannot be used. */
  read(reply: string): T;
}

export type Failure = Setback & {
  outcome: Exclude<BackgroundCallRow["outcome"], "ok"> | "capped";
  empty?: boolean;
  /** What a reply cost although it could not be used. */
  tokens?: number;
};
export type Success<T> = { outcome: "ok"; value: T };

export type Answer<T> = (Success<T> & { tokens: number }) | Failure;

const NO_SUCH_MODEL: Failure = { outcome: "failed", error: "the host has no such model" };

const waitKey = (modelId: string): string => `retry-after ${modelId}`;

/** An agent's models in the order to try them. Only models that the user chose are ever called. */
export function modelsFor(
  agent: { model?: string; fallback_models: string[] },
  sessionModel: string | undefined,
): string[] {
  return [...new Set([agent.model ?? sessionModel ?? [], agent.fallback_models].flat())];
}

interface CallOptions {
  models: Models;
  store: Store;
  settings: Settings;
  log: Log;
  clock: () => number;
}

/** Every background call goes through here: it is capped by the day, timed out, and recorded. */
export class BackgroundCalls {
  #models: Models;
  #store: Store;
  #settings: Settings;
  #log: Log;
  #clock: () => number;
  #closing = new AbortController();
  #withoutSystemRole = new Set<string>();

  constructor({ models, store, settings, log, clock }: CallOptions) {
    this.#clock = clock;
    this.#models = models;
    this.#store = store;
    this.#settings = settings;
    this.#log = log;
  }

  async model(id: string): Promise<Model | undefined> {
    return this.#models.find(id);
  }

  /** Has `attempt` made with each model in turn, until one succeeds or no other could. */
  async withFirstModel<T>(
    ids: readonly string[],
    attempt: (id: string, model: Model) => Promise<Success<T> | Failure>,
  ): Promise<Success<T> | Failure> {
    const failures: Failure[] = [];
    for (const id of ids) {
      const model = await this.model(id);
      const result = model ? await attempt(id, model) : NO_SUCH_MODEL;
      if (result.outcome === "ok" || result.outcome === "cancelled" || result.outcome === "capped") return result;
      failures.push({ ...result, error: `${id}: ${result.error}` });
    }
    return allFailed(failures);
  }

  /** Never rejects. */
  async ask<T>(question: Question<T>): Promise<Answer<T>> {
    const { gate } = this.#models;
    const cancel = AbortSignal.any([this.#closing.signal, ...(question.signal ? [question.signal] : [])]);
    if (!gate) return this.#ask(question, cancel);
    // Waiting and yielding are no failure, and the timeout starts with each attempt.
    return gate
      .run(cancel, (yielded) => this.#ask(question, cancel, yielded))
      .catch((error) => ({ outcome: "cancelled", error: messageOf(error) }));
  }

  async #ask<T>(question: Question<T>, cancel: AbortSignal, yielded?: AbortSignal): Promise<Answer<T>> {
    const at = this.#clock();
    const cap = this.#settings.background_tokens_per_day;
    const promptTokens = estimateTokens(question.system) + estimateTokens(question.prompt);
    if (this.#store.read((db) => backgroundTokensSince(db, at - DAY_MS, at + DAY_MS)) + promptTokens > cap) {
      return {
        outcome: "capped",
        error: `background calls have reached background_tokens_per_day (${formatTokens(cap)})`,
      };
    }
    const wait = this.#store.read((db) => readValue<Wait>(db, waitKey(question.model)));
    if (wait && isWaiting(wait, at)) {
      const retryAfterMs = wait.retryAt - at;
      const error = `the provider has asked for a wait, which ends in ${Math.ceil(retryAfterMs / 1000)} s`;
      return { outcome: "failed", error, retryAfterMs };
    }
    const timeout = AbortSignal.timeout(question.timeoutMs);
    const signal = AbortSignal.any([timeout, cancel, ...(yielded ? [yielded] : [])]);
    let usage = { input: 0, cacheRead: 0, cacheWrite: 0, output: 0 };
    let known: Model | undefined;
    let answer: Answer<T>;
    try {
      known = await untilAborted(signal, () => this.model(question.model));
      const completion = await untilAborted(signal, () => this.#complete(question, signal));
      usage = completion.usage?.output
        ? completion.usage
        : { ...usage, input: promptTokens, output: estimateTokens(completion.text) };
      answer = readReply(question, completion, usage.input + usage.cacheRead + usage.cacheWrite + usage.output);
    } catch (error) {
      // A call that made way for the user is made again, and counts toward no cap.
      if (yielded?.aborted) throw error;
      // The provider may well bill a call that we gave up on.
      const stopped = signal.aborted || error instanceof Cancelled;
      if (stopped) usage.input = promptTokens;
      answer = timeout.aborted
        ? { outcome: "timeout", error: `no reply within ${question.timeoutMs / 1000} s` }
        : stopped
          ? { outcome: "cancelled", error: "cancelled" }
          : this.#failed(question.model, error);
    }
    const { agent, model, projectId, sessionId = null } = question;
    const error = answer.outcome === "ok" ? null : answer.error;
    const row = {
      at,
      projectId,
      sessionId,
      agent,
      model,
      ...usage,
      ...priced(usage, known ?? { id: model }),
      ms: this.#clock() - at,
      outcome: answer.outcome,
      error,
    };
    this.#log[error ? "warn" : "info"](
      `${agent} on ${model}: ${answer.outcome} after ${row.ms} ms${error ? `: ${error}` : ""}`,
    );
    this.#store.write((db) => insertBackgroundCall(db, row as BackgroundCallRow)).catch(() => {});
    return answer;
  }

  close(): void {
    this.#closing.abort();
  }

  /** A wait that the provider asks for holds for every agent and process that uses the model. */
  #failed(modelId: string, cause: unknown): Failure {
    const waitMs = cause instanceof ProviderError ? cause.retryAfterMs : undefined;
    if (waitMs) {
      const wait: Wait = { waitMs, retryAt: this.#clock() + waitMs };
      this.#store.write((db) => writeValue(db, waitKey(modelId), wait)).catch(() => {});
    }
    const error = opening(redact(messageOf(cause)), 500);
    return { outcome: "failed", error, retryAfterMs: waitMs, isDenied: isDenial(error) };
  }

  async #complete(question: Question<unknown>, signal: AbortSignal): Promise<Completion> {
    const { agent, model, attachments, maxOutputTokens, thinkingLevel } = question;
    const sessionId = question.isDetached ? undefined : question.sessionId;
    const system = [question.system, !thinkingLevel && thinkingSwitchFor(model)].filter(Boolean).join("\n");
    // The model may be another provider's than the session's.
    const prompt = redact(question.prompt);
    const merged = this.#withoutSystemRole.has(model);
    const texts = merged ? { system: "", prompt: `${system}\n\n${prompt}` } : { system, prompt };
    try {
      return await this.#models.complete({
        agent,
        sessionId,
        model,
        attachments,
        maxOutputTokens,
        thinkingLevel,
        signal,
        ...texts,
      });
    } catch (error) {
      if (merged || !refusesSystemRole(messageOf(error))) throw error;
      this.#withoutSystemRole.add(model);
      return this.#complete(question, signal);
    }
  }
}

/** The failures of several models as one, which lasts until the first of them may be asked again. */
function allFailed(failures: readonly Failure[]): Failure {
  const error = failures.map((failure) => failure.error).join("; ");
  if (failures.length === 0) return { outcome: "failed", error };
  return {
    outcome: "failed",
    error,
    retryAfterMs: Math.min(...failures.map(({ retryAfterMs = 0 }) => retryAfterMs)),
    isDenied: failures.every(({ isDenied }) => isDenied),
  };
}

function readReply<T>(question: Question<T>, completion: Completion, tokens: number): Answer<T> {
  const text = stripReasoning(completion.text).trim();
  if (!text) return { outcome: "unusable", error: "the reply held no answer", empty: true, tokens };
  if (completion.cutOff) return { outcome: "cut-off", error: "the reply was cut off at the output limit", tokens };
  try {
    return { outcome: "ok", value: question.read(text), tokens };
  } catch (error) {
    if (error instanceof InputError) return { outcome: "unusable", error: error.message, tokens };
    throw error;
  }
}
