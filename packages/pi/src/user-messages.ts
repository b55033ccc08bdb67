import { setImmediate } from "node:timers/promises";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Dialect } from "@magic-context/core";
import { messagesIn } from "./branch.ts";
import { dialect, type PiMessage, textOf } from "./dialect.ts";

const fromUser = (messages: readonly PiMessage[]): Extract<PiMessage, { role: "user" }>[] =>
  messages.filter((message) => message.role === "user");

/** Tells the user's own messages from those that another extension puts into one request, in the user's role. */
export class UserMessages {
  #ctx: ExtensionContext;
  #savesLate: boolean;
  /** The texts of the session's user messages, by their time. */
  #own = new Map<number, Set<string>>();

  constructor(ctx: ExtensionContext, savesLate: boolean) {
    this.#ctx = ctx;
    this.#savesLate = savesLate;
  }

  /** A dialect that reads the inserted ones among `messages` as foreign. */
  async dialectFor(messages: readonly PiMessage[]): Promise<Dialect<PiMessage>> {
    if (this.#insertedIn(messages).size === 0) return dialect;
    await this.#learn(messages);
    const inserted = this.#insertedIn(messages);
    const asCustom = (message: PiMessage): PiMessage => ({ ...message, role: "custom", customType: "" }) as PiMessage;
    return { ...dialect, read: (message) => dialect.read(inserted.has(message) ? asCustom(message) : message) };
  }

  /** An extension may reword the user's message, so text decides only between messages of the same millisecond. */
  #insertedIn(messages: readonly PiMessage[]): Set<PiMessage> {
    const inserted = [...Map.groupBy(fromUser(messages), ({ timestamp }) => timestamp)].flatMap(([time, group]) => {
      const texts = this.#own.get(time);
      if (!texts) return group;
      const others = group.length > 1 ? group.filter(({ content }) => !texts.has(textOf(content))) : [];
      return others.length < group.length ? others : [];
    });
    return new Set(inserted);
  }

  async #learn(messages: readonly PiMessage[]): Promise<void> {
    // Pi 0.74 saves from a queue. What follows the last saved message may yet be saved, if another extension is slow.
    if (this.#savesLate) await setImmediate();
    const saved = this.#ctx.sessionManager.getBranch().flatMap(messagesIn);
    const last = saved.findLast(({ role }) => role === "user" || role === "assistant" || role === "toolResult");
    const lastAt = messages.findLastIndex(({ role, timestamp }) => role === last?.role && timestamp === last.timestamp);
    for (const { timestamp, content } of fromUser([...saved, ...(this.#savesLate ? messages.slice(lastAt + 1) : [])])) {
      this.#own.set(timestamp, (this.#own.get(timestamp) ?? new Set<string>()).add(textOf(content)));
    }
  }
}
