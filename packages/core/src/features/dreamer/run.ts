import { messageOf } from "../../basics/errors.ts";
import { sumOf } from "../../basics/numbers.ts";
import { type DreamRun, deleteDreamRun, insertDreamRun, saveDreamRun } from "../../store/dreams.ts";
import type { Database } from "../../store/driver.ts";
import { withLease } from "../../store/leases.ts";
import { changesOfRun } from "../../store/memories.ts";
import type { Project } from "../../store/projects.ts";
import { formatTokens, plural } from "../../text/format.ts";
import { type Agent, AgentFailure } from "./agent.ts";
import { Dream } from "./dream.ts";

const CALL_TIMEOUT_MS = 600_000;

export type DreamTask = [name: string, work: (dream: Dream) => Promise<void>];

export interface DreamOrder extends Pick<Agent, "session" | "signal"> {
  project: Pick<Project, "id" | "root">;
  cause: DreamRun["cause"];
  tasks: readonly DreamTask[];
}

/** Undefined if another dream of the project is running. A run that found nothing to do is not stored. */
export function runDream(owner: Agent["owner"], order: DreamOrder): Promise<DreamRun | undefined> {
  const { store, log } = owner;
  const { project, cause, session, signal } = order;
  const { id: projectId, root } = project;
  const agent: Agent = { name: "dreamer", owner, projectId, session, signal, timeoutMs: CALL_TIMEOUT_MS };

  return withLease(store, `dreamer ${projectId}`, CALL_TIMEOUT_MS * 2, async (confirm) => {
    const startedAt = Date.now();
    const id = await store.write((db) => insertDreamRun(db, projectId, cause, startedAt));
    const run: DreamRun = { id, projectId, cause, startedAt, endedAt: null, tasks: [] };
    let failures = 0;
    for (const [task, work] of order.tasks) {
      // One task may be beyond a model. A second failure means that the model is the trouble.
      if (signal.aborted || failures === 2) break;
      const dream = new Dream({ id, agent, root, confirm }, task);
      const { report } = dream;
      await work(dream).catch((error) => {
        if (!(error instanceof AgentFailure || signal.aborted)) log.error(`the dreamer's ${task} failed`, error);
        report.error = messageOf(error);
        failures++;
      });
      const changed = store.read((db) => changesOfRun(db, id)).some((change) => change.task === task);
      if (changed || report.calls > 0 || report.error || report.remarks.length > 0) run.tasks.push(report);
      await store.write((db) => saveDreamRun(db, run));
    }
    run.endedAt = Date.now();
    await store.write((db) => (run.tasks.length > 0 ? saveDreamRun(db, run) : deleteDreamRun(db, id)));
    return run;
  });
}

const DEEDS: Record<string, string> = { write: "wrote", update: "rewrote", merge: "merged", archive: "archived" };

export function describeRun(db: Database, { id, tasks }: DreamRun): string {
  if (tasks.length === 0) return "Nothing new needs tidying, so no model was called.";
  const changes = changesOfRun(db, id);
  const lines = tasks.map(({ task, tokens, remarks, error, unchecked }) => {
    const batches = Map.groupBy(
      changes.filter((change) => change.task === task),
      ({ batch }) => batch,
    );
    const deeds = [...batches.values()].map(
      (own) => `${DEEDS[own[0]?.action ?? ""] ?? "confirmed"} #${own.map(({ memoryId }) => memoryId).join(" + #")}`,
    );
    const said = [...deeds, ...remarks, ...(error ? [`failed (${error})`] : [])].join(", ") || "no change";
    const left = unchecked ? `; ${plural(unchecked, "memory remains", "memories remain")} unchecked` : "";
    return `${task}: ${said}; ${formatTokens(tokens)} tokens${left}`;
  });
  const allCalls = sumOf(tasks, ({ calls }) => calls);
  const cost = `${plural(allCalls, "call")}, ${formatTokens(sumOf(tasks, ({ tokens }) => tokens))} tokens`;
  const undo = changes.length > 0 ? ["/ctx-dream undo takes back its changes to memory."] : [];
  return [`Dream ${id} has ended: ${cost}.`, ...lines, ...undo].join("\n");
}
