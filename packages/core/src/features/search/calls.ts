// One process indexes every host's sessions, and has the table of tools of only one host. So search reads a call by its
// form, which is much the same everywhere. A call that it does not know is indexed as plain output.
import type { ToolCall } from "../../conversation/message.ts";
import { readCommand } from "../../exchanges/shell.ts";
import { filesInPatch } from "../../exchanges/tool-forms.ts";
import type { Genre } from "../../store/passages.ts";

const CHANGES_FILES = /^(?:(?:multi_?)?edit|write|(?:apply_)?patch)(?:_file)?$/i;
const READS_FILE = /^(?:read|view)(?:_file)?$/i;
const SEARCHES_FILES = /^grep$/i;
const LISTS_TASKS = /^todo_?(?:write|read)$/i;
const ASKS_USER = /^(?:question(?:naire)?|ask_?user(?:_?question)?)$/i;
const DELEGATES = /^(?:task|subagent)$/i;

/** A host's line that a change went through. Diagnostics may follow it. */
const ACKNOWLEDGEMENT = /^(?:.*\bsuccess.*|(?:Edited|Wrote|Created) .*)(?:\n[AMD] .*)*/i;

export const changesFiles = (tool: string): boolean => CHANGES_FILES.test(tool);

function textArgument({ input }: ToolCall, ...names: string[]): string | undefined {
  return names.map((name) => Object(input)[name]).find((value) => typeof value === "string");
}

export const commandOf = (call: ToolCall): string | undefined => textArgument(call, "command");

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

/** A result that is no error, without what only confirms or repeats its call. */
export function newsIn(tool: string, text: string): string {
  if (LISTS_TASKS.test(tool)) return "";
  return changesFiles(tool) ? text.replace(ACKNOWLEDGEMENT, "").trim() : text;
}
