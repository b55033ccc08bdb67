import { clamp, InputError, opening } from "@magic-context/core/display";
import type { Range } from "@magic-context/core/history";
import { basisOf, COMPARTMENT_TYPES, History, stepEnd } from "@magic-context/core/history";
import { insertCompartment, readSession } from "@magic-context/core/store";
import { toolsOfHost } from "../host-tools.ts";
import { openCodeFiles } from "./opencode.ts";
import type { PastSession } from "./past-session.ts";
import { piFiles } from "./pi.ts";
import type { ImportRequest } from "./request.ts";
import { importSessions } from "./sessions.ts";

/** Columns vary by version. */
export type OldRow = Record<string, string | number | null | undefined>;

/** A compartment names the host's messages, so its session is imported from the host first. */
export async function importCompartments(
  rows: readonly OldRow[],
  request: ImportRequest,
): Promise<{ added: number; lost: number; projectIds: Set<string> }> {
  const { store, log } = request.workspace;
  const bySession = Map.groupBy(rows, (row) => String(row.session_id));
  const outcome = { added: 0, lost: rows.length, projectIds: new Set<string>() };

  async function attach({ id, byHostId }: PastSession): Promise<void> {
    const session = readSession(store.db, id);
    if (!session) return;
    outcome.projectIds.add(session.projectId);
    const hostTools = toolsOfHost(session.host);
    const { path, chain, retracted } = new History(session, { store, log, clock: Date.now, hostTools });
    const tags = new Map(path.map(({ row }) => [row.key, row.tag]));
    const taken: Range[] = [...chain];
    let lastEnd = 0;
    for (const row of bySession.get(id)?.toSorted((a, b) => Number(a.sequence) - Number(b.sequence)) ?? []) {
      const first = tags.get(byHostId.get(String(row.start_message_id))?.[0]?.key ?? "");
      const last = tags.get(byHostId.get(String(row.end_message_id))?.at(-1)?.key ?? "");
      if (!first || !last) continue;
      outcome.lost--;
      const [start, end] = [Math.max(first, lastEnd + 1), stepEnd(path, last)];
      const anchor = path[end - 1]?.anchor;
      lastEnd = Math.max(lastEnd, end);
      if (!anchor || start > end || taken.some((other) => other.start <= end && start <= other.end)) continue;
      const [title, p1] = [String(row.title ?? ""), String(row.p1 || row.content || "")];
      const compartment = {
        ...anchor,
        ...basisOf(retracted, { start, end }),
        start,
        end,
        title,
        p1,
        generation: 0,
        kind: row.p1 ? ("summary" as const) : ("flat" as const),
        importance: clamp(Number(row.importance) || 50, 1, 100),
        type: COMPARTMENT_TYPES.find((type) => type === row.episode_type) ?? "other",
        p2: String(row.p2 || p1),
        p3: String(row.p3 || opening(p1, 200)),
        p4: String(row.p4 || title),
      };
      await store.write((db) => insertCompartment(db, session.rootId ?? "", compartment, Date.now()));
      outcome.added++;
    }
  }

  for (const files of rows.length > 0 ? [openCodeFiles, piFiles] : []) {
    const only = { ids: new Set(bySession.keys()), onArchived: attach };
    try {
      await importSessions({ ...request, paths: [] }, files, only);
    } catch (error) {
      // The user may well have just one of the hosts.
      if (!(error instanceof InputError)) throw error;
    }
  }
  return outcome;
}
