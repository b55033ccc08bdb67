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
  #refusal: { isOverflow: boolean; retry: boolean } | undefined;
  #retryTimer: NodeJS.Timeout | undefined;
  #thresholdCheckDue = false;

  constructor(conversation: Conversation) {
    this.#conversation = conversation;
  }

  /** Pi checks its threshold before a prompt, and after a run. */
  onInput(): void {
    this.#thresholdCheckDue = true;
  }

  onRunStart(): void {
    this.cancelRetry();
    this.#refusal = undefined;
    this.#thresholdCheckDue = false;
  }

  cancelRetry(): void {
    clearTimeout(this.#retryTimer);
    this.#retryTimer = undefined;
  }

  /** Pi itself tries again only after an overflow, only once, and only if it has enough to compact. */
  async onRunEnd(reply: AssistantMessage | undefined): Promise<void> {
    const { engine, isOldPi } = this.#conversation;
    this.#thresholdCheckDue = reply?.stopReason !== "aborted";
    if (reply?.stopReason !== "error") return;
    const session = await this.#conversation.session();
    const retry = session.onProviderError(reply.errorMessage ?? "");
    this.#refusal = { retry, isOverflow: session.state.demand === "overflow" };
    if (!retry) return;
    if (isOldPi) this.#retryTimer = setTimeout(() => engine.guarded("a retry", this.#retry), OLD_PI_RETRY_WAIT_MS);
    else this.#retry();
  }

  async onCompaction(event: SessionBeforeCompactEvent): Promise<{ cancel?: boolean; compaction?: CompactionResult }> {
    const reason = event.reason ?? this.#reasonOfOldPi(event);
    const gaveUp = reason === "overflow" && this.#refusal?.isOverflow && !this.#refusal.retry;
    this.#thresholdCheckDue = false;
    if (reason === "threshold" || gaveUp) return { cancel: true };
    const { model } = this.#conversation;
    const session = await this.#conversation.catchUp();
    if (reason === "manual") session.flush();
    const compaction = compactionOf(session, model, event.branchEntries, event.preparation.firstKeptEntryId);
    this.#retryTimer?.refresh();
    return compaction ? { compaction } : { cancel: true };
  }

  #retry = (): void => {
    this.#retryTimer = undefined;
    const message = { customType: RETRY_TYPE, content: "[The last request was sent again.]", display: false };
    this.#conversation.pi.sendMessage(message, { triggerTurn: true, deliverAs: "steer" });
  };

  #reasonOfOldPi({ preparation }: SessionBeforeCompactEvent): SessionBeforeCompactEvent["reason"] {
    const { settings, tokensBefore } = preparation;
    if (!this.#thresholdCheckDue || !settings.enabled) return "manual";
    if (this.#refusal?.isOverflow) return "overflow";
    const windowTokens = this.#conversation.model.windowTokens ?? 0;
    return tokensBefore > windowTokens - settings.reserveTokens ? "threshold" : "manual";
  }
}
