// A mod can replace the history only while the host compacts. The host checks before each request whether to do so,
// against a percentage that a documented variable overrides. We lower it for that one check.

import type { Host } from "./host.ts";

const AT_ONCE = "0.0001";

/** The variable is one for the whole process, in which subagents run side by side. */
export class Trigger {
  #waiting = new Set<object>();
  #usersOwn: string | undefined;

  get isPulled(): boolean {
    return this.#waiting.size > 0;
  }

  async pull(host: Host, conversation: object): Promise<void> {
    const wasPulled = this.isPulled;
    this.#waiting.add(conversation);
    if (wasPulled) return;
    const value = await host.compactionPercentage();
    if (value !== AT_ONCE) this.#usersOwn = value;
    await host.setCompactionPercentage(AT_ONCE);
  }

  /** Returns whether it had been pulled for that conversation. */
  async release(host: Host, conversation: object): Promise<boolean> {
    const wasWaiting = this.#waiting.delete(conversation);
    if (wasWaiting && !this.isPulled) await host.setCompactionPercentage(this.#usersOwn);
    return wasWaiting;
  }
}
