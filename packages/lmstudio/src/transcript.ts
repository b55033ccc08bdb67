import type { ChatMessagePartFileData, FileHandle, ToolCallRequest, ToolCallResult } from "@lmstudio/sdk";
import { type Dialect, type Message, stripTagEchoes, type ToolCall, type Usage } from "@magic-context/core";
import { shortHash } from "@magic-context/core/text/hash";
import { element } from "@magic-context/core/text/markup";
import { stripReasoning } from "@magic-context/core/text/reasoning";
import { usageTool } from "@magic-context/core/tools/usage";
import type { ReadFile } from "./files.ts";

/** An entry, with the images that only the app can send. */
export interface Item extends Message {
  images?: ChatMessagePartFileData[];
}

export const dialect: Dialect<Item> = {
  read: ({ images: _, ...message }) => [message],
  rewrite: (item, [edit]) => ({
    ...item,
    text: edit?.text ?? item.text,
    ...(edit?.dropAttachments && { images: undefined, attachments: undefined }),
  }),
};

const isOwnTool = (name: string): boolean => name.startsWith("ctx_") || name === usageTool.name;

/**
 * A chat as entries. The app's messages have no id and no time, so a key is a hash of all up to its message: an edit
 * then starts a branch. It rests only on what the app is sure to give back, so not on call ids or outer white space.
 */
export class Transcript {
  readonly items: Item[] = [];
  system = "";
  #resultTokens: number;
  #key = "";
  #unanswered: ToolCall[] = [];

  constructor(resultTokens: number) {
    this.#resultTokens = resultTokens;
  }

  addUser(typed: string, files: readonly (ReadFile & { handle: FileHandle })[]): Item {
    this.closeRound();
    const attachments = files.flatMap(({ attachment }) => attachment ?? []);
    const text = [typed, ...files.map((file) => file.text)].filter(Boolean).join("\n\n");
    const extras = attachments.length > 0 && { attachments, images: files.flatMap(({ image }) => image ?? []) };
    return this.#add({ role: "user", text, ...extras }, typed.trim(), ...files.map(({ handle }) => handle.identifier));
  }

  /** Replies from before the plugin hold their reasoning as text. */
  addAssistant(said: string, requests: readonly ToolCallRequest[], usage?: Usage): void {
    const text = stripTagEchoes(stripReasoning(said)).trim();
    if (!text && requests.length === 0) return;
    this.closeRound();
    const calls = requests.map(({ id, name, arguments: input = {} }, index) => ({
      id: id ?? shortHash(this.#key, String(index)),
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
    const result = { callId: call.id, tool: call.name, isError: content.startsWith("Error: ") };
    // Our own tools page their output.
    const capTokens = isOwnTool(call.name) ? undefined : this.#resultTokens;
    this.#add({ role: "tool", text: content, result, capTokens }, content.trim());
  }

  /** For the model, during this reply only. It is no link of the chain, since the app does not keep it. */
  addNote(note: string): void {
    const key = shortHash(this.#key, "note", String(this.items.length));
    this.items.push({ key, role: "user", foreign: true, time: Date.now(), text: element("note", {}, note) });
  }

  /** A reply that was cut short may have left calls without results. */
  closeRound(): void {
    while (this.#unanswered.length > 0) this.addResult({ content: "Error: the call was interrupted." });
  }

  #add(message: Omit<Item, "key" | "time">, ...identity: string[]): Item {
    this.#key = shortHash(this.#key, message.role, ...identity);
    const item = { ...message, key: this.#key, time: Date.now() };
    this.items.push(item);
    return item;
  }
}
