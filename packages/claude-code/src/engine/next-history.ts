// Spells a prompt as the history that the host is to hold. Text can only be changed by building a message anew, but a
// built one has no thinking, images or attachments, and the host no longer takes it for the user's own.

import type { Edit, Message } from "@magic-context/core";
import type { BuiltMessage, NextMessage } from "../protocol.ts";
import { hasHiddenMedia, saidIn } from "../rows/authors.ts";
import { blocksOf, isMessage, ofType, type Row } from "../rows/row.ts";
import { openingIn } from "./held-rows.ts";

/** An entry of the tail, with what the plan changes in it. */
export interface Item {
  message: Message;
  edit?: Edit;
}

/** A message of the host's, with the attachments that stay if it does. */
interface Carrier {
  row: Row;
  riders: Row[];
}

export interface NextHistory {
  messages: NextMessage[];
  /** The entries that the host's own rows go on showing, and so without our tag and notes. */
  unchanged: Set<Item>;
}

const textFor = ({ message, edit }: Item): string => edit?.text ?? message.text;

/** The plan at most adds a tag and notes to it. */
const isWhole = (item: Item): boolean => !item.edit?.dropAttachments && textFor(item).includes(item.message.text);

function carriersIn(rows: readonly Row[]): Carrier[] {
  const carriers: Carrier[] = [];
  for (const row of rows) {
    if (isMessage(row)) carriers.push({ row, riders: [] });
    else carriers.at(-1)?.riders.push(row);
  }
  return carriers;
}

/** Whether the row is the entry's, and has something that a built one would lack. */
function isWorthKeeping({ row, riders }: Carrier, { result, text }: Message): boolean {
  const [block] = ofType(row, "tool_result");
  if (!result) return row.type === "user" && !block && saidIn(row)?.text === text;
  if (block?.tool_use_id !== result.callId) return false;
  // Images, documents, or the tools that a tool search has loaded.
  return blocksOf(block.content).some(({ type }) => type !== "text") || riders.some(hasHiddenMedia);
}

/** Two prompts may have the same words, so they are matched from the end, where the tail and the rows agree. */
function carriersOf(tail: readonly Item[], rows: readonly Row[]): Map<Item, Carrier> {
  const carriers = carriersIn(rows);
  const found = new Map<Item, Carrier>();
  let end = carriers.length;
  for (const item of tail.toReversed()) {
    const { message } = item;
    if (message.role === "assistant") continue;
    const isFree = (index: number): boolean => message.role === "tool" || index < end;
    const index = carriers.findLastIndex((carrier, index) => isFree(index) && isWorthKeeping(carrier, message));
    if (index < 0) continue;
    found.set(item, carriers[index] as Carrier);
    if (message.role === "user") end = index;
  }
  return found;
}

/** The entries among `later` that the carrier's attachments show. Undefined if one of them is no longer to be shown. */
function ridingOn({ riders }: Carrier, later: readonly Item[]): Item[] | undefined {
  const texts = riders.flatMap((rider) => (rider.type === "attachment" && saidIn(rider)?.text) || []);
  const riding = texts.flatMap(
    (text) => later.find(({ message }) => message.role === "user" && message.text === text) ?? [],
  );
  return riding.every(isWhole) ? riding : undefined;
}

/** `answered` are the calls that have a result. A crash can leave one without, which no provider accepts. */
function built(item: Item, answered: ReadonlySet<string>): BuiltMessage {
  const { role, result, calls = [] } = item.message;
  const text = textFor(item);
  if (result) {
    const toolResults = [{ tool_use_id: result.callId, text, isError: result.isError }];
    return { role: "user", text: "", toolUses: [], toolResults };
  }
  const toolUses = calls
    .filter(({ id }) => answered.has(id))
    .map(({ id, name, input }) => ({ tool_use_id: id, tool: name, input }));
  const isEmpty = !text.trim() && toolUses.length === 0;
  return { role: role === "assistant" ? role : "user", text: isEmpty ? "…" : text, toolUses };
}

/** `rows` are those that the host holds now. */
export function nextHistory(tail: readonly Item[], rows: readonly Row[]): NextHistory {
  const carriers = carriersOf(tail, rows);
  const opening = openingIn(rows);
  const answered = new Set(tail.flatMap(({ message }) => message.result?.callId ?? []));
  const next: NextHistory = { messages: [], unchanged: new Set() };
  for (const [index, item] of tail.entries()) {
    if (next.unchanged.has(item)) continue;
    const carrier = carriers.get(item);
    // Our first records would otherwise stand beside those that replace them.
    const mayStay = carrier && isWhole(item) && !carrier.riders.some((rider) => rider === opening);
    const riding = mayStay ? ridingOn(carrier, tail.slice(index + 1)) : undefined;
    next.messages.push(carrier && riding ? { handle: carrier.row.uuid } : built(item, answered));
    for (const kept of riding ? [item, ...riding] : []) next.unchanged.add(kept);
  }
  return next;
}
