// Groups Codex's flat list of items into the pieces that stay in a prompt, or leave it, together.
import { copiedPlaceholder } from "@magic-context/core";
import { CODEX_TOOLS } from "../host-tools.ts";
import { isCompaction, isSetting, isUsersOwn } from "./context.ts";
import { callOf, innerCallsOf } from "./exchanges.ts";
import { type Item, isCall, isFromModel, isOutput, textOf, textPart, timeOf } from "./items.ts";
import { beforeStopping, ownKindOf } from "./own-items.ts";
import { outlineOf } from "./script.ts";

export interface Block {
  /** A `step` is one reply of the model with the outputs of its calls. `other` is what someone else put in. */
  kind: "prompt" | "step" | "setting" | "other";
  items: Item[];
  time: number;
  /** The index of its first item in the list. */
  start: number;
}

/** Why a call must not run. */
export function objectionTo(item: Item): string | undefined {
  const outline = item.name === "exec" ? outlineOf(item.input ?? "") : undefined;
  const calls = outline ? innerCallsOf(outline, "") : [callOf(item)];
  return calls.map(({ name, input }) => copiedPlaceholder(name, input, CODEX_TOOLS)).find(Boolean);
}

/** Builds blocks from items in their order, without compactions and the items that are ours. */
class Grouper {
  readonly blocks: Block[];
  #time: number | undefined;
  /** The last step's calls that have no output yet, each with our reason if we stopped it. */
  #waiting = new Map<string, string | undefined>();

  constructor(blocks: Block[], time: number | undefined) {
    this.blocks = blocks;
    this.#time = time;
  }

  add(item: Item, index: number): void {
    if (isCompaction(item)) return;
    if (ownKindOf(item)) this.#addOwn(item);
    else if (isFromModel(item)) this.#addToStep(item, index);
    else if (isUsersOwn(item)) this.#begin("prompt", item, index);
    else if (this.#waiting.size > 0) this.#addAmongOutputs(item);
    else this.#begin(isSetting(item) ? "setting" : "other", item, index);
  }

  #begin(kind: Block["kind"], item: Item, start: number): void {
    this.#time = timeOf(item) ?? this.#time ?? Date.now();
    this.#waiting.clear();
    this.blocks.push({ kind, items: [item], time: this.#time, start });
  }

  #addOwn(item: Item): void {
    const kind = ownKindOf(item);
    const at = this.blocks.findLastIndex((block) => block.kind === "prompt" || block.kind === "step");
    const command = this.blocks[at];
    if (kind === "notice" || kind === "summary" || command?.kind !== "prompt") return;
    const items = [{ ...command.items[0], content: [textPart(textOf(item.content))] }];
    this.blocks.splice(at, 1, ...(kind === "prompt" ? [{ ...command, items }] : []));
  }

  #addToStep(given: Item, index: number): void {
    const original = beforeStopping(given);
    const item = original ?? given;
    const step = this.blocks.at(-1);
    const goesOn = step?.kind === "step" && (this.#waiting.size > 0 || !isOutput(step.items.at(-1) as Item));
    if (goesOn) step.items.push(item);
    else this.#begin("step", item, index);
    if (isCall(item) && item.call_id) this.#waiting.set(item.call_id, original && objectionTo(original));
  }

  /** Nothing may part a call from its output, so whatever stands between them stays with the step. */
  #addAmongOutputs(item: Item): void {
    const id = isOutput(item) ? (item.call_id ?? "") : "";
    const objection = this.#waiting.get(id);
    this.#waiting.delete(id);
    this.#time = timeOf(item) ?? this.#time;
    this.blocks.at(-1)?.items.push(objection ? { ...item, output: objection } : item);
  }
}

/** The blocks of `items` from index `from` on, appended to `before`. */
export function blocksOf(items: readonly Item[], from = 0, before: Block[] = [], time?: number): Block[] {
  const grouper = new Grouper(before, time);
  for (let index = from; index < items.length; index++) grouper.add(items[index] as Item, index);
  return grouper.blocks;
}

/** A request's `input`, taken apart. */
export interface Layout {
  /** The system prompt: the settings that come before anything is said. */
  opening: Item[];
  /** Stands for all that came before `blocks`. */
  compaction?: Item;
  blocks: Block[];
}

/** A compaction keeps some of the user's messages, and puts a fresh opening before, among or after them. */
export function layoutOf(items: readonly Item[]): Layout {
  const compactedAt = items.findLastIndex(isCompaction);
  let start = compactedAt + 1;
  while (items[start] && isSetting(items[start] as Item)) start++;
  return {
    opening: items.slice(0, start).filter(isSetting),
    compaction: items[compactedAt],
    blocks: blocksOf(items, start),
  };
}

/** The same for a list that only adds to the one that `layout` is of, which had `known` items. */
export function extendLayout(layout: Layout, items: readonly Item[], known: number): Layout {
  // The last step may go on, and a reply of ours may yet hide the prompt that follows it.
  const at = layout.blocks.findLastIndex(({ kind }) => kind === "step");
  const step = layout.blocks[at];
  if (!step || items.slice(known).some(isCompaction)) return layoutOf(items);
  return { ...layout, blocks: blocksOf(items, step.start, layout.blocks.slice(0, at), step.time) };
}
