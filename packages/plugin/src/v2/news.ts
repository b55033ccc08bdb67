// The host gives a session's messages only all at once, which takes long in a long one. Its events tell of new ones.
import type { OpenCodeEvent } from "@opencode/client";
import { usageOf } from "../models.ts";
import type { Details, HostMessage, Part, Step } from "./dialect.ts";

export const NEWS_EVENTS = [
  "session.inbox.enqueued",
  "session.inbox.delivered",
  "session.step.started",
  "session.text.ended",
  "session.reasoning.ended",
  "session.step.ended",
] as const;

type NewsEvent = Extract<OpenCodeEvent, { type: (typeof NEWS_EVENTS)[number] }>;

export const isNews = (event: OpenCodeEvent): event is NewsEvent => NEWS_EVENTS.some((type) => type === event.type);

/** What has been added to a session since its last request. */
export class News {
  /** By the message's id. */
  readonly details = new Map<string, Details>();
  /** The step that answered that request, if it has ended without calling a tool. */
  reply: Step | undefined;
  #promptId: string | undefined;
  #step: { id: string; time: number; content: Part[] } | undefined;

  add({ type, data, created }: NewsEvent): void {
    if (type === "session.inbox.enqueued" && data.item.type === "user") this.#promptId = data.inboxID;
    if (type === "session.inbox.delivered" && data.inboxID === this.#promptId) {
      this.details.set(data.inboxID, { time: created });
    }
    // The host dates a step that is tried again anew.
    if (type === "session.step.started") this.#step = { id: data.assistantMessageID, time: data.started, content: [] };
    if (!("assistantMessageID" in data) || data.assistantMessageID !== this.#step?.id) return;
    const { id, time, content } = this.#step;
    if (type === "session.text.ended" && data.text) content.push({ type: "text", text: data.text });
    if (type === "session.reasoning.ended" && data.text) content.push({ type: "reasoning", text: data.text });
    if (type === "session.step.ended") {
      const details = { time, usage: usageOf(data.tokens) };
      this.details.set(id, details);
      if (data.finish === "stop") this.reply = { messages: [{ role: "assistant", content } as HostMessage], details };
    }
  }
}
