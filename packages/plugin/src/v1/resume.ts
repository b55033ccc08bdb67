import { setTimeout as sleep } from "node:timers/promises";
import type { AssistantMessage, UserMessage } from "@opencode-ai/sdk/v2";
import { HIDDEN_AGENT } from "../hidden-calls.ts";
import { errorText } from "./api.ts";
import type { Parts } from "./sessions.ts";

const RETRY_MS = 20;
const MOST_TRIES = 100;

/** The host refuses until it has wound the turn up, which is a moment after it first says that it is idle. */
function untilAccepted(work: () => Promise<void>, tries = MOST_TRIES): Promise<void> {
  return tries === 1 ? work() : work().catch(() => sleep(RETRY_MS).then(() => untilAccepted(work, tries - 1)));
}

/** The host ends a turn at a refusal. Where the engine can make the request pass, this takes the turn up again. */
export function createResumer({ api, sessions }: Parts) {
  const refused = new Set<string>();
  const resent = new Map<string, UserMessage>();

  return {
    onError: (sessionId: string): void => void refused.add(sessionId),

    /** A fork replays the failed steps of its origin too, but with no error event before them. */
    async onStepEnd(step: AssistantMessage): Promise<void> {
      const { sessionID, error } = step;
      if (!refused.delete(sessionID) || !error || step.agent === HIDDEN_AGENT || step.summary) return;
      const session = await sessions.open(sessionID);
      const { statusCode = "", responseBody = "" } = Object(error.data);
      const retry = session.onProviderError(`${statusCode} ${errorText(error)}\n${responseBody}`);
      // A subagent's parent has been given the error already, and would not wait for its report.
      if (!retry || session.view.isSubagent) return;

      await untilAccepted(() => api.removeMessage(sessionID, step.id));
      const [newest] = await api.messages(sessionID, 1);
      const asked = newest?.info.role === "user" ? newest : await api.message(sessionID, step.parentID);
      const info = asked.info as UserMessage;
      resent.set(info.id, info);
      const { id: messageID, agent, model } = info;
      await api.promptAsync(sessionID, { messageID, agent, model, variant: model.variant, parts: [] });
    },

    /** Prompting under a message's own id adds nothing to it, but would date it anew. */
    onPrompt(message: UserMessage, parts: unknown[]): void {
      const original = resent.get(message.id);
      if (!resent.delete(message.id)) return;
      Object.assign(message, original);
      parts.length = 0;
    },
  };
}
