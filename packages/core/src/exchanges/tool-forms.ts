// The parts from which an adapter builds its table of tools. Each takes arguments unchecked, as the model wrote them.

import type { Action, Arguments, Closing, HostTools, Reading, Replacement } from "../conversation/host-tools.ts";

const textOf = (value: unknown): string => (typeof value === "string" ? value : "");

/** Hosts apply an edit whatever the file's line ends, so ours must match in the same way. */
export const withPlainLineEnds = (text = ""): string => text.replaceAll("\r\n", "\n");

/** A last line in brackets that tells where to read on. */
const PAGING_NOTE = /\n\n?\[[^\n]{0,300}\boffset=\d+[^\n]{0,300}\]\s*$/;

/** A result that is the file's own text, from line `offset` on. */
function plainReading(output: string, { offset, limit }: Arguments): Reading {
  const plain = withPlainLineEnds(output);
  const text = plain.replace(PAGING_NOTE, "");
  const reachesEnd = text === plain;
  const first = Math.max(1, Number(offset) || 1);
  // The line end that closes a file begins no further line.
  const last = first + (reachesEnd ? text.replace(/\n$/, "") : text).split("\n").length - 1;
  return {
    text: text.replace(/^\uFEFF/, ""),
    isWhole: first === 1 && reachesEnd,
    lines: output ? { first, last, total: reachesEnd && !limit ? last : undefined } : undefined,
  };
}

const read = (path: unknown, readingOf: (output: string) => Reading): Action[] =>
  textOf(path) ? [{ kind: "read", path: textOf(path), readingOf }] : [];

const write = (path: unknown, text: unknown): Action[] =>
  textOf(path) ? [{ kind: "write", path: textOf(path), text: withPlainLineEnds(textOf(text)) }] : [];

function edit(path: unknown, edits: readonly { [Field in keyof Replacement]?: unknown }[]): Action[] {
  const replacements = edits
    .map(({ oldText, newText, everywhere }) => ({
      oldText: withPlainLineEnds(textOf(oldText)),
      newText: withPlainLineEnds(textOf(newText)),
      everywhere: everywhere === true,
    }))
    .filter(({ oldText, newText }) => oldText || newText);
  return textOf(path) ? [{ kind: "edit", path: textOf(path), replacements }] : [];
}

const shell = (command: unknown, folder?: unknown): Action[] => [
  { kind: "shell", command: textOf(command), folder: textOf(folder) || undefined },
];

/** Every path that a patch names, the new name of a moved file too. */
export const filesInPatch = (text: string): string[] =>
  [...text.matchAll(/^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)/gm)].map(([, path = ""]) => path);

/** The `*** Update File:` patches that OpenAI's models write. */
function patch(text: unknown): Action[] {
  const side = (hunk: string, sign: string): string =>
    hunk
      .split("\n")
      .filter((line) => line[0] === " " || line[0] === sign)
      .map((line) => line.slice(1))
      .join("\n");
  const sections = withPlainLineEnds(textOf(text)).split(/^\*\*\* (?=\w+ File: )/m);
  return sections.flatMap((section): Action[] => {
    const [header = "", verb, path = ""] = /^(Add|Update|Delete) File: (.+)/.exec(section) ?? [];
    const body = section.slice(header.length);
    if (verb === "Add") return [{ kind: "write", path, text: side(body, "+") }];
    if (verb !== "Update") return verb ? [{ kind: "delete", path }] : [];
    const replacements = body.split(/^@@.*$/m).map((hunk) => ({ oldText: side(hunk, "-"), newText: side(hunk, "+") }));
    const to = /^\*\*\* Move to: (.+)/m.exec(body)?.[1];
    const update: Action = { kind: "edit", path: to ?? path, replacements };
    return to ? [{ kind: "move", path, to }, update] : [update];
  });
}

/** A result without the `note` with which its host closed it. The note's first group, if any, is an exit code. */
function closing(text: string, note: RegExpExecArray | null, endIn: (note: string) => Closing["end"]): Closing {
  const printed = text.slice(0, note?.index).trimEnd();
  return {
    output: printed === "(no output)" ? "" : printed,
    end: note ? endIn(note[0]) : undefined,
    exitCode: note?.[1] ? Number(note[1]) : undefined,
  };
}

function taskList({ todos }: Arguments): Action[] {
  const items: Arguments[] = Array.isArray(todos) ? todos.map(Object) : [];
  const tasks = items.map(({ content, status }) => ({ text: String(content), status: String(status) }));
  return [{ kind: "tasks", tasks }];
}

const question = (): Action[] => [{ kind: "user", isAnswer: true }];

/** Tools that have the same name and form wherever they are found, built in or added by an extension. */
const conventional: HostTools["actions"] = {
  apply_patch: (input) => patch(input.patchText ?? input.patch ?? input.input),
  todowrite: taskList,
  todo_write: taskList,
  skill: () => [{ kind: "user" }],
  question,
  questionnaire: question,
  ask_user: question,
  askuser: question,
  ask_user_question: question,
  askuserquestion: question,
  task: () => [{ kind: "subagent" }],
  subagent: () => [{ kind: "subagent" }],
};

/** All that can be told of the calls in a session that may be another host's. */
export const CONVENTIONAL_TOOLS: HostTools = { actions: conventional };

export const toolForms = { read, plainReading, write, edit, patch, shell, closing, conventional };
