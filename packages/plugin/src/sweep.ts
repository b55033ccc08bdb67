import { type Engine, longestRunMs } from "@magic-context/core";

const FIRST_SWEEP_MS = 3000;
const SWEEP_INTERVAL_MS = 60_000;
/** Longer than any one call of an agent other than the historian may take. */
const OTHER_AGENTS_AGE_MS = 15 * 60_000;

/** The sessions of background calls, as a host keeps them. */
export interface HiddenSessions {
  list(): Promise<{ id: string; agent: unknown; updatedAt: number }[]>;
  remove(id: string): Promise<unknown>;
}

/**
 * Removes the hidden agent's sessions by age alone: the host may still be writing to one whose call has returned,
 * and another process may be running it.
 */
export class Sweep {
  #sessions: HiddenSessions;
  #engine: Engine;
  #timer: NodeJS.Timeout | undefined;
  #stopped: boolean;

  constructor(sessions: HiddenSessions, engine: Engine) {
    this.#sessions = sessions;
    this.#engine = engine;
    this.#stopped = engine.settings.keep_subagents;
    this.schedule(FIRST_SWEEP_MS);
  }

  schedule(delayMs = SWEEP_INTERVAL_MS): void {
    if (this.#stopped) return;
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.#run().catch((error) => this.#engine.log.error("sweeping hidden sessions failed", error));
    }, delayMs).unref();
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }

  async #run(): Promise<void> {
    const { settings } = this.#engine;
    for (const { id, agent, updatedAt } of await this.#sessions.list()) {
      if (!agent || this.#stopped) continue;
      const ageMs =
        agent === "historian" ? longestRunMs(settings) : Math.max(OTHER_AGENTS_AGE_MS, settings.sidekick.timeout_ms);
      if (Date.now() - updatedAt > ageMs) await this.#sessions.remove(id);
      else this.schedule();
    }
  }
}
