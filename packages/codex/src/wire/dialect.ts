import type { Dialect, Edit, Message } from "@magic-context/core";
import type { Block } from "./blocks.ts";
import { isGoal, isTask, tagOf } from "./context.ts";
import { type Exchange, exchangesOf, partsOfOutput } from "./exchanges.ts";
import {
  attachmentsIn,
  type Item,
  identityOf,
  isCall,
  isMedia,
  isMessage,
  isOutput,
  type Part,
  partsOf,
  textOf,
  textPart,
  timeOf,
  uniqueIdOf,
} from "./items.ts";

/** Codex puts these around each image of the user's. */
const IMAGE_FRAME = /^<\/?(?:image|audio)\b[^>]*>$/;
const USERS_COMMAND = /^<user_shell_command>\n<command>\n([\s\S]*?)\n<\/command>\n<result>\n([\s\S]*)\n<\/result>/;

const isSaid = (item: Item): boolean => isMessage(item) && item.role === "assistant";
const isFrame = ({ text = "" }: Part): boolean => IMAGE_FRAME.test(text);

/** A task from another agent, or a goal, holds until the next. So does a message that only the provider can read. */
export function isStanding({ kind, items: [item] }: Block): boolean {
  if (kind !== "other" || !item) return false;
  return isGoal(item) || isTask(item) || partsOf(item.content).some(({ type }) => type === "encrypted_content");
}

function readPrompt({ items: [item = {}], time }: Block): Message {
  const parts = partsOf(item.content).filter((part) => !isFrame(part));
  return { key: `user ${identityOf(item)}`, role: "user", time, text: textOf(parts), ...attachmentsIn(parts) };
}

function readOther(block: Block): Message[] {
  const [item = {}] = block.items;
  const parts = partsOf(item.content ?? item.output);
  const text = textOf(parts);
  if (parts.length === 0) return [];
  const [, command, output] = USERS_COMMAND.exec(text) ?? [];
  const isReport = item.type === "agent_message" || tagOf(text) === "subagent_notification";
  return [
    {
      key: `other ${item.id ?? identityOf({ content: parts })}`,
      role: "user",
      foreign: true,
      time: block.time,
      text: command ? `$ ${command}\n${output}` : text,
      ...attachmentsIn(parts),
      ...(isStanding(block) ? { standing: {} } : isReport && { report: true }),
    },
  ];
}

const exchangesByStep = new WeakMap<Block, Exchange[]>();

function exchangesIn(step: Block): Exchange[] {
  const outputOf = ({ call_id }: Item): Item | undefined =>
    step.items.find((item) => isOutput(item) && item.call_id === call_id);
  const exchanges =
    exchangesByStep.get(step) ?? step.items.filter(isCall).flatMap((call) => exchangesOf(call, outputOf(call)));
  exchangesByStep.set(step, exchanges);
  return exchanges;
}

function readStep(step: Block): Message[] {
  const { items, time } = step;
  const exchanges = exchangesIn(step);
  const thoughts = items.filter(({ type }) => type === "reasoning");
  const reply: Message = {
    key: `assistant ${identityOf(items.find(({ type }) => type !== "reasoning") ?? (items[0] as Item))}`,
    role: "assistant",
    time,
    text: textOf(items.filter(isSaid).flatMap(({ content }) => partsOf(content))),
    ...(thoughts.length > 0 && { reasoning: textOf(thoughts.flatMap(({ summary }) => summary ?? [])) }),
    ...(exchanges.length > 0 && { calls: exchanges.map(({ call }) => call) }),
  };
  const results = exchanges.flatMap(({ call, result }): Message[] => {
    if (!result) return [];
    const { text, isError, lacksStatus, output, parts } = result;
    const about = { callId: call.id, tool: call.name, isError, ...(lacksStatus && { lacksStatus }) };
    return [
      {
        // Some providers number their calls, and two threads with the same keys would pass for forks.
        key: `tool ${call.id} ${uniqueIdOf(output) ?? ""}`,
        role: "tool",
        time: timeOf(output) ?? time,
        text,
        result: about,
        ...attachmentsIn(parts),
      },
    ];
  });
  return [reply, ...results];
}

