/** The reasons for which some provider answers 400. Each wire format says which of them it enforces. */
import {
  blocksOf,
  hashOf,
  imagesOf,
  type Message,
  type ModelRequest,
  ofType,
  type Prefix,
  prefixesOf,
  textOf,
} from "./request.ts";

export type Fault =
  | "empty-message"
  | "empty-text"
  | "lone-surrogate"
  | "first-not-user"
  | "last-not-user"
  | "system-not-first"
  | "too-many-breakpoints"
  | "too-many-images"
  | "call-without-result"
  | "result-without-call"
  | "text-before-result"
  | "duplicate-call-id"
  | "thinking-altered"
  | "thinking-prefix-changed"
  | "thinking-gap"
  | "latest-thinking-removed"
  | "reasoning-not-returned"
  | "reasoning-item-missing"
  | "reasoning-item-alone"
  | "signature-missing";

/** Rules that only some models of a format have. */
export interface Rules {
  /** Claude from 5.5: thinking is valid only behind the prefix that it was written for. */
  boundThinking?: boolean;
  /** DeepSeek, Kimi: every step that calls a tool brings its reasoning back. */
  reasoningMustReturn?: boolean;
  /** Many local chat templates: one system message, at the start. */
  oneSystemMessage?: boolean;
}

/** The thinking that the model issued with a call, by the call's id. */
export type Thoughts = ReadonlyMap<string, string>;

const MAX_BREAKPOINTS = 4;
const MAX_IMAGES = 100;

/** The signature of thinking written in answer to a request. It is also valid base64, as Gemini's must be. */
export const sign = (thinking: string, request: readonly Prefix[]): string =>
  hashOf(thinking) + (request.at(-1)?.binding ?? "");

export function faultsOf(
  request: ModelRequest,
  rules: Rules = {},
  thoughts: Thoughts = new Map(),
  prefixes: readonly Prefix[] = prefixesOf(request),
): Fault[] {
  const turns = turnsOf(request.messages);
  const found = {
    ...shapeFaults(request, turns, prefixes, rules),
    ...pairingFaults(turns),
    ...thinkingFaults(turns, thoughts, rules),
    ...(rules.boundThinking && !request.dropsStaleThinking ? bindingFaults(turns, thoughts, prefixes) : {}),
  };
  return (Object.keys(found) as Fault[]).filter((fault) => found[fault]);
}

type Findings = Partial<Record<Fault, boolean>>;

/** Providers merge neighbouring messages of one role. */
function turnsOf(messages: readonly Message[]): Message[] {
  const turns: Message[] = [];
  for (const { role, blocks } of messages) {
    if (role === "system") continue;
    const last = turns.at(-1);
    if (last?.role === role) last.blocks.push(...blocks);
    else turns.push({ role, blocks: [...blocks] });
  }
  return turns;
}

function shapeFaults(request: ModelRequest, turns: Message[], prefixes: readonly Prefix[], rules: Rules): Findings {
  const blocks = blocksOf(request);
  const isBlank = (text: string, turn: Message): boolean => !(turn.blocks.length > 1 ? text : text.trim());
  return {
    "empty-message": request.messages.some(({ role, blocks }) => role !== "system" && blocks.length === 0),
    "empty-text": turns.some((turn) => ofType(turn.blocks, "text").some(({ text }) => isBlank(text, turn))),
    "lone-surrogate": [...request.system, ...blocks].some((block) => !textOf(block).isWellFormed()),
    "first-not-user": turns[0]?.role !== "user",
    "last-not-user": turns.at(-1)?.role !== "user",
    "system-not-first": rules.oneSystemMessage && request.messages.some(({ role }) => role === "system"),
    "too-many-breakpoints": prefixes.filter((prefix) => prefix.breakpoint).length > MAX_BREAKPOINTS,
    "too-many-images": blocks.flatMap(imagesOf).length > MAX_IMAGES,
  };
}

function pairingFaults(turns: Message[]): Findings {
  const calls = turns.map(({ blocks }) => ofType(blocks, "call").map(({ id }) => id));
  const results = turns.map(({ blocks }) => ofType(blocks, "result").map(({ id }) => id));
  return {
    "call-without-result": calls.some((ids, index) => ids.some((id) => !results[index + 1]?.includes(id))),
    "result-without-call": results.some((ids, index) => ids.some((id) => !calls[index - 1]?.includes(id))),
    "text-before-result": turns.some(({ blocks }) =>
      blocks.slice(0, ofType(blocks, "result").length).some(({ type }) => type !== "result"),
    ),
    "duplicate-call-id": new Set(calls.flat()).size < calls.flat().length,
  };
}

const hasThinking = (step: Message): boolean => step.blocks.some(({ type }) => type === "thinking");

const lostItsThinking = (step: Message, thoughts: Thoughts): boolean =>
  !hasThinking(step) && ofType(step.blocks, "call").some(({ id }) => thoughts.has(id));

function thinkingFaults(turns: Message[], thoughts: Thoughts, rules: Rules): Findings {
  const steps = turns.filter(({ role }) => role === "assistant");
  const stripped = steps.filter((step) => lostItsThinking(step, thoughts));
  const roundStart = turns.findLastIndex(({ role, blocks }) => role === "user" && ofType(blocks, "text").length > 0);
  const firstCallsOfRound = turns.slice(roundStart + 1).flatMap(({ blocks }) => ofType(blocks, "call").slice(0, 1));
  return {
    "thinking-altered": steps.some(({ blocks }) =>
      ofType(blocks, "thinking").some(({ text, signature }) => !signature?.startsWith(hashOf(text))),
    ),
    "latest-thinking-removed": stripped.some((step) => step === steps.at(-1)),
    "reasoning-not-returned": rules.reasoningMustReturn && stripped.length > 0,
    "reasoning-item-missing": stripped.some(({ blocks }) => ofType(blocks, "call").some(({ itemId }) => itemId)),
    "reasoning-item-alone": steps.some(({ blocks }) => blocks.at(-1)?.type === "thinking"),
    "signature-missing": firstCallsOfRound.some(({ signature }) => !signature),
  };
}

/** Bound thinking may be removed from the start or the end of a conversation, but not from its middle. */
function bindingFaults(turns: Message[], thoughts: Thoughts, prefixes: readonly Prefix[]): Findings {
  const between = turns.slice(turns.findIndex(hasThinking) + 1, Math.max(0, turns.findLastIndex(hasThinking)));
  return {
    "thinking-prefix-changed": prefixes.some(({ signature, binding }) => signature && !signature.endsWith(binding)),
    "thinking-gap": between.some((step) => lostItsThinking(step, thoughts)),
  };
}
