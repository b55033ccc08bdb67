import { retryAfterMsOf } from "@magic-context/core";
import type { SessionHttpResponse } from "@opencode/plugin/promise/session";
import type { Parts } from "./sessions.ts";

const RETRYING = "Magic Context is sending the request again in a form that the provider accepts.";

/** Where the engine can make a refused request pass, has the host try it again. */
export async function hookRefusals({ context, engine, calls, sessions }: Parts): Promise<void> {
  const retrying = new Set<string>();
  /** Until their next prompt, or the host's own compaction and retry would start our attempts over. */
  const givenUp = new Set<string>();

  async function onRefusal(exchange: SessionHttpResponse): Promise<void> {
    const { sessionID, kind, response } = exchange;
    const error = `${response.status} ${await response.clone().text()}`;
    // The host keeps no error of a prompt that was too long.
    if (calls.requestIn(sessionID)) {
      return calls.fail(sessionID, error, retryAfterMsOf(Object.fromEntries(response.headers)));
    }
    if (kind !== "primary" || givenUp.has(sessionID)) return;
    const session = await sessions.open(sessionID);
    const { refusals } = session.view.state;
    if (session.onProviderError(error)) {
      retrying.add(sessionID);
      // The host would answer an overflow with one compaction and never ask about a retry, so it is given another error.
      exchange.response = Response.json({ error: { message: RETRYING } }, { status: 400 });
    } else if (session.view.state.refusals < refusals) givenUp.add(sessionID);
  }

  await context.session.hook("http.response", async (exchange) => {
    if (!exchange.response.ok) await engine.guardedAsync("reading a refusal", () => onRefusal(exchange));
  });
  await context.session.hook("retry", (retry) => {
    if (calls.requestIn(retry.sessionID)) retry.decision = { retry: false };
    if (retrying.delete(retry.sessionID)) retry.decision = { retry: true, delay: 0 };
  });
  await context.session.hook("prompt", ({ sessionID }) => void givenUp.delete(sessionID));
}
