// A plan may quote another session, as "where we left off" does. The quote must not outlast that session.
import { unpack } from "./packing.ts";
import { sessionLabel } from "./sessions.ts";
import type { Store } from "./store.ts";

const PLANS_PER_WRITE = 20;

export interface GoneSession {
  id: string;
  projectId: string;
  createdAt: number;
}

interface PlanRow {
  rootId: string;
  value: Uint8Array;
}

async function dropInProject(store: Store, projectId: string, gone: readonly GoneSession[]): Promise<void> {
  const labels = gone.map(({ id }) => sessionLabel(id));
  const plans = store.read((db) =>
    db.all<{ id: number }>(
      `SELECT rowid AS id FROM marks WHERE root_id IN (SELECT root_id FROM sessions WHERE project_id = ?)
         AND kind = 'plan' AND created_at >= ?`,
      projectId,
      gone.reduce((earliest, { createdAt }) => Math.min(earliest, createdAt), Infinity),
    ),
  );
  for (let start = 0; start < plans.length; start += PLANS_PER_WRITE) {
    await store.write((db) => {
      for (const { id } of plans.slice(start, start + PLANS_PER_WRITE)) {
        const plan = db.get<PlanRow>(
          "SELECT root_id AS rootId, value FROM marks WHERE rowid = ? AND kind = 'plan'",
          id,
        );
        const carried = JSON.stringify(plan ? unpack(plan.value) : "").match(
          /<ctx-(left-off|last-words)\b.*?<\/ctx-\1>/g,
        );
        if (!carried?.some((text) => labels.some((label) => text.includes(label)))) continue;
        db.run("DELETE FROM marks WHERE rowid = ?", id);
        // A host that has the session open then reads it again.
        db.run("UPDATE sessions SET updated_at = updated_at + 1 WHERE root_id = ?", plan?.rootId);
      }
    });
  }
}

/** Deletes the plans that quote these sessions. A session that loses its plan folds once, from what is stored now. */
export async function dropPlansQuoting(store: Store, gone: readonly GoneSession[]): Promise<void> {
  for (const [projectId, sessions] of Map.groupBy(gone, (session) => session.projectId)) {
    await dropInProject(store, projectId, sessions);
  }
}
