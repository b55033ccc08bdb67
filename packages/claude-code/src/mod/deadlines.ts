// A mod has no timers of its own, and each of the host's costs a step two messages. So all waits share one.

import type { Host } from "./host.ts";

const TICK_MS = 500;

export const LATE = Symbol("late");

export class Deadlines {
  #host: Host;
  #waits = new Set<{ endsAt: number; giveUp(): void }>();
  #isTicking = false;

  constructor(host: Host) {
    this.#host = host;
  }

  /** Resolves to `LATE` if `work` takes longer than about `ms`. */
  within<T>(ms: number, work: Promise<T>): Promise<T | typeof LATE> {
    return new Promise((resolve, reject) => {
      const wait = { endsAt: Date.now() + ms, giveUp: () => resolve(LATE) };
      this.#waits.add(wait);
      work.then(resolve, reject).finally(() => this.#waits.delete(wait));
      if (!this.#isTicking) this.#tick();
    });
  }

  #tick(): void {
    for (const wait of this.#waits) {
      if (Date.now() >= wait.endsAt && this.#waits.delete(wait)) wait.giveUp();
    }
    this.#isTicking = this.#waits.size > 0;
    if (this.#isTicking) this.#host.after(TICK_MS, () => this.#tick());
  }
}
