import type { Chat, FileHandle, LMStudioClient, ToolCallRequest, ToolCallResult } from "@lmstudio/sdk";
import {
  type Dialect,
  element,
  isOwnTool,
  KeyChain,
  type Message,
  stripReasoning,
  stripTagEchoes,
  type ToolCall,
  type Usage,
} from "@magic-context/core";
import { parseCommand, type Typed } from "./typed.ts";

export interface Item extends Message {
  /** Set where more is sent than was typed: these files, or the briefing of /ctx-aug. */
  files?: FileHandle[];
}

export const dialect: Dialect<Item> = {
  read: ({ files: _, ...message }) => [message],
  rewrite: (item, [edit]) => ({
    ...item,
    text: edit?.text ?? item.text,
    attachments: edit?.dropAttachments ? undefined : item.attachments,
  }),
};

/** The app's own marker, for a model whose reasoning has none. */
const REASONING_END = /__LM_STUDIO_INTERNAL_LSEP_[A-Z_]*REASONING_END_[0-9a-f]+__/;

/**
 * A chat as entries. The app's messages have no id and no time, so their keys are a chain.
 * That rests only on what the app is sure to give back, so not on call ids or outer white space.
 */
export class Transcript {
  readonly items: Item[] = [];
  readonly system: string;
  /** The newest message, if it is a command. */
  readonly command: Typed | undefined;
  /** The newest message, if it is the user's and meant for the model. */
  readonly asked: Item | undefined;
  #resultTokens: number;
  #keys = new KeyChain();
  #unanswered: ToolCall[] = [];

  constructor(history: Chat, client: LMStudioClient, resultTokens: number) {
    this.#resultTokens = resultTokens;
    this.system = history.getSystemPrompt();
    for (const message of history) {
      const isUser = message.isUserMessage();
      this.command = isUser ? parseCommand(message.getText()) : undefined;
      this.asked = isUser ? this.#addUser(message.getText(), this.command, message.getFiles(client)) : undefined;
      if (message.isAssistantMessage()) this.addAssistant(message.getText(), message.getToolCallRequests());
      for (const result of message.getToolCallResults()) this.addResult(result);
    }
    this.#closeRound();
  }

  /** Replies from before the plugin hold their reasoning as text. */
  addAssistant(said: string, requests: readonly ToolCallRequest[], usage?: Usage): void {
    const text = stripTagEchoes(stripReasoning(said.split(REASONING_END).at(-1) ?? "")).trim();
    if (!text && requests.length === 0) return;
    this.#closeRound();
    const calls = requests.map(({ id, name, arguments: input = {} }, index) => ({
      id: id ?? this.#keys.beside(String(index)),
      name,
      input,
    }));
    const identity = JSON.stringify(calls.map(({ name, input }) => [name, input]));
    this.#add({ role: "assistant", text, usage, ...(calls.length > 0 && { calls }) }, text, identity);
    this.#unanswered = [...calls];
  }

  /** Call ids are optional. A result whose call the user has deleted is left out. */
  addResult({ toolCallId, content }: ToolCallResult): void {
    const index = this.#unanswered.findIndex(({ id }) => id === toolCallId);
    const [call] = this.#unanswered.splice(Math.max(0, index), 1);
    if (!call) return;
    const result = { callId: call.id, tool: call.name, isError: content.startsWith("Error: "), lacksStatus: true };
    // Our own tools page their output.
    const capTokens = isOwnTool(call.name) ? undefined : this.#resultTokens;
    this.#add({ role: "tool", text: content, result, capTokens }, content.trim());
  }

  /** For the model, during this reply only. It is no link of the chain, since the app does not keep it. */
  addNote(note: string): void {
    const key = this.#keys.beside("note", String(this.items.length));
    this.items.push({ key, role: "user", foreign: true, time: Date.now(), text: element("note", {}, note) });
  }

  /** Of all commands, only the prompt of /ctx-aug is for the model. */
  #addUser(typed: string, command: Typed | undefined, files: FileHandle[]): Item | undefined {
    if (command && !(command.name === "ctx-aug" && command.input)) return undefined;
    this.#closeRound();
    const text = command?.input ?? typed;
    const message = { role: "user" as const, text, files: command || files.length > 0 ? files : undefined };
    return this.#add(message, text.trim(), ...files.map(({ identifier }) => identifier));
  }

  /** A reply that was cut short may have left calls without results. */
  #closeRound(): void {
    while (this.#unanswered.length > 0) this.addResult({ content: "Error: the call was interrupted." });
  }

  #add(message: Omit<Item, "key" | "time">, ...identity: string[]): Item {
    const item = { ...message, key: this.#keys.next(message.role, ...identity), time: Date.now() };
    this.items.push(item);
    return item;
  }
}
