import { setTimeout as sleep } from "node:timers/promises";
import type { AssistantMessage, UserMessage } from "@opencode-ai/sdk/v2";
import { HIDDEN_AGENT } from "../common.ts";
import { errorText } from "./api.ts";
import type { Asked, Parts } from "./requests.ts";

const RETRY_MS = 20;
const MOST_TRIES = 100;

/** The host ends a turn at a refusal. Where the engine can make the request pass, this takes the turn up again. */
export class Resumer {
  #parts: Parts;
  #refused = new Set<string>();
  #resent = new Map<string, UserMessage>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  onError(sessionId: string): void {
    this.#refused.add(sessionId);
  }

  /** A fork replays the failed steps of its origin too, but with no error event before them. */
  async onStepEnd(step: AssistantMessage): Promise<void> {
    const { api, sessions } = this.#parts;
    const { sessionID, error } = step;
    if (!this.#refused.delete(sessionID) || !error || step.agent === HIDDEN_AGENT || step.summary) return;
    const session = await sessions.open(sessionID);
    const retry = session.onProviderError(`${errorText(error)}\n${Object(error.data).responseBody ?? ""}`);
    // A subagent's parent has been given the error already, and would not wait for its report.
    if (!retry || session.isSubagent) return;

    const path = `/session/${sessionID}/message`;
    await this.#untilAccepted(() => api.call("DELETE", `${path}/${step.id}`));
    const [newest] = await api.messages(sessionID, 1);
    const askedId = newest?.info.role === "user" ? newest.info.id : step.parentID;
    const { info } = await api.call<Asked>("GET", `${path}/${askedId}`);
    this.#resent.set(info.id, info);
    const { id: messageID, agent, model } = info;
    await api.call("POST", `/session/${sessionID}/prompt_async`, {
      messageID,
      agent,
      model,
      variant: model.variant,
      parts: [],
    });
  }

  /** Prompting under a message's own id adds nothing to it, but would date it anew. */
  onPrompt(message: UserMessage, parts: unknown[]): void {
    const original = this.#resent.get(message.id);
    if (!this.#resent.delete(message.id)) return;
    Object.assign(message, original);
    parts.length = 0;
  }

  /** The host refuses until it has wound the turn up, which is a moment after it first says that it is idle. */
  async #untilAccepted(work: () => Promise<unknown>, tries = MOST_TRIES): Promise<void> {
    try {
      await work();
    } catch (error) {
      if (tries === 1) throw error;
      await sleep(RETRY_MS);
      await this.#untilAccepted(work, tries - 1);
    }
  }
}
