// Puts the core's records and tail back into the form of a request.
import type { Prompt } from "@magic-context/core";
import type { Block } from "./blocks.ts";
import { isGoal, isTask, subjectOf } from "./context.ts";
import { isStanding } from "./dialect.ts";
import { type Item, isCall, isMessage, isOutput, type Part, partsOf, textPart } from "./items.ts";

/** Hooks and agents may add to these at every turn, and nothing says when one has lapsed. */
const MOST_WITHOUT_SUBJECT = 12;
const BREAKPOINT = { prompt_cache_breakpoint: { mode: "explicit" } } as const;

/** The record calls what the user asked a subagent's task, but here that is only inherited. */
const INHERITED: Item = {
  type: "message",
  role: "developer",
  content: [
    textPart(
      "Each <ctx-task> above is what the user asked of the agent that started you. Your own task is the newest NEW_TASK message.",
    ),
  ],
};

export const holdsOn = (block: Block): boolean => block.kind === "setting" || isStanding(block);

/** Those of the items that no later one has replaced, in their order. */
export function inForce(items: readonly Item[]): Item[] {
  const subjects = new Set<string>();
  let withoutSubject = 0;
  const isNew = (subject: string): boolean => subjects.size < subjects.add(subject).size;
  const holds = (part: Part): boolean => {
    const subject = subjectOf(part);
    return subject ? isNew(subject) : isNew(part.text ?? "") && ++withoutSubject <= MOST_WITHOUT_SUBJECT;
  };
  const kept = items.toReversed().flatMap((item): Item[] => {
    if (item.type === "configuration_update") return isNew(item.type) ? [item] : [];
    if (item.type === "agent_message") {
      const isLastTask = isTask(item) && isNew("task");
      return isLastTask || ++withoutSubject <= MOST_WITHOUT_SUBJECT ? [item] : [];
    }
    if (!isMessage(item)) return [item];
    const content = partsOf(item.content).filter(holds);
    return content.length > 0 ? [{ ...item, content }] : [];
  });
  return kept.reverse();
}

/** Some servers take one system message only, so the guidance joins Codex's first. */
function withGuidance(opening: readonly Item[], guidance: string): Item[] {
  const first = opening.find((item) => isMessage(item) && item.role !== "user");
  if (!first) return [...opening, { type: "message", role: "developer", content: [textPart(guidance)] }];
  return opening.map((item) =>
    item === first ? { ...item, content: [...partsOf(item.content), textPart(guidance)] } : item,
  );
}

function withBreakpointAtEnd(items: readonly Item[]): Item[] {
  const last = items.findLast(isMessage);
  const parts = partsOf(last?.content);
  const content = parts.map((part) => (part === parts.at(-1) ? { ...part, ...BREAKPOINT } : part));
  return items.map((item) => (item === last ? { ...item, content } : item));
}

/** A script may add to its output long after its call has left, and a provider refuses an output without a call. */
function withoutOrphans(items: readonly Item[]): Item[] {
  const called = new Set(items.filter(isCall).map(({ call_id }) => call_id));
  return items.map((item) => {
    if (!isOutput(item) || !item.call_id || called.has(item.call_id)) return item;
    const content = [textPart("More output of an earlier tool call:"), ...partsOf(item.output)];
    return { type: "message", role: "user", content };
  });
}

export interface Pieces {
  opening: readonly Item[];
  guidance: string;
  /** All of the thread, of which `prompt` has the tail. */
  blocks: readonly Block[];
  prompt: Prompt<Block>;
  takesBreakpoints: boolean;
}

/** The opening, our records, the settings that have left the tail and still hold, and the tail. */
export function inputOf({ opening, guidance, blocks, prompt, takesBreakpoints }: Pieces): Item[] {
  const { records, tail, isPlain } = prompt;
  const isMarked = takesBreakpoints && !isPlain;
  const guided = withGuidance(opening, guidance);
  const system = isMarked ? withBreakpointAtEnd(guided) : guided;
  // The record before the last keeps its breakpoint, so that the request that adds one finds the others in the cache.
  const marked = isMarked ? records.filter(({ stable }) => stable).slice(-2) : [];
  const content = records.map((record) => ({ ...textPart(record.text), ...(marked.includes(record) && BREAKPOINT) }));
  // A goal that is still pursued is said again after the user's next prompt.
  const lastPrompt = blocks.findLastIndex(({ kind }) => kind === "prompt");
  const hasLapsed = ({ items }: Block, index: number): boolean => index < lastPrompt && items.some(isGoal);
  const left = blocks
    .slice(0, blocks.length - tail.length)
    .filter((block, index) => holdsOn(block) && !hasLapsed(block, index));
  const inherits =
    records.some(({ text }) => text.includes("<ctx-task ")) && blocks.some(({ items }) => items.some(isTask));
  const settings = [...(inherits ? [INHERITED] : []), ...inForce(left.flatMap(({ items }) => items))];
  const live = withoutOrphans(tail.flatMap(({ items }) => items));
  if (content.length === 0) return [...system, ...settings, ...live];
  const [first, ...rest] = live;
  if (isPlain && first?.role === "user") {
    return [...system, ...settings, { ...first, content: [...content, ...partsOf(first.content)] }, ...rest];
  }
  return [...system, { type: "message", role: "user", content }, ...settings, ...live];
}
