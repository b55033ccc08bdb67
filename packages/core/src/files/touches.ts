// What the transcript says about files: where the agent looked and worked. It is never the source of a file's text.

import { isAbsolute, join } from "node:path";
import { memoised } from "../basics/memo.ts";
import type { Entry } from "../conversation/entry.ts";
import type { Action, Excerpt, Replacement } from "../conversation/host-tools.ts";
import { type Exchange, failed } from "../exchanges/actions.ts";
import { filesPrintedBy } from "../exchanges/shell.ts";
import { withPlainLineEnds } from "../exchanges/tool-forms.ts";
import { nameOf } from "./port.ts";

export interface Touch {
  /** A print is the output of a command such as `cat`, which may hold other text too. */
  kind: "read" | "print" | "edit" | "write" | "delete" | "move";
  step: Entry;
  result: Entry;
  /** Worked out only when asked for, since most requests need none. */
  excerpt(): Excerpt;
  replacement?: Replacement;
  movedTo?: string;
}

const NOTHING: Excerpt = { text: "", isWhole: false };

/** Each request goes over the tail's commands again. */
const filesPrintedIn = memoised(({ command }: { command: string }) => filesPrintedBy(command));

function touchesOf(action: Action, step: Entry, result: Entry, directory: string): [path: string, touch: Touch][] {
  const touch = (kind: Touch["kind"], make: () => Excerpt, more?: Partial<Touch>): Touch => {
    let excerpt: Excerpt | undefined;
    return { kind, step, result, excerpt: () => (excerpt ??= make()), ...more };
  };
  switch (action.kind) {
    case "read":
      return [[action.path, touch("read", () => action.readingOf(result.message.text))]];
    case "write":
      return [[action.path, touch("write", () => ({ text: action.text, isWhole: true }))]];
    case "edit":
      return action.replacements
        .filter(({ oldText, newText }) => oldText !== newText)
        .map((replacement) => [
          action.path,
          touch("edit", () => ({ text: replacement.newText, isWhole: false }), { replacement }),
        ]);
    case "delete":
      return [[action.path, touch("delete", () => NOTHING)]];
    case "move":
      return [[action.path, touch("move", () => NOTHING, { movedTo: nameOf(action.to, directory) })]];
    case "shell":
      return filesPrintedIn(action).map((path) => [
        action.folder && !isAbsolute(path) && !path.startsWith("~") ? join(action.folder, path) : path,
        touch("print", () => ({ text: withPlainLineEnds(result.message.text), isWhole: false })),
      ]);
    default:
      return [];
  }
}

/** Each file's touches, oldest first, by its name. The file that was touched last comes first. */
export function touchesByFile(exchanges: readonly Exchange[], directory: string): Map<string, Touch[]> {
  const names = new Map<string, string>();
  const files = new Map<string, Touch[]>();
  for (const exchange of exchanges) {
    const { step, result, actions } = exchange;
    if (!result || failed(exchange)) continue;
    for (const [path, touch] of actions.flatMap((action) => touchesOf(action, step, result, directory))) {
      const name = names.get(path) ?? nameOf(path, directory);
      names.set(path, name);
      const touches = files.get(name) ?? [];
      touches.push(touch);
      files.delete(name);
      files.set(name, touches);
    }
  }
  return new Map([...files].reverse());
}

export const isChange = ({ kind }: Touch): boolean => kind === "edit" || kind === "write";
