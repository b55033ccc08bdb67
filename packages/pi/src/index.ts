import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { messageOf } from "@magic-context/core";
import { registerCommands, registerTools } from "./commands.ts";
import { Conversation } from "./conversation.ts";
import { recoverFromRefusals } from "./recovery.ts";
import { manageRequests } from "./requests.ts";
import { sharedRuntime } from "./runtime.ts";
import { extensionsOf, type Seat, show } from "./seat.ts";
import { OLDEST_PI } from "./version.ts";
import { showStatus } from "./widget.ts";

function manage(conversation: Conversation): void {
  manageRequests(conversation);
  recoverFromRefusals(conversation);
  conversation.on("agent_end", async () => void (await conversation.catchUp()));
  conversation.on("session_tree", async () => void (await conversation.catchUp()));
  registerTools(conversation);
  registerCommands(conversation, showStatus(conversation));
}

function start(seat: Seat): void {
  // Pi does not tell an extension its version, but this method is the newest thing that we cannot do without.
  if (!seat.pi.getSettings) throw new Error(`it needs Pi ${OLDEST_PI} or later. Run \`pi update\`.`);
  const runtime = sharedRuntime();
  try {
    const engine = runtime.enter(seat);
    if (engine) manage(new Conversation(seat, engine));
    engine?.warnOfRivals(extensionsOf(seat));
  } finally {
    // Last, so that our timers stop before the engine does. After a reload the settings are read anew.
    seat.pi.on("session_shutdown", ({ reason }) => runtime.leave(seat, reason === "quit" || reason === "reload"));
  }
}

/** Pi calls this once for each session. What we register depends on the settings of its folder, known at its start. */
export default function magicContext(pi: ExtensionAPI): void {
  let hasStarted = false;
  pi.on("session_start", (_event, ctx) => {
    // Before 1.6, Pi starts a session twice in RPC mode.
    if (hasStarted) return;
    hasStarted = true;
    try {
      start({ id: ctx.sessionManager.getSessionId(), pi, ctx });
    } catch (error) {
      show(ctx, { level: "warning", text: `Magic Context is off: ${messageOf(error)}` });
    }
  });
}
