// What the mod knows of one conversation between its talks with the engine.

import type { Usage } from "@magic-context/core";
import type { HostModel, Listing } from "../protocol.ts";
import { isMessage, type Row, usageOf } from "../rows/row.ts";
import type { AppendedRow, HostMessage, Step, StepResult } from "./api.ts";
import type { Host } from "./host.ts";

/** The host scolds the model for a compaction that comes sooner after the last, and ends the turn at the third. */
const LEAST_STEPS_BETWEEN_FOLDS = 4;
/** The newest message and the one before it show where the conversation has gone on from. */
const LISTED_MESSAGES = 2;
const MOST_LISTED_MESSAGES = 4096;
const CACHE_TTL_MS = { "5m": 300_000, "1h": 3_600_000 };

export function listingOf(messages: readonly HostMessage[], isWhole: boolean): Listing {
  const uuidsOf = (some: readonly HostMessage[]): string[] => some.flatMap(({ uuid, handle }) => uuid ?? handle ?? []);
  const commands = messages.filter(
    ({ role, text }) => role === "user" && /^<(?:command-name>|local-command-)/.test(text),
  );
  return { uuids: uuidsOf(messages), commands: uuidsOf(commands), isWhole };
}

export class Thread {
  readonly agentId: string | undefined;
  /** A subagent's is known from the start of its turn on. */
  model: HostModel | undefined;
  fixedTokens: number | undefined;
  /** The engine has heard of the request that is about to be sent. */
  isPrepared = false;
  /** The last request got no reply, so a compaction that follows is the host's answer to an overflow. */
  wasRefused = false;
  /** The engine has been told where this conversation stands, since it last started or missed something. */
  isListed = false;
  /** How many of the messages that a fold has written the host has yet to raise, as it does new ones. */
  awaitedCopies = 0;
  #rows: Row[] = [];
  #isAmongCopies = false;
  #usage: Usage | undefined;
  #replyId: string | undefined;
  #stepsSinceFold = LEAST_STEPS_BETWEEN_FOLDS;

  constructor(agentId: string | undefined) {
    this.agentId = agentId;
  }

  get hasJustCompacted(): boolean {
    return this.#stepsSinceFold < LEAST_STEPS_BETWEEN_FOLDS;
  }

  add({ uuid, origin, message: { type, name, isMeta, content } }: AppendedRow): void {
    const replyId = type === "assistant" ? this.#replyId : undefined;
    const row: Row = { uuid, type, name, isMeta, content, origin, replyId, time: Date.now() };
    // Attachments ride on the message before them.
    if (isMessage(row)) this.#isAmongCopies = this.awaitedCopies-- > 0;
    this.#rows.push({ ...row, isCopy: this.#isAmongCopies });
  }

  /** What the engine has yet to hear of. */
  takeNews(): { rows: Row[]; usage?: Usage } {
    const news = { rows: this.#rows, usage: this.#usage };
    this.#rows = [];
    this.#usage = undefined;
    return news;
  }

  beginStep({ turnId, index, model }: Step): void {
    this.#replyId = `${turnId} ${index}`;
    this.awaitedCopies = 0;
    this.#stepsSinceFold++;
    if (this.agentId && this.model?.name !== model) this.model = { name: model };
  }

  endStep({ usage }: StepResult): void {
    this.#usage = usage ? usageOf(usage) : undefined;
    this.wasRefused = !usage;
    this.isPrepared = false;
  }

  /** The host has compacted, with our answer or without. */
  endCompaction(): void {
    this.#stepsSinceFold = 0;
    // After a compaction of the host's own, the engine must be told all that it holds.
    this.isListed &&= this.awaitedCopies > 0;
  }

  compacted(messages: number): void {
    this.awaitedCopies = messages;
    this.#isAmongCopies = true;
    this.#replyId = undefined;
    this.wasRefused = false;
  }

  endTurn(): void {
    this.#stepsSinceFold = LEAST_STEPS_BETWEEN_FOLDS;
    this.wasRefused = this.isPrepared = false;
  }

  async listing(
    host: Host,
    count = this.isListed ? LISTED_MESSAGES : MOST_LISTED_MESSAGES,
  ): Promise<Listing | undefined> {
    const messages = await host.newestMessages(count, this.agentId);
    if (!Array.isArray(messages)) return undefined;
    const listing = listingOf(messages, messages.length < count);
    // A command does not show where the conversation stands.
    return listing.commands.length > 0 && count === LISTED_MESSAGES
      ? this.listing(host, MOST_LISTED_MESSAGES)
      : listing;
  }

  /** The host settles it only once a turn has begun, and the user can change it between turns. */
  async readCompactionPoint(host: Host): Promise<void> {
    const { model } = this;
    const { breakdown } = (await host.usageByCategory()).context;
    if (model && breakdown) model.compactsAtTokens = breakdown.autoCompactThreshold;
  }

  /** The host tells of the main conversation's model only. `compactsAtTokens` is absent if it never compacts. */
  async readModel(host: Host): Promise<void> {
    if (this.agentId) return;
    const [name, { context, promptCache }] = await Promise.all([host.model(), host.usage()]);
    const cacheTtlMs = promptCache ? CACHE_TTL_MS[promptCache.ttl] : this.model?.cacheTtlMs;
    if (this.model?.name === name && this.model.windowTokens === context.window) {
      this.model.cacheTtlMs = cacheTtlMs;
      return;
    }
    const { autoCompactThreshold, categories = [] } = (await host.usageByCategory()).context.breakdown ?? {};
    const fixed = categories.filter(({ id, kind }) => kind === "used" && id !== "messages");
    this.fixedTokens = fixed.reduce((sum, { tokens }) => sum + tokens, 0) || undefined;
    const outputTokens = Number(await host.outputLimit()) || undefined;
    this.model = {
      name,
      windowTokens: context.window,
      compactsAtTokens: autoCompactThreshold,
      outputTokens,
      cacheTtlMs,
    };
  }
}
