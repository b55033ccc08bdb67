// Spells a prompt as the history that the host is to hold. Text can only be changed by building a message anew, but a
// built one has no thinking, images or attachments, and the host no longer takes it for the user's own.

import type { Edit, Message } from "@magic-context/core";
import type { BuiltMessage, NextMessage } from "../protocol.ts";
import { saidIn } from "../rows/authors.ts";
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

/** A reply with its results, or a message in the user's role. */
type Group = [Item, ...Item[]];

function carriersIn(rows: readonly Row[]): Carrier[] {
  const carriers: Carrier[] = [];
  for (const row of rows) {
    if (isMessage(row)) carriers.push({ row, riders: [] });
    else carriers.at(-1)?.riders.push(row);
  }
  return carriers;
}

function groupsOf(tail: readonly Item[]): Group[] {
  const groups: Group[] = [];
  for (const item of tail) {
    const last = groups.at(-1);
    if (last && item.message.role === "tool") last.push(item);
    else groups.push([item]);
  }
  return groups;
}

const textFor = ({ message, edit }: Item): string => edit?.text ?? message.text;

/** The plan at most adds a tag and notes to it. */
const isWhole = (item: Item): boolean => !item.edit?.dropAttachments && textFor(item).includes(item.message.text);

function builtResults(results: readonly Item[]): BuiltMessage[] {
  return results.map((item) => {
    const { callId = "", isError = false } = item.message.result ?? {};
    return {
      role: "user",
      text: "",
      toolUses: [],
      toolResults: [{ tool_use_id: callId, text: textFor(item), isError }],
    };
  });
}

/** A crash can leave a call without a result, which no provider accepts. */
function builtReply([reply, ...results]: Group): BuiltMessage {
  const toolUses = (reply.message.calls ?? [])
    .filter(({ id }) => results.some(({ message }) => message.result?.callId === id))
    .map(({ id, name, input }) => ({ tool_use_id: id, tool: name, input }));
  const text = textFor(reply);
  return { role: "assistant", text: text.trim() || toolUses.length > 0 ? text : "…", toolUses };
}

/** Images, documents, or the tools that a tool search has loaded. */
const holdsMoreThanText = (row: Row): boolean =>
  ofType(row, "tool_result").some(({ content }) => blocksOf(content).some(({ type }) => type !== "text"));

const isThought = ({ content }: Row): boolean => content.every(({ type }) => type.endsWith("thinking"));

class NextHistory {
  readonly messages: NextMessage[] = [];
  /** The entries that the host's own rows show, without our tag and notes. */
  readonly unchanged = new Set<Item>();
  #tail: readonly Item[];
  #keepsThinking: boolean;
  /** Those that are still free to be kept. Two prompts may have the same words. */
  #carriers: Carrier[];
  #opening: Row | undefined;

  constructor(tail: readonly Item[], rows: readonly Row[], keepsThinking: boolean) {
    this.#tail = tail;
    this.#keepsThinking = keepsThinking;
    this.#carriers = carriersIn(rows);
    this.#opening = openingIn(rows);
    const groups = groupsOf(tail);
    const prompts = this.#carriersOfPrompts(groups);
    for (const group of groups) {
      const [first] = group;
      if (first.message.role === "assistant") this.#addStep(group);
      else if (!this.unchanged.has(first) && !this.#keep(first, prompts.get(first))) {
        this.messages.push({ role: "user", text: textFor(first), toolUses: [] });
      }
    }
  }

  /** From the end, where the tail and the host's rows agree. */
  #carriersOfPrompts(groups: readonly Group[]): Map<Item, Carrier> {
    const found = new Map<Item, Carrier>();
    let free = this.#carriers.filter(({ row }) => row.type === "user" && ofType(row, "tool_result").length === 0);
    for (const [item] of groups.toReversed()) {
      if (item.message.role !== "user") continue;
      const index = free.findLastIndex(({ row }) => saidIn(row)?.text === item.message.text);
      if (index < 0) continue;
      found.set(item, free[index] as Carrier);
      free = free.slice(0, index);
    }
    return found;
  }

  /** Keeps the host's own row for an entry, unless that would bring back something that the plan leaves out. */
  #keep(item: Item, carrier: Carrier | undefined): boolean {
    if (!carrier || !isWhole(item) || carrier.riders.some((rider) => rider === this.#opening)) return false;
    const later = this.#tail.slice(this.#tail.indexOf(item) + 1);
    const riding = carrier.riders
      .flatMap((rider) => (rider.type === "attachment" && saidIn(rider)) || [])
      .map(({ text }) => later.find(({ message }) => message.role === "user" && message.text === text));
    if (riding.some((rider) => rider && !isWhole(rider))) return false;
    for (const kept of [item, ...riding]) if (kept) this.unchanged.add(kept);
    this.messages.push({ handle: carrier.row.uuid });
    return true;
  }

  #addStep(group: Group): void {
    const [reply, ...results] = group;
    const resultRows = results.map(({ message }) =>
      this.#carriers.find(({ row }) => row.content.some((block) => block.tool_use_id === message.result?.callId)),
    );
    const keepsThinking = this.#keepsThinking && reply.message.reasoning !== undefined && !reply.edit?.dropReasoning;
    const ownRows = keepsThinking && results.length === reply.message.calls?.length ? this.#rowsOf(reply) : [];
    if (ownRows.some(isThought)) this.messages.push(...ownRows.map(({ uuid }) => ({ handle: uuid })));
    else this.messages.push(builtReply(group));

    for (const [index, result] of results.entries()) {
      const carrier = resultRows[index];
      const isKept = carrier && holdsMoreThanText(carrier.row) && this.#keep(result, carrier);
      if (!isKept) this.messages.push(...builtResults([result]));
    }
  }

  #rowsOf({ message }: Item): Row[] {
    const rows = this.#carriers.map(({ row }) => row);
    const index = rows.findIndex((row) => ofType(row, "tool_use").some(({ id }) => id === message.calls?.[0]?.id));
    const { replyId, isCopy } = rows[index] ?? {};
    if (!isCopy) return replyId ? rows.filter((row) => row.replyId === replyId) : [];
    // The copies of one reply stand together.
    const start = rows.findLastIndex(({ type }, other) => other < index && type !== "assistant") + 1;
    const end = rows.findIndex(({ type }, other) => other > index && type !== "assistant");
    return rows.slice(start, end);
  }
}

/** `rows` are those that the host holds now. `keepsThinking` is false where any change ahead of it voids it. */
export function nextHistory(
  tail: readonly Item[],
  rows: readonly Row[],
  keepsThinking: boolean,
): Pick<NextHistory, "messages" | "unchanged"> {
  return new NextHistory(tail, rows, keepsThinking);
}
