import type { SessionHttpResponse, SessionRetry } from "@opencode/plugin/promise/session";
import type { Sessions } from "./sessions.ts";

const RETRYING = "Magic Context is sending the request again in a form that the provider accepts.";

/** Where the engine can make a refused request pass, has the host try it again. */
export class Recovery {
  #sessions: Sessions;
  #verdicts = new Map<string, "retry" | "give up">();

  constructor(sessions: Sessions) {
    this.#sessions = sessions;
  }

  /** The host would answer an overflow with one compaction and never show us the error, so it is given another. */
  async onResponse(exchange: SessionHttpResponse): Promise<void> {
    const { sessionID, kind, response } = exchange;
    if (response.ok || kind !== "primary" || this.#verdicts.get(sessionID) === "give up") return;
    const session = await this.#sessions.open(sessionID);
    const refusals = session.state.refusals;
    if (session.onProviderError(`${response.status} ${await response.clone().text()}`)) {
      this.#verdicts.set(sessionID, "retry");
      exchange.response = Response.json({ error: { message: RETRYING } }, { status: 400 });
    } else if (session.state.refusals < refusals) this.#verdicts.set(sessionID, "give up");
  }

  onRetry(retry: SessionRetry): void {
    if (this.#verdicts.get(retry.sessionID) !== "retry") return;
    this.#verdicts.delete(retry.sessionID);
    retry.decision = { retry: true, delay: 0 };
  }

  onIdle(sessionId: string): void {
    this.#verdicts.delete(sessionId);
  }
}
