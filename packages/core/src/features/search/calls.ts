// One process indexes every host's sessions, and has the table of tools of only one host. So search reads a call by its
// form, which is much the same everywhere. A call that it does not know is indexed as plain output.
import { stripVTControlCharacters } from "node:util";
import type { ToolCall } from "../../conversation/message.ts";
import { readCommand } from "../../exchanges/shell.ts";
import { filesInPatch } from "../../exchanges/tool-forms.ts";
import { redact } from "../../secrets/redact.ts";
import type { Genre } from "../../store/passages.ts";

const CHANGES_FILES = /^(?:(?:multi_?)?edit|write|(?:apply_)?patch)(?:_file)?$/i;
const READS_FILE = /^(?:read|view)(?:_file)?$/i;
const SEARCHES_FILES = /^grep$/i;
const LISTS_TASKS = /^todo_?(?:write|read)$/i;
const ASKS_USER = /^(?:question(?:naire)?|ask_?user(?:_?question)?)$/i;
const DELEGATES = /^(?:task|(?:sub)?agent)$/i;

/** A host's line that a change went through. Diagnostics may follow it. */
const ACKNOWLEDGEMENT = /^(?:.*\bsuccess.*|(?:Edited|Wrote|Created) .*)(?:\n[AMD] .*)*/i;

export const changesFiles = (tool: string): boolean => CHANGES_FILES.test(tool);

function textArgument({ input }: ToolCall, ...names: string[]): string | undefined {
  return names.map((name) => Object(input)[name]).find((value) => typeof value === "string");
}

export const commandOf = (call: ToolCall): string | undefined => textArgument(call, "command", "cmd");

/** The files that a call reads or changes, as it spelt them. */
export function filesOf(call: ToolCall): string[] {
  if (!READS_FILE.test(call.name) && !changesFiles(call.name)) return [];
  const path = textArgument(call, "path", "filePath", "file_path");
  const patch = textArgument(call, "patchText", "patch", "input") ?? "";
  return path ? [path] : filesInPatch(patch);
}

/** Undefined for a read, which says nothing but its path. Its result is found by that. */
export function genreOfCall({ name }: ToolCall): Genre | undefined {
  if (READS_FILE.test(name)) return undefined;
  return changesFiles(name) ? "code" : "output";
}

export function genreOfResult(call: ToolCall): Genre {
  if (ASKS_USER.test(call.name)) return "user";
  if (DELEGATES.test(call.name)) return "agent";
  const printsFiles = READS_FILE.test(call.name) || SEARCHES_FILES.test(call.name);
  return printsFiles || readCommand(commandOf(call) ?? "").printsFiles ? "code" : "output";
}

const OLD_TEXT = /^old(?=_?(?:text|string)$)/i;

/** Some secrets are known only by the lines around them, so this comes before any line is left out. */
const redactedLines = (text: string): string[] =>
  redact(stripVTControlCharacters(text))
    .split("\n")
    .map((line) => line.trim());

/**
 * An edit's arguments with each line once, and those that it took out marked. An excerpt may show a line without the
 * argument's name, and the old value would pass for the present one.
 */
export function withRemovalsMarked(input: unknown): unknown {
  if (Array.isArray(input)) return input.map(withRemovalsMarked);
  if (input === null || typeof input !== "object") return input;
  const entries = Object.entries(input).flatMap(([name, value]) => {
    const newText = OLD_TEXT.test(name) && Reflect.get(input, name.replace(OLD_TEXT, "new"));
    if (typeof value !== "string" || typeof newText !== "string") return [[name, withRemovalsMarked(value)]];
    const kept = new Set(redactedLines(newText));
    const removed = redactedLines(value).filter((line) => line && !kept.has(line));
    return removed.length > 0 ? [[name, removed.map((line) => `(removed) ${line}`).join("\n")]] : [];
  });
  return Object.fromEntries(entries);
}

/** A result that is no error, without what only confirms or repeats its call. */
export function newsIn(tool: string, text: string): string {
  if (LISTS_TASKS.test(tool)) return "";
  return changesFiles(tool) ? text.replace(ACKNOWLEDGEMENT, "").trim() : text;
}
