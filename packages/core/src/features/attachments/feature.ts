import { setImmediate } from "node:timers/promises";
import { afterFailure, CLOSED, isOpen, isWaiting } from "../../background/breaker.ts";
import { modelsFor } from "../../background/calls.ts";
import type { Attachment } from "../../conversation/message.ts";
import { limitsOf } from "../../prompt/budgets.ts";
import { isSecretsFile } from "../../secrets/files.ts";
import type { Services } from "../../services.ts";
import type { Feature } from "../../session/feature.ts";
import type { SessionView } from "../../session/view.ts";
import { readSheet, saveSheet } from "../../store/attachments.ts";
import { canRead, sheetQuestion } from "./sheet.ts";

/** Attachments of older entries are not described, since a long imported history must cost nothing unasked. */
const RECENT_ENTRIES = 40;
/** Each attachment that waits for its description holds its bytes in memory. */
const MOST_WAITING = 40;

/** Describes images and documents in the background, once for each content. No fold waits for it. */
export function attachmentsFeature(services: Services): Feature | undefined {
  if (!services.settings.attachment_memory.enabled) return undefined;
  const { store, calls, settings, clock } = services;
  const sheetOf = ({ hash = "" }: Attachment): string | undefined => store.read((db) => readSheet(db, hash));
  let queue = Promise.resolve();
  let waiting = 0;
  let closed = false;
  let breaker = CLOSED;

  async function describe(session: SessionView, file: Attachment): Promise<string | undefined> {
    if (isSecretsFile(file.name ?? "")) return undefined;
    if (isOpen(breaker) && isWaiting(breaker, clock())) return undefined;
    const own = session.state.last?.model.id;
    for (const id of new Set([...modelsFor(settings.historian, own), own ?? []].flat())) {
      const model = await calls.model(id);
      if (!model || !canRead(model, file)) continue;
      const answer = await calls.ask({
        ...sheetQuestion(file, limitsOf(model, settings).windowTokens),
        agent: "attachments",
        model: id,
        sessionId: session.id,
        projectId: session.projectId,
        thinkingLevel: settings.historian.thinking_level,
        timeoutMs: settings.historian_timeout_ms,
      });
      breaker = answer.outcome === "ok" ? CLOSED : afterFailure(breaker, answer, clock());
      if (answer.outcome === "ok") return answer.value;
    }
    return undefined;
  }

  async function remember(session: SessionView, entryId: string, file: Attachment): Promise<void> {
    // The request that brought the attachment goes first, and names the session's model.
    await setImmediate();
    const sheet = closed ? undefined : (sheetOf(file) ?? (await describe(session, file)));
    if (sheet) await store.write((db) => saveSheet(db, file.hash ?? "", entryId, sheet));
  }

  return {
    attachment: sheetOf,
    onEntries(session, added) {
      for (const [entry, live] of session.isSubagent ? [] : added.slice(-RECENT_ENTRIES)) {
        for (const [index, file] of (entry.message.attachments ?? []).entries()) {
          const data = live.attachments?.[index]?.data;
          if (!data || waiting >= MOST_WAITING) continue;
          waiting++;
          queue = queue
            .then(() => remember(session, entry.id, { ...file, data }))
            .catch((error) => services.log.error("describing an attachment failed", error))
            .then(() => void waiting--);
        }
      }
    },
    close() {
      closed = true;
      return queue;
    },
  };
}
