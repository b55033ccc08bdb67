import { type Engine, longestRunMs } from "@magic-context/core";
import type { Session as HostSession } from "@opencode-ai/sdk/v2";
import type { Api } from "./api.ts";
import { HIDDEN_AGENT, hiddenAgentOf } from "./hidden-agent.ts";

const FIRST_SWEEP_MS = 3000;
const SWEEP_INTERVAL_MS = 60_000;
/** Longer than any one call of an agent other than the historian may take. */
const OTHER_AGENTS_AGE_MS = 15 * 60_000;
const MOST_SESSIONS_LISTED = 10_000;

/**
 * Removes the hidden agent's sessions by age alone: the host may still be writing to one whose call has returned,
 * and another process may be running it.
 */
export class Sweep {
  #api: Api;
  #engine: Engine;
  #timer: NodeJS.Timeout | undefined;
  #stopped: boolean;

  constructor(api: Api, engine: Engine) {
    this.#api = api;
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
    const query = `scope=project&search=${HIDDEN_AGENT}&limit=${MOST_SESSIONS_LISTED}`;
    for (const session of await this.#api.call<HostSession[]>("GET", `/session?${query}`)) {
      const agent = hiddenAgentOf(session);
      if (!agent || this.#stopped) continue;
      const ageMs =
        agent === "historian" ? longestRunMs(settings) : Math.max(OTHER_AGENTS_AGE_MS, settings.sidekick.timeout_ms);
      if (Date.now() - session.time.updated > ageMs) await this.#api.call("DELETE", `/session/${session.id}`);
      else this.schedule();
    }
  }
}
