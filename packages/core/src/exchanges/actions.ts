import { type Entry, isPrompt } from "../conversation/entry.ts";
import type { Action, HostTools, Reading, Task } from "../conversation/host-tools.ts";
import type { ToolCall } from "../conversation/message.ts";
import { OWN_TOOLS } from "../conversation/own-tools.ts";

export interface Exchange {
  call: ToolCall;
  actions: Action[];
  step: Entry;
  /** Undefined for a call that never got one. */
  result?: Entry;
}

const SKILL_FILE = /(^|[\\/])SKILL\.md$/;

function parse({ name, input }: ToolCall, { actions }: HostTools): Action[] {
  if (name === OWN_TOOLS.search || name === OWN_TOOLS.expand) return [{ kind: "recall" }];
  const key = name.toLowerCase();
  const listed = Object.hasOwn(actions, key) ? actions[key]?.(Object(input)) : undefined;
  return (listed ?? []).map((action) =>
    action.kind === "read" && SKILL_FILE.test(action.path) ? { kind: "user" } : action,
  );
}

/** A call belongs to one host, so it is only ever read by one table. */
const parsed = new WeakMap<ToolCall, Action[]>();

export function actionsOf(call: ToolCall, tools: HostTools): Action[] {
  const actions = parsed.get(call) ?? parse(call, tools);
  parsed.set(call, actions);
  return actions;
}

/** What a read gave. Undefined for any other call. */
export const readingOf = ({ actions: [action], result }: Exchange): Reading | undefined =>
  action?.kind === "read" && result ? action.readingOf(result.message.text) : undefined;

export function exchangesIn(entries: readonly Entry[]): Exchange[] {
  const exchanges: Exchange[] = [];
  const open = new Map<string, Exchange>();
  for (const entry of entries) {
    for (const call of entry.message.calls ?? []) {
      const exchange = { call, actions: actionsOf(call, entry.hostTools), step: entry };
      exchanges.push(exchange);
      open.set(call.id, exchange);
    }
    const answered = entry.message.result && open.get(entry.message.result.callId);
    if (answered) answered.result = entry;
  }
  return exchanges;
}

/** Each result's exchange, by the result's tag. */
export const exchangesByResult = (entries: readonly Entry[]): Map<number | undefined, Exchange> =>
  new Map(exchangesIn(entries).map((exchange) => [exchange.result?.tag, exchange]));

export const does = (exchange: Pick<Exchange, "actions"> | undefined, ...kinds: Action["kind"][]): boolean =>
  exchange?.actions.some((action) => kinds.includes(action.kind)) ?? false;

export const changesFiles = ({ message, hostTools }: Entry): boolean =>
  message.calls?.some((call) => does({ actions: actionsOf(call, hostTools) }, "edit", "write", "delete")) ?? false;

export const failed = ({ result }: Exchange): boolean => result?.message.result?.isError ?? true;

export const isSettled = ({ status }: Task): boolean => /completed|cancelled/.test(status);

export const GIT_COMMIT = /\bgit\s+(-\S+\s+(\S+\s+)?){0,4}commit\b/;

export const commits = (exchange: Exchange): boolean =>
  !failed(exchange) && exchange.actions.some((action) => action.kind === "shell" && GIT_COMMIT.test(action.command));

/** Prompts, loaded skills and answers to questions, in path order. */
export function userWordsIn(entries: readonly Entry[]): Entry[] {
  const exchanges = exchangesByResult(entries);
  return entries.filter(
    (entry) => isPrompt(entry) || (does(exchanges.get(entry.tag), "user") && !entry.message.result?.isError),
  );
}
