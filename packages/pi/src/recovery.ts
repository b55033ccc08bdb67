import { setTimeout as sleep } from "node:timers/promises";
import { compactionOf } from "./compaction.ts";
import type { Conversation } from "./conversation.ts";
import { RETRY_TYPE } from "./dialect.ts";

const IDLE_POLL_MS = 50;
const RETRY = { customType: RETRY_TYPE, content: "[The last request was sent again.]", display: false };

/** Answers Pi's compactions, and keeps a turn going after a refusal that a fold can mend. */
export function recoverFromRefusals(conversation: Conversation): void {
  const { pi, on } = conversation;
  let refusal: { isOverflow: boolean; retry: boolean } | undefined;
  let hadInstructions = false;

  on("agent_start", () => {
    refusal = undefined;
  });

  // Pi itself tries again only after an overflow, only once, and only if it has enough to compact.
  on("agent_end", async ({ messages }) => {
    const reply = messages.findLast((message) => message.role === "assistant");
    if (reply?.stopReason !== "error") return;
    const session = await conversation.session();
    const retry = session.onProviderError(reply.errorMessage ?? "");
    refusal = { retry, isOverflow: session.view.state.demand === "overflow" };
    if (retry) pi.sendMessage(RETRY, { triggerTurn: true, deliverAs: "steer" });
  });

  on("session_before_compact", async (event) => {
    const { reason } = event;
    const gaveUp = reason === "overflow" && refusal?.isOverflow && !refusal.retry;
    if (reason === "threshold" || gaveUp) return { cancel: true };
    const session = await conversation.catchUp();
    if (reason === "manual") await session.controls.flush();
    hadInstructions = Boolean(event.customInstructions);
    const compaction = compactionOf(
      session,
      conversation.model,
      event.branchEntries,
      event.preparation.firstKeptEntryId,
    );
    return compaction ? { compaction } : { cancel: true };
  });

  on("session_compact", () => {
    if (!hadInstructions) return;
    hadInstructions = false;
    // Pi clears the screen once every handler has returned, so this must come later.
    void conversation.engine.guardedAsync("telling of unused instructions", async () => {
      do await sleep(IDLE_POLL_MS, undefined, { ref: false });
      while (conversation.isOpen && !conversation.ctx.isIdle());
      const text = "No model writes this summary, so the instructions were not used.";
      if (conversation.isOpen) conversation.engine.notify({ level: "info", text, sessionId: conversation.info.id });
    });
  });
}
