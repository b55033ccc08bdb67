// One request of a thread to its model: the folded body, and what is learnt from the reply.
import {
  type Engine,
  isBadRequest,
  type Model,
  parseOverflow,
  type Session,
  stripTagEchoes,
} from "@magic-context/core";
import { type ApiEvent, isEnd, usageOf } from "./gateway/events.ts";
import type { Attempts } from "./gateway/relay.ts";
import { FALLBACK_WINDOW_TOKENS, isOwnCopyFull } from "./own-copy.ts";
import type { Conversation } from "./thread.ts";
import { type Block, blocksOf, objectionTo } from "./wire/blocks.ts";
import { dialect } from "./wire/dialect.ts";
import { type Item, isCall, isFromModel, partsOf, textOf } from "./wire/items.ts";
import { stopped } from "./wire/own-items.ts";
import { holdsOn, inForce, inputOf } from "./wire/prompt.ts";
import { readableBy } from "./wire/repairs.ts";

export interface RequestParts {
  engine: Engine;
  session: Session;
  model: Model;
  /** What the model takes as input, where Codex lists that. */
  modalities?: readonly string[];
  conversation: Conversation;
  /** The body as it came, which is sent if we fail. */
  original: readonly Buffer[];
  /** The provider has refused cache breakpoints for these models. */
  withoutBreakpoints: Set<string>;
  takeOwnItems(): Item[];
}

/** Only the newest blocks are needed to find a reply's place. */
const BLOCKS_OBSERVED = 4;

/** Brings a session up to the end of `blocks` between requests. */
export function observe(session: Session, blocks: readonly Block[]): void {
  if (session.observe(blocks.slice(-BLOCKS_OBSERVED).flatMap(dialect.read))) return;
  session.observe(blocks.flatMap(dialect.read), { whole: true });
}

/** The settings in force, wherever they stand. Ids are left out, since a compaction renews them. */
function fixedTextOf({ body, layout }: Conversation): string {
  const later = inForce(layout.blocks.filter(holdsOn).flatMap(({ items }) => items));
  const texts = [...layout.opening, ...later].map(({ content, tools }) =>
    tools ? JSON.stringify(tools) : textOf(content),
  );
  return [body.instructions, JSON.stringify(body.tools), ...texts].join("\n");
}

function withoutTagEchoes(item: Item): Item {
  const parts = item.role === "assistant" ? partsOf(item.content) : [];
  if (parts.every(({ text = "" }) => stripTagEchoes(text) === text)) return item;
  return { ...item, content: parts.map((part) => ({ ...part, text: stripTagEchoes(part.text ?? "").trim() || "…" })) };
}

export class ModelRequest implements Attempts {
  #parts: RequestParts;
  #output: Item[] = [];
  #triesWithoutBreakpoints = false;

  constructor(parts: RequestParts) {
    this.#parts = parts;
  }

  get #takesBreakpoints(): boolean {
    const { model, withoutBreakpoints } = this.#parts;
    return !model.lacksBreakpoint && !withoutBreakpoints.has(model.id) && !this.#triesWithoutBreakpoints;
  }

  async next(): Promise<string | Buffer> {
    const { engine, original } = this.#parts;
    return (await engine.guardedAsync("folding a request", () => this.#fold())) ?? Buffer.concat(original);
  }

  isWorthRetrying(errorText: string): boolean {
    const { engine, session, model } = this.#parts;
    const overflow = parseOverflow(errorText);
    // A server may refuse a field that it does not know without naming it.
    if (
      this.#takesBreakpoints &&
      !overflow &&
      (isBadRequest(errorText) || errorText.includes("prompt_cache_breakpoint"))
    ) {
      this.#triesWithoutBreakpoints = true;
      return true;
    }
    if (session.onProviderError(errorText)) return true;
    // Codex's own advice is to start a new thread. Where the provider states its limit, the core says more.
    if (overflow && !overflow.limitTokens) {
      const text = `${model.id} refuses this thread even when it is folded. Switch to a larger model, or turn off some tools or instruction files; the thread then goes on.`;
      engine.notify({ level: "warning", text, sessionId: session.view.id });
    }
    return false;
  }

  takeOwnItems(): Item[] {
    return this.#parts.takeOwnItems();
  }

  onEvent(event: ApiEvent): ApiEvent {
    const { engine, conversation } = this.#parts;
    if (conversation.trigger) return event;
    const isItem = event.type === "response.output_item.done";
    if (!isItem && !isEnd(event)) return event;
    return engine.guarded("reading a reply", () => (isItem ? this.#onItem(event) : this.#onEnd(event))) ?? event;
  }

  async #fold(): Promise<string> {
    const { engine, session, conversation, modalities } = this.#parts;
    const { body, layout, blocks, adopted, trigger } = conversation;
    const takesBreakpoints = this.#takesBreakpoints;
    const messages = adopted ? layout.blocks : blocks;
    const prompt = await session.prepare({
      messages,
      dialect,
      // Codex tells of a change in its settings by a later message.
      model: { ...this.#parts.model, lacksBreakpoint: !takesBreakpoints, appendsChanges: true },
      compaction: adopted,
      fixedText: fixedTextOf(conversation) + engine.guidance,
    });
    const input = inputOf({
      opening: layout.opening,
      guidance: engine.guidance,
      blocks: messages,
      prompt,
      takesBreakpoints,
    }).map((item) => (modalities ? readableBy(modalities, item) : item));
    return JSON.stringify({ ...body, input: trigger ? [...input, trigger] : input });
  }

  #onItem(event: ApiEvent): ApiEvent {
    const given = event.item ?? {};
    const item = isCall(given) && given.name && objectionTo(given) ? stopped(given) : withoutTagEchoes(given);
    this.#output.push(item);
    return item === given ? event : { ...event, item };
  }

  #onEnd(event: ApiEvent): ApiEvent {
    const { session, model, conversation, withoutBreakpoints } = this.#parts;
    if (this.#triesWithoutBreakpoints) withoutBreakpoints.add(model.id);
    const usage = event.response?.usage;
    if (usage) session.onReply(usageOf(usage));
    // A step with calls is archived with their results, at the next request.
    const endsTurn = !this.#output.some((item) => isCall(item) && item.call_id);
    const goesOnWithStep = isFromModel(conversation.blocks.at(-1)?.items.at(-1) ?? {});
    if (endsTurn && !goesOnWithStep) {
      observe(session, [...conversation.blocks, ...blocksOf(this.#output)]);
    }
    const windowTokens = model.windowTokens ?? FALLBACK_WINDOW_TOKENS;
    if (!usage || !isOwnCopyFull(conversation, session.view, windowTokens)) return event;
    return { ...event, response: { ...event.response, usage: { ...usage, total_tokens: windowTokens } } };
  }
}
