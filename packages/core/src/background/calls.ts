import { Cancelled, InputError, messageOf } from "../basics/errors.ts";
import type { Log } from "../basics/log.ts";
import { untilAborted } from "../basics/waiting.ts";
import { DAY_MS } from "../config/duration.ts";
import type { Settings } from "../config/schema.ts";
import { priced } from "../cost/account.ts";
import type { Model } from "../providers/model.ts";
import { refusesSystemRole, thinkingSwitchFor } from "../providers/model.ts";
import { stripReasoning } from "../providers/reasoning.ts";
import { redact } from "../secrets/redact.ts";
import { type BackgroundCallRow, backgroundTokensSince, insertBackgroundCall } from "../store/background-calls.ts";
import type { Store } from "../store/store.ts";
import { opening } from "../text/clip.ts";
import { formatTokens } from "../text/format.ts";
import { estimateTokens } from "../text/tokens.ts";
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

export type Failure = {
  outcome: Exclude<BackgroundCallRow["outcome"], "ok"> | "capped";
  error: string;
  empty?: boolean;
  /** What a reply cost although it could not be used. */
  tokens?: number;
};
export type Success<T> = { outcome: "ok"; value: T };

export type Answer<T> = (Success<T> & { tokens: number }) | Failure;

const NO_SUCH_MODEL: Failure = { outcome: "failed", error: "the host has no such model" };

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
    const errors: string[] = [];
    for (const id of ids) {
      const model = await this.model(id);
      const result = model ? await attempt(id, model) : NO_SUCH_MODEL;
      if (result.outcome === "ok" || result.outcome === "cancelled" || result.outcome === "capped") return result;
      errors.push(`${id}: ${result.error}`);
    }
    return { outcome: "failed", error: errors.join("; ") };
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
    if (this.#store.read((db) => backgroundTokensSince(db, at - DAY_MS)) + promptTokens > cap) {
      return {
        outcome: "capped",
        error: `background calls have reached background_tokens_per_day (${formatTokens(cap)})`,
      };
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
          : { outcome: "failed", error: opening(redact(messageOf(error)), 500) };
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
