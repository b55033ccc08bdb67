// A recording has no disk, so its files are pieced together from its reads, edits and writes.

import type { Action, HostTools, Reading, ToolCall } from "@magic-context/core";
import { actionsOf, type Files, type FileText, type Found, fileText, nameOf } from "@magic-context/core/engine";

/** Where files are kept while a recording plays. */
export interface Folder {
  read(path: string): string | undefined;
  /** Undefined removes the file. */
  write(path: string, text: string | undefined): void;
}

/** Lines that no read has shown are left blank. */
function afterRead(before: string, { text, isWhole, lines }: Reading): string {
  if (isWhole) return text;
  if (before.includes(text)) return before;
  const known = before.split("\n");
  const shown = text.split("\n");
  const head = Array.from({ length: (lines?.first ?? 1) - 1 }, (_, index) => known[index] ?? "");
  return [...head, ...shown, ...known.slice(head.length + shown.length)].join("\n");
}

function apply(folder: Folder, action: Extract<Action, { path: string }>, output: string): void {
  const { path } = action;
  let text = folder.read(path);
  if (action.kind === "move") folder.write(action.to, text);
  if (action.kind === "move" || action.kind === "delete") text = undefined;
  if (action.kind === "write") text = action.text;
  if (action.kind === "read") text = afterRead(text ?? "", action.readingOf(output));
  for (const { oldText, newText, everywhere } of action.kind === "edit" ? action.replacements : []) {
    const replace = everywhere ? "replaceAll" : "replace";
    text = text?.includes(oldText) ? text[replace](oldText, () => newText) : `${text ?? ""}\n${newText}`;
  }
  if (text !== folder.read(path)) folder.write(path, text);
}

/** Leaves the folder as a call that succeeded must have left it. */
export function playCall(folder: Folder, call: ToolCall, output: string, hostTools: HostTools): void {
  for (const action of actionsOf(call, hostTools)) if ("path" in action) apply(folder, action, output);
}

/** Files in memory, in a folder without git. */
export class RecordedFiles implements Files, Folder {
  #directory: string;
  #clock: () => number;
  #files = new Map<string, FileText>();

  constructor(directory: string, clock: () => number) {
    this.#clock = clock;
    this.#directory = directory;
  }

  look(name: string): Found {
    return this.#files.get(name) ?? "missing";
  }

  uncommitted(): undefined {
    return undefined;
  }

  read(path: string): string | undefined {
    return this.#files.get(nameOf(path, this.#directory))?.text;
  }

  write(path: string, text: string | undefined): void {
    const name = nameOf(path, this.#directory);
    if (text === undefined) this.#files.delete(name);
    else this.#files.set(name, fileText(text, this.#clock()));
  }
}
