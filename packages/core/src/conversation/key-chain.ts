import { shortHash } from "../basics/hash.ts";
import type { Message } from "./message.ts";

/**
 * Keys for a host whose messages have no id and no time. Each is a hash of the conversation up to its message, so an
 * edit starts a branch. Keys are stored: a change in how they are made would cut every chat off from its history.
 */
export class KeyChain {
  #newest = "";

  /** The key of the next message. `identity` must be only what the host is sure to give back unchanged. */
  next(role: Message["role"], ...identity: string[]): string {
    this.#newest = shortHash(this.#newest, role, ...identity);
    return this.#newest;
  }

  /** An id for something at this point that is no link of the chain, such as a call, or a note that the host forgets. */
  beside(...identity: string[]): string {
    return shortHash(this.#newest, ...identity);
  }
}
