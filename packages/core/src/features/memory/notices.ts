import type { Services } from "../../services.ts";
import type { SessionView } from "../../session/view.ts";
import type { Database } from "../../store/driver.ts";
import {
  type Change,
  changeBefore,
  changesBetween,
  logPosition,
  type MemoryState,
  PROFILE,
} from "../../store/memories.ts";
import { isUsersRule } from "./provenance.ts";

const binds = (state: MemoryState | undefined): boolean => state?.status === "active" && isUsersRule(state);

function noticeOf(change: Change, before: MemoryState | undefined): string | undefined {
  const { memoryId: id, content, status } = change;
  const isSame = before?.status === status && before.content === content;
  const forget = `/ctx-memory forget ${id} takes it back.`;
  if (change.projectId === PROFILE) {
    return status === "active" && !isSame ? `New habit #${id}, for every project: "${content}" ${forget}` : undefined;
  }
  if (binds(change) && before && binds(before)) {
    const replaced = content.includes(before.content) ? "" : ` It was: "${before.content}"`;
    return isSame ? undefined : `Rule #${id} now reads: "${content}"${replaced} /ctx-memory edits it.`;
  }
  if (binds(change)) return `New rule #${id}: "${content}" ${forget}`;
  if (!binds(before) || status === "merged") return undefined;
  const remedy =
    status === "active" ? "/ctx-memory shows what replaced it." : `/ctx-memory confirm ${id} brings it back.`;
  return `Rule #${id} no longer binds: "${before?.content}" ${remedy}`;
}

/** Wraps a write, so that the user hears of each rule that it makes or ends, and of each new habit. */
export function withRuleNotices<T>(
  services: Services,
  { projectId, id: sessionId }: Pick<SessionView, "projectId" | "id">,
  work: (db: Database) => T,
): (db: Database) => T {
  function tell(db: Database, after: number, through: number): void {
    // A store writes what is queued as it closes, and by then there is nobody to tell.
    if (services.store.isClosed) return;
    const changes = changesBetween(db, projectId, after, through);
    // One write may change a memory in steps, and only the outcome is true.
    for (const change of new Map(changes.map((own) => [own.memoryId, own])).values()) {
      const text = noticeOf(change, changeBefore(db, { memoryId: change.memoryId, id: after + 1 }));
      if (text) services.notifyOnce(`memory change ${change.id}`, { level: "info", text, sessionId });
    }
  }
  return (db) => {
    const after = logPosition(db, projectId);
    const result = work(db);
    const through = logPosition(db, projectId);
    // This runs once the transaction has ended, and so finds nothing if that was rolled back.
    queueMicrotask(() => services.guarded("telling of rules", () => tell(db, after, through)));
    return result;
  };
}