const entriesByBlock = new WeakMap<Block, Message[]>();
const READERS: Record<Block["kind"], (block: Block) => Message[]> = {
  prompt: (block) => [readPrompt(block)],
  step: readStep,
  other: readOther,
  setting: () => [],
};

function read(block: Block): Message[] {
  const entries = entriesByBlock.get(block) ?? READERS[block.kind](block);
  entriesByBlock.set(block, entries);
  return entries;
}

/**
 * The `own` among `parts`, which were read as `text`, after an edit. An edit that only adds a tag or a note leaves them
 * in the form that Codex gave them.
 */
function editedParts(parts: readonly Part[], own: readonly Part[], text: string, edit: Edit): Part[] {
  const isDropped = (part: Part): boolean => own.includes(part) && (isMedia(part) || isFrame(part));
  const kept = edit.dropAttachments ? parts.filter((part) => !isDropped(part)) : [...parts];
  if (edit.text === undefined) return kept;
  const texts = own.filter((part) => part.text !== undefined && !isFrame(part));
  const [first, last] = [texts[0], texts.at(-1)];
  const tag = /^§\d+§ /.exec(edit.text)?.[0] ?? "";
  // A call of a script's that printed nothing has no place in the output, and nothing to expand.
  if (own.length === 0 && edit.text === tag) return kept;
  if (!first) return kept.toSpliced(own[0] ? parts.indexOf(own[0]) : kept.length, 0, textPart(edit.text));
  const isWhole = tag !== "" && edit.text.startsWith(text, tag.length);
  const notes = edit.text.slice(tag.length + text.length);
  return kept.flatMap((part) => {
    if (!texts.includes(part)) return part;
    if (!isWhole) return part === first ? { ...part, text: edit.text } : [];
    return { ...part, text: (part === first ? tag : "") + part.text + (part === last ? notes : "") };
  });
}

/** Some servers take only a string for a result, so one that came as a string stays one. */
const inFormOf = (original: Item["content"], parts: Part[]): string | Part[] =>
  typeof original === "string" ? textOf(parts) : parts;

function rewriteStep(step: Block, [replyEdit = {}, ...edits]: readonly Edit[]): Item[] {
  const outputs = new Map<Item, Part[]>();
  const results = exchangesIn(step).flatMap(({ result }) => result ?? []);
  for (const [index, { output, parts, text }] of results.entries()) {
    if (output.output === undefined) continue;
    const all = outputs.get(output) ?? partsOfOutput(output);
    outputs.set(output, editedParts(all, parts, text, edits[index] ?? {}));
  }
  const lastSaid = step.items.findLast(isSaid);
  const content = replyEdit.text === undefined ? undefined : [textPart(replyEdit.text, "output_text")];
  const items = step.items.flatMap((item) => {
    const parts = outputs.get(item);
    if (parts) return { ...item, output: inFormOf(item.output, parts) };
    if (item.type === "reasoning" && replyEdit.dropReasoning) return [];
    if (!content || !isSaid(item)) return item;
    return item === lastSaid ? { ...item, content } : [];
  });
  return content && !lastSaid ? [{ type: "message", role: "assistant", content }, ...items] : items;
}

function rewrite(block: Block, edits: readonly Edit[]): Block {
  if (block.kind === "step") return { ...block, items: rewriteStep(block, edits) };
  const [item = {}] = block.items;
  const field = item.output === undefined ? "content" : "output";
  const parts = partsOf(item[field]);
  const edited = editedParts(parts, parts, read(block)[0]?.text ?? "", edits[0] ?? {});
  return { ...block, items: [{ ...item, [field]: inFormOf(item[field], edited) }] };
}

export const dialect: Dialect<Block> = { read, rewrite };
