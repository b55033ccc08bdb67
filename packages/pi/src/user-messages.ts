import type { Dialect } from "@magic-context/core";
import { branchOf, messagesOn, placedKeyOf } from "./branch.ts";
import type { Conversation } from "./conversation.ts";
import { dialect, type PiMessage, textOf } from "./dialect.ts";

const fromUser = (messages: readonly PiMessage[]): Extract<PiMessage, { role: "user" }>[] =>
  messages.filter((message) => message.role === "user");

/** Tells the user's own messages from those that another extension puts into one request, in the user's role. */
export class UserMessages {
  #conversation: Conversation;
  /** The newest message of the session's file that `#own` covers. */
  #readThroughId: string | undefined;
  /** The texts of the session's user messages, by their time. */
  #own = new Map<number, Set<string>>();

  constructor(conversation: Conversation) {
    this.#conversation = conversation;
  }

  /** A dialect that reads the inserted ones among `messages` as foreign. */
  dialectFor(messages: readonly PiMessage[]): Dialect<PiMessage> {
    if (this.#insertedIn(messages).size === 0) return dialect;
    this.#learn();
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

  #learn(): void {
    const unread = branchOf(this.#conversation.ctx, ({ id }) => id === this.#readThroughId);
    this.#readThroughId = unread.findLast(placedKeyOf)?.id;
    for (const { timestamp, content } of fromUser(messagesOn(unread))) {
      this.#own.set(timestamp, (this.#own.get(timestamp) ?? new Set<string>()).add(textOf(content)));
    }
  }
}
