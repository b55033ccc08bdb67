// Codex refuses a slash command that it does not know, so ours are typed as messages, such as `ctx-status`.
import type { Command, Engine, SessionInfo } from "@magic-context/core";
import { replyOf } from "./gateway/events.ts";
import type { Handling } from "./gateway/server.ts";
import { ModelRequest, observe, type RequestParts } from "./model-request.ts";
import { hasBackground, NO_BACKGROUND } from "./settings.ts";
import type { Block } from "./wire/blocks.ts";
import { type Item, textOf, textPart } from "./wire/items.ts";
import { ownMessage } from "./wire/own-items.ts";

const TYPED = /^\s*\/?(ctx-[a-z-]+)(?:\s+([\s\S]*))?$/;
const WITHOUT_SLASH = "In Codex, type such commands without the slash.";

interface Typed {
  command: Command;
  input: string;
  block: Block;
}

const lastSaid = (blocks: readonly Block[]): Block | undefined =>
  blocks.findLast(({ kind }) => kind === "prompt" || kind === "step");

function isAnswered(blocks: readonly Block[]): boolean {
  const item = lastSaid(blocks)?.items.at(-1);
  return !item || (item.role === "assistant" && item.phase !== "commentary");
}

/** The command that the user has just typed, if their last message is one and has had no answer. */
export function typedCommand(blocks: readonly Block[], { commands }: Engine): Typed | undefined {
  const block = lastSaid(blocks);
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

const replaced = (blocks: readonly Block[], old: Block, by: readonly Block[]): Block[] =>
  blocks.flatMap((block) => (block === old ? by : block));

/** Asks the model with `by` in the command's place. `note` goes into Codex's history, to say so from then on. */
function askModel(parts: RequestParts, command: Block, by: readonly Block[], note: Item): ModelRequest {
  const { conversation, takeOwnItems } = parts;
  const layout = { ...conversation.layout, blocks: replaced(conversation.layout.blocks, command, by) };
  const unsent = [note];
  return new ModelRequest({
    ...parts,
    conversation: { ...conversation, layout, blocks: replaced(conversation.blocks, command, by) },
    takeOwnItems: () => [...unsent.splice(0), ...takeOwnItems()],
  });
}

export async function runCommand(
  { command, input, block }: Typed,
  info: SessionInfo,
  parts: RequestParts,
): Promise<Handling> {
  const { engine, session, conversation, takeOwnItems } = parts;
  const before = replaced(conversation.blocks, block, []);
  if (before.length > 0 || session.view.history.path.length > 0) observe(session, before);
  const { text, prompt } = await engine.runCommand(command, input, info);
  if (prompt) {
    if (text) engine.notify({ level: "info", text, sessionId: info.id });
    const items = [{ ...block.items[0], content: [textPart(prompt)] }];
    return askModel(parts, block, [{ ...block, items }], ownMessage("prompt", prompt));
  }
  const isUnaided = command.name === "ctx-status" && !hasBackground(engine.settings);
  const output = [text ?? "Done.", ...(isUnaided ? [NO_BACKGROUND] : [])].join("\n\n");
  const reply = ownMessage("reply", asPlainText(forCodex(output)));
  // Codex breaks off the model's reply for a new message, and one of ours with no call would then end the turn.
  const isAtWork = conversation.isMidTurn && !isAnswered(before);
  return isAtWork ? askModel(parts, block, [], reply) : replyOf([...takeOwnItems(), reply]);
}
