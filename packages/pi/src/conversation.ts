import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Engine, Model, Session, SessionInfo } from "@magic-context/core";
import { messagesIn, placedKeyOf, readEntry } from "./branch.ts";
import { recordFold } from "./compaction.ts";
import { isRetry, type PiMessage } from "./dialect.ts";
import { describeModel, idOf } from "./models.ts";
import { addBreakpoint, dropsStaleThinking, ensureOutputRoom, outputLimitOf, type Payload } from "./payload.ts";
import type { Seat } from "./runtime.ts";
import { UserMessages } from "./user-messages.ts";

/** A cache refresh asks for one token, or for the least that its API allows. */
const REFRESH_OUTPUT_TOKENS = 16;
const LEAST_OUTPUT_TOKENS = 4096;
const NO_TOKENS = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: 0 };

/** Pi limits a reply by the last usage in the list, which after a fold is that of a much longer prompt. */
const withoutUsage = (message: PiMessage): PiMessage =>
  message.role === "assistant" ? { ...message, usage: { ...message.usage, ...NO_TOKENS } } : message;

/** One open session of Pi, as the engine sees it. */
export class Conversation {
  readonly pi: ExtensionAPI;
  readonly ctx: ExtensionContext;
  readonly engine: Engine;
  /** Pi 0.74, which saves messages late, and whose events say less. */
  readonly isOldPi: boolean;
  #id: string;
  #userMessages: UserMessages;
  #lastStableRecord: string | undefined;
  #awaitsPayload = false;
  #dropsThinking = new Map<string, boolean>();
  #tailStart: number | undefined;

  constructor({ id, pi, ctx }: Seat, engine: Engine) {
    this.#id = id;
    this.pi = pi;
    this.ctx = ctx;
    this.engine = engine;
    this.isOldPi = !("buildSessionProjection" in ctx.sessionManager);
    this.#userMessages = new UserMessages(ctx, this.isOldPi);
  }

  get info(): SessionInfo {
    const createdAt = Date.parse(this.ctx.sessionManager.getHeader()?.timestamp ?? "") || undefined;
    const { model } = this.ctx;
    return { id: this.#id, createdAt, modelId: model && idOf(model) };
  }

  get model(): Model {
    const { ctx } = this;
    if (!ctx.model) throw new Error("Pi has no model selected.");
    // A virtual model may leave its window to the model that it routes to.
    const contextWindow = ctx.model.contextWindow || (ctx.getContextUsage()?.contextWindow ?? 0);
    return {
      ...describeModel({ ...ctx.model, contextWindow }),
      dropsStaleThinking: this.#dropsThinking.get(this.#selection),
    };
  }

  session(): Promise<Session> {
    return this.engine.session(this.info);
  }

  /** What the model is to see in place of Pi's list. */
  async prepare(list: readonly PiMessage[]): Promise<PiMessage[]> {
    const { ctx, model } = this;
    const session = await this.session();
    const summary = list.find((message) => message.role === "compactionSummary")?.summary;
    const messages = list.filter((message) => message.role !== "compactionSummary" && !isRetry(message));
    const fullHistory = async (): Promise<PiMessage[]> => ctx.sessionManager.getBranch().flatMap(messagesIn);
    session.noteSystemPrompt(ctx.getSystemPrompt());
    const { records, tail, folded } = await session.prepare({
      messages,
      model,
      dialect: await this.#userMessages.dialectFor(messages),
      compaction: summary === undefined ? undefined : { summary, fullHistory },
      fixedText: this.#fixedText(),
    });
    this.#lastStableRecord = records.findLast(({ stable }) => stable)?.text;
    this.#awaitsPayload = true;

    // A command may have folded since the last request.
    const { tailStart } = session.planner.plan;
    if (folded || tailStart > (this.#tailStart ?? tailStart)) {
      this.engine.guarded("recording a fold", () => recordFold(ctx, session, model));
    }
    this.#tailStart = tailStart;

    const content = records.map(({ text }) => ({ type: "text" as const, text }));
    const head: PiMessage[] = content.length > 0 ? [{ role: "user", content, timestamp: 0 }] : [];
    return [...head, ...tail.map(withoutUsage)];
  }

  /** Pi has built a request from what `prepare` gave it, or is sending it again to keep the cache warm. */
  async finishPayload(payload: Payload): Promise<void> {
    const isFresh = this.#awaitsPayload;
    this.#awaitsPayload = false;
    if (this.#lastStableRecord) addBreakpoint(payload, this.#lastStableRecord);
    const session = await this.session();
    if (isFresh) {
      const { model } = this;
      const { windowTokens, usableTokens } = session.planner.limits(model);
      const room = Math.min(windowTokens - usableTokens, LEAST_OUTPUT_TOKENS);
      ensureOutputRoom(payload, Math.min(room, model.outputTokens ?? room));
      this.#dropsThinking.set(this.#selection, dropsStaleThinking(payload));
    } else if (outputLimitOf(payload) <= REFRESH_OUTPUT_TOKENS) session.cacheRefreshed();
  }

  /** Brings the history up to Pi's current branch, between requests. */
  async catchUp(): Promise<Session> {
    const session = await this.engine.session({ ...this.info, title: this.pi.getSessionName() });
    const branch = this.ctx.sessionManager.getBranch();
    const newestKey = session.history.newest?.row.key;
    const known = newestKey ? branch.findLastIndex((entry) => placedKeyOf(entry) === newestKey) : -1;
    if (known < 0 || !session.observe(branch.slice(known).flatMap(readEntry))) {
      session.observe(branch.flatMap(readEntry), { whole: true });
    }
    return session;
  }

  /** Whether Pi sends `drop_block` depends on the model and the thinking level. */
  get #selection(): string {
    return `${this.info.modelId} ${this.pi.getThinkingLevel()}`;
  }

  #fixedText(): string {
    const active = new Set(this.pi.getActiveTools());
    const tools = this.pi.getAllTools().filter(({ name }) => active.has(name));
    const declared = tools.map(({ name, description, parameters }) => ({ name, description, parameters }));
    return this.ctx.getSystemPrompt() + JSON.stringify(declared);
  }
}
