// Codex refuses a slash command that it does not know, so ours are typed as messages, such as `ctx-status`.
import type { Command, Engine } from "@magic-context/core";
import type { Block } from "./wire/blocks.ts";
import { textOf } from "./wire/items.ts";

const TYPED = /^\s*\/?(ctx-[a-z-]+)(?:\s+([\s\S]*))?$/;
const WITHOUT_SLASH = "In Codex, type our commands without the slash.";

export interface Typed {
  command: Command;
  input: string;
  block: Block;
}

/** The command that the user has just typed, if their last message is one and has had no answer. */
export function typedCommand(blocks: readonly Block[], { commands }: Engine): Typed | undefined {
  const block = blocks.findLast(({ kind }) => kind === "prompt" || kind === "step");
  const [, name, input = ""] = (block?.kind === "prompt" && TYPED.exec(textOf(block.items[0]?.content))) || [];
  const command = commands.find((command) => command.name === name);
  return block && command && { command, input, block };
}

export const forCodex = (text: string): string => (/(?<!\S)\/ctx-/.test(text) ? `${text}\n${WITHOUT_SLASH}` : text);

/** Codex renders a message as Markdown, which would join lines and take a memory's text for markup. */
export function asPlainText(text: string): string {
  const longestRun = Math.max(2, ...(text.match(/`+/g) ?? []).map((run) => run.length));
  const fence = "`".repeat(longestRun + 1);
  return `${fence}text\n${text}\n${fence}`;
}
