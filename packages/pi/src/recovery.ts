import { setTimeout as sleep } from "node:timers/promises";
import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { CompactionResult, SessionBeforeCompactEvent } from "@earendil-works/pi-coding-agent";
import { compactionOf } from "./compaction.ts";
import type { Conversation } from "./conversation.ts";
import { RETRY_TYPE } from "./dialect.ts";

/** Pi 0.74 does not say whether it will try again by itself. It begins to within this time. */
const OLD_PI_RETRY_WAIT_MS = 300;

/** Answers Pi's compactions, and keeps a turn going after a refusal that a fold can mend. */
export class Recovery {
  #conversation: Conversation;
  #refusal: "retry" | "final" | undefined;
  #thresholdCheckDue = false;

  constructor(conversation: Conversation) {
    this.#conversation = conversation;
  }

  /** Pi checks its threshold before a prompt, and after a run. */
  onInput(): void {
    this.#thresholdCheckDue = true;
  }

  onRunStart(): void {
    this.#refusal = undefined;
    this.#thresholdCheckDue = false;
  }

  /** Pi itself tries again only after an overflow, only once, and only if it has enough to compact. */
  async onRunEnd(reply: AssistantMessage | undefined): Promise<void> {
    const { engine, isOldPi } = this.#conversation;
    this.#thresholdCheckDue = reply?.stopReason !== "aborted";
    if (reply?.stopReason !== "error") return;
    const session = await this.#conversation.session();
    if (session.onProviderError(reply.errorMessage ?? "")) this.#refusal = "retry";
    else if (session.state.demand === "overflow") this.#refusal = "final";
    if (isOldPi) void sleep(OLD_PI_RETRY_WAIT_MS, 0, { ref: false }).then(() => engine.guarded("a retry", this.#retry));
    else this.#retry();
  }

  async onCompaction(event: SessionBeforeCompactEvent): Promise<{ cancel?: boolean; compaction?: CompactionResult }> {
    const reason = event.reason ?? this.#reasonOfOldPi(event);
    const refusal = this.#refusal;
    this.#thresholdCheckDue = false;
    if (reason === "threshold") return { cancel: true };
    this.#refusal = undefined;
    if (reason === "overflow" && refusal === "final") return { cancel: true };
    const { model } = this.#conversation;
    const session = await this.#conversation.catchUp();
    if (reason === "manual") session.flush();
    const compaction = compactionOf(session, model, event.branchEntries, event.preparation.firstKeptEntryId);
    return compaction ? { compaction } : { cancel: true };
  }

  #retry = (): void => {
    if (this.#refusal !== "retry") return;
    const message = { customType: RETRY_TYPE, content: "[The last request was sent again.]", display: false };
    this.#conversation.pi.sendMessage(message, { triggerTurn: true, deliverAs: "steer" });
  };

  #reasonOfOldPi({ preparation }: SessionBeforeCompactEvent): SessionBeforeCompactEvent["reason"] {
    const { settings, tokensBefore } = preparation;
    if (!this.#thresholdCheckDue || !settings.enabled) return "manual";
    if (this.#refusal) return "overflow";
    const windowTokens = this.#conversation.model.windowTokens ?? 0;
    return tokensBefore > windowTokens - settings.reserveTokens ? "threshold" : "manual";
  }
}
