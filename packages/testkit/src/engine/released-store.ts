/** A store that version 0.1.0 wrote. `write.mjs`, beside it, says how and what it holds. */
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import type { Message } from "@magic-context/core";
import type { Chat, FakeHost } from "./fake-host.ts";

const read = (name: string): Buffer =>
  gunzipSync(readFileSync(new URL(`../../fixtures/format-1/${name}.gz`, import.meta.url)));

export const releasedStore = (): Buffer => read("context.db");

/** One of its sessions with the messages that the host has, or a new session in the same project. */
export function releasedChat(host: FakeHost, id: string): Chat {
  const lists: Record<string, Message[]> = JSON.parse(read("chats.json").toString());
  return Object.assign(host.chat(id, { projectId: "released" }), { messages: lists[id] ?? [] });
}
