// One thread of Codex's, as its requests have shown it.
import type { Compaction } from "@magic-context/core";
import { type Body, type ReadBody, readBody } from "./gateway/body.ts";
import type { Caller } from "./gateway/caller.ts";
import { type Block, blocksOf, extendLayout, type Layout, layoutOf } from "./wire/blocks.ts";
import { isSkill, summaryIn } from "./wire/context.ts";
import { type Item, identityOf, recordedAt } from "./wire/items.ts";
import { isBlanked, withAllOutputs } from "./wire/repairs.ts";

/** A request, with the whole thread that it belongs to. */
export interface Conversation {
  body: Body;
  layout: Layout;
  /** From the thread's beginning, whatever Codex has compacted. */
  blocks: Block[];
  /** Set where a model wrote a summary that we can read. The prompt then goes on from it. */
  adopted?: Compaction<Block>;
  /** What a request for a compaction ends with. */
  trigger?: Item;
  /** An earlier request was of the same turn. */
  isMidTurn: boolean;
}

/** The blocks that a compaction took out. Undefined if they cannot be had. */
export type Recover = (compaction: Item) => Block[] | undefined;

/** Codex says its settings afresh after a compaction, all but the skills. */
const withoutSettings = (blocks: readonly Block[]): Block[] =>
  blocks.filter(({ kind, items }) => kind !== "setting" || items.some(isSkill));

function withoutMetadata(item: Item): Item {
  const { internal_chat_message_metadata_passthrough: _, ...rest } = item;
  recordedAt.set(rest, recordedAt.get(item) ?? Date.now());
  return rest;
}

/** Transcripts keep metadata that Codex sends only to OpenAI's own provider. */
export function blocksOfTranscript(items: readonly Item[], isForOpenAi: boolean): Block[] {
  const blocks = withoutSettings(blocksOf(withAllOutputs(items)));
  return isForOpenAi ? blocks : blocks.map((block) => ({ ...block, items: block.items.map(withoutMetadata) }));
}

export class Thread {
  /** For the user, until a reply can show them. */
  readonly notices: string[] = [];
  #last: { read: ReadBody; layout: Layout } | undefined;
  #turnId: string | undefined;
  #earlier: { compactionId: string; blocks: Block[] | undefined } | undefined;
  /** The thread as it was when Codex last asked to compact it. */
  #compacting: { compactions: number; blocks: Block[] } | undefined;

  /** What this thread knows to have come before a compaction, which its forks share. */
  before(compaction: Item): Block[] | undefined {
    return this.#earlier?.compactionId === identityOf(compaction) ? this.#earlier.blocks : undefined;
  }

  /** Undefined for a request without a list of items, and "cut off" if the thread's beginning cannot be had. */
  read(chunks: readonly Buffer[], caller: Caller, recover: Recover): Conversation | "cut off" | undefined {
    const last = this.#last;
    const read = readBody(chunks, last?.read);
    const { body, knownItems } = read;
    if (!Array.isArray(body.input) || !body.stream || body.previous_response_id) return undefined;
    const trigger = caller.isCompaction ? body.input.at(-1) : undefined;
    const items = trigger ? body.input.slice(0, -1) : body.input;
    const isExtension = last && knownItems > 0 && knownItems <= items.length;
    const layout = isExtension ? extendLayout(last.layout, items, knownItems) : layoutOf(items);
    this.#last = trigger ? undefined : { read, layout };

    const isMidTurn = caller.turnId !== undefined && caller.turnId === this.#turnId;
    if (!trigger) this.#turnId = caller.turnId;

    const { compaction } = layout;
    const earlier = compaction ? this.#recall(compaction, caller, recover) : [];
    if (!earlier) return "cut off";
    const blocks = earlier.concat(layout.blocks);
    if (trigger) this.#compacting = { compactions: caller.compactions, blocks };
    const summary = compaction ? summaryIn(compaction) : "";
    const isAdopted = summary !== "" && !summary.startsWith("<ctx-record");
    return {
      body,
      layout,
      blocks,
      trigger,
      isMidTurn,
      adopted: isAdopted ? { summary, fullHistory: async () => blocks } : undefined,
    };
  }

  #recall(compaction: Item, { compactions }: Caller, recover: Recover): Block[] | undefined {
    const compactionId = identityOf(compaction);
    if (this.#earlier?.compactionId !== compactionId) {
      const seen = this.#compacting?.compactions === compactions - 1 ? this.#compacting.blocks : undefined;
      const isWhole = seen?.every(({ items }) => !items.some(isBlanked));
      const recovered = isWhole ? undefined : recover(compaction);
      this.#earlier = { compactionId, blocks: recovered ?? (seen && withoutSettings(seen)) };
      this.#compacting = undefined;
    }
    return this.#earlier.blocks;
  }
}
