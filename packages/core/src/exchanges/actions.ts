import { parse as parseJson } from "jsonc-parser";
import { type Entry, isPrompt } from "../conversation/entry.ts";
import type { ToolCall } from "../conversation/message.ts";

export interface Replacement {
  oldText: string;
  newText: string;
  everywhere?: boolean;
}

interface Task {
  text: string;
  status: string;
}

/** What a tool call does, whichever host's spelling it has. */
export type Action =
  | { kind: "read"; path: string; offset?: number; limit?: number }
  | { kind: "edit"; path: string; replacements: Replacement[] }
  | { kind: "write"; path: string; text: string }
  | { kind: "delete"; path: string }
  | { kind: "move"; path: string; to: string }
  | { kind: "shell"; command: string }
  | { kind: "tasks"; tasks: Task[] }
  /** A loaded skill or an answered question: its result is the user's words. */
  | { kind: "user" }
  | { kind: "subagent" }
  /** One of our own tools, which brings back something from the archive. */
  | { kind: "recall" };

export interface Exchange {
  call: ToolCall;
  actions: Action[];
  step: Entry;
  /** Undefined for a call that never got one. */
  result?: Entry;
}

type Fields = Record<string, unknown>;

function textField(fields: Fields, ...names: string[]): string | undefined {
  return names.map((name) => fields[name]).find((value): value is string => typeof value === "string");
}

const listField = (value: unknown): Fields[] | undefined => (Array.isArray(value) ? value.map(Object) : undefined);

/** Hosts apply an edit whatever the file's line ends, so ours must match in the same way. */
export const withPlainLineEnds = (text = ""): string => text.replaceAll("\r\n", "\n");

const replacementOf = (fields: Fields): Replacement => ({
  oldText: withPlainLineEnds(textField(fields, "oldString", "oldText", "old_string", "old_str")),
  newText: withPlainLineEnds(textField(fields, "newString", "newText", "new_string", "new_str")),
  everywhere: fields.replaceAll === true,
});

/** The `*** Update File:` patches that OpenAI's models write. */
function patchActions(patch: string): Action[] {
  const side = (hunk: string, sign: string): string =>
    hunk
      .split("\n")
      .filter((line) => line[0] === " " || line[0] === sign)
      .map((line) => line.slice(1))
      .join("\n");
  return patch.split(/^\*\*\* (?=\w+ File: )/m).flatMap((section): Action[] => {
    const [header = "", verb, path = ""] = /^(Add|Update|Delete) File: (.+)/.exec(section) ?? [];
    const body = section.slice(header.length);
    if (verb === "Add") return [{ kind: "write", path, text: side(body, "+") }];
    if (verb !== "Update") return verb ? [{ kind: "delete", path }] : [];
    const replacements = body.split(/^@@.*$/m).map((hunk) => ({ oldText: side(hunk, "-"), newText: side(hunk, "+") }));
    const to = /^\*\*\* Move to: (.+)/m.exec(body)?.[1];
    const edit: Action = { kind: "edit", path: to ?? path, replacements };
    return to ? [{ kind: "move", path, to }, edit] : [edit];
  });
}

/** Pi also accepts `edits` as a JSON string or as one object, and one more edit beside them. */
function replacementsOf(fields: Fields): Replacement[] {
  const edits: unknown = typeof fields.edits === "string" ? parseJson(fields.edits) : fields.edits;
  return [edits, fields]
    .flat()
    .map((edit) => replacementOf(Object(edit)))
    .filter(({ oldText, newText }) => oldText || newText);
}

function parse({ name, input }: ToolCall): Action[] {
  const fields: Fields = Object(input);
  const path = textField(fields, "filePath", "path", "file_path");
  if (/^(read|view)(_file)?$/i.test(name) && path) {
    if (/(^|[\\/])SKILL\.md$/.test(path)) return [{ kind: "user" }];
    return [
      { kind: "read", path, offset: Number(fields.offset) || undefined, limit: Number(fields.limit) || undefined },
    ];
  }
  if (/^(multi_?)?edit(_file)?$/i.test(name) && path) {
    return [{ kind: "edit", path, replacements: replacementsOf(fields) }];
  }
  if (/^write(_file)?$/i.test(name) && path) {
    return [{ kind: "write", path, text: withPlainLineEnds(textField(fields, "content")) }];
  }
  if (/^(apply_)?patch$/i.test(name)) {
    return patchActions(withPlainLineEnds(textField(fields, "patchText", "patch", "input")));
  }
  if (/^(bash|shell|powershell)$/i.test(name)) return [{ kind: "shell", command: textField(fields, "command") ?? "" }];
  if (/^todo_?write$/i.test(name)) {
    const todos = listField(fields.todos) ?? [];
    return [
      { kind: "tasks", tasks: todos.map((todo) => ({ text: String(todo.content), status: String(todo.status) })) },
    ];
  }
  if (/^(skill|question(naire)?|ask_?user(_?question)?)$/i.test(name)) return [{ kind: "user" }];
  if (/^ctx_(search|expand)$/.test(name)) return [{ kind: "recall" }];
  return /^(task|subagent)$/i.test(name) ? [{ kind: "subagent" }] : [];
}

const parsed = new WeakMap<ToolCall, Action[]>();

export function actionsOf(call: ToolCall): Action[] {
  const actions = parsed.get(call) ?? parse(call);
  parsed.set(call, actions);
  return actions;
}

export function exchangesIn(entries: readonly Entry[]): Exchange[] {
  const exchanges: Exchange[] = [];
  const open = new Map<string, Exchange>();
  for (const entry of entries) {
    for (const call of entry.message.calls ?? []) {
      const exchange = { call, actions: actionsOf(call), step: entry };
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

export const changesFiles = ({ message }: Entry): boolean =>
  message.calls?.some((call) => does({ actions: actionsOf(call) }, "edit", "write", "delete")) ?? false;

export const failed = ({ result }: Exchange): boolean => result?.message.result?.isError ?? true;

export const isSettled = ({ status }: Task): boolean => /completed|cancelled/.test(status);

export const commits = (exchange: Exchange): boolean =>
  !failed(exchange) &&
  exchange.actions.some(
    (action) => action.kind === "shell" && /\bgit\s+(-\S+\s+(\S+\s+)?){0,4}commit\b/.test(action.command),
  );

/** Prompts, loaded skills and answers to questions, in path order. */
export function userWordsIn(entries: readonly Entry[]): Entry[] {
  const exchanges = exchangesByResult(entries);
  return entries.filter(
    (entry) => isPrompt(entry) || (does(exchanges.get(entry.tag), "user") && !entry.message.result?.isError),
  );
}
