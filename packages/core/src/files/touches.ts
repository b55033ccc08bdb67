// What the transcript says about files: where the agent looked and worked. It is never the source of a file's text.

import type { Entry } from "../conversation/entry.ts";
import { type Action, type Exchange, failed, type Replacement, withPlainLineEnds } from "../exchanges/actions.ts";
import { nameOf } from "./port.ts";
import { filesPrintedBy } from "./shell.ts";

/** Some of a file's text, as a call or its result had it. */
export interface Excerpt {
  text: string;
  /** It is the file from its first line to its last. */
  isWhole: boolean;
}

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
/** OpenCode 1 and 2 number the lines of a read, under one of these headings. */
const NUMBERED_READ = /^(?:<path>.*<\/path>\n<type>file<\/type>\n<content>|Read file .*, lines \d+-\d+)\n/;
const NUMBERED_LINES = /^(?:\d+: ?.*(?:\n|$))*/;
const MORE_TO_READ = /^\n?[[(][^\n]*\boffset(?:=|: )\d+/;
const PAGING_NOTE = /\n\n?\[[^\n]{0,300}\boffset=\d+[^\n]{0,300}\]\s*$/;

/** The file's own text in a read's result, without the line numbers, wrappers and paging notes that hosts add. */
export function excerptOfRead(output: string, offset = 1): Excerpt {
  const plain = withPlainLineEnds(output);
  const heading = NUMBERED_READ.exec(plain)?.[0];
  if (!heading) {
    const text = plain.replace(PAGING_NOTE, "");
    return { text: text.replace(/^\uFEFF/, ""), isWhole: offset <= 1 && text === plain };
  }
  const body = plain.slice(heading.length);
  const numbered = NUMBERED_LINES.exec(body)?.[0] ?? "";
  const text = numbered.replace(/^\d+: ?\uFEFF?/gm, "").replace(/\n$/, "");
  return { text, isWhole: numbered.startsWith("1:") && !MORE_TO_READ.test(body.slice(numbered.length)) };
}

function touchesOf(action: Action, step: Entry, result: Entry, directory: string): [path: string, touch: Touch][] {
  const touch = (kind: Touch["kind"], make: () => Excerpt, more?: Partial<Touch>): Touch => {
    let excerpt: Excerpt | undefined;
    return { kind, step, result, excerpt: () => (excerpt ??= make()), ...more };
  };
  switch (action.kind) {
    case "read":
      return [[action.path, touch("read", () => excerptOfRead(result.message.text, action.offset))]];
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
      return filesPrintedBy(action.command).map((path) => [
        path,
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
