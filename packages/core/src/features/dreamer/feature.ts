import { git } from "../../basics/git.ts";
import type { Services } from "../../services.ts";
import type { Feature } from "../../session/feature.ts";
import type { DreamRun } from "../../store/dreams.ts";
import { dreamCommand } from "./command.ts";
import type { DreamOrder, DreamTask } from "./run.ts";
import { claimDream, type Window, windowAt } from "./schedule.ts";

/** A host that answers one prompt and exits should start no dream. */
const FIRST_LOOK_MS = 20_000;
/** Timers stand still while a machine sleeps, so the clock is read again this often. */
const LONGEST_WAIT_MS = 30 * 60_000;

/** The tasks are loaded with the first dream, since most processes have none. */
export function dreamerFeature(services: Services, loadTasks: () => Promise<DreamTask[]>): Feature | undefined {
  const { store, log } = services;
  const { disable, model, schedule } = services.settings.dreamer;
  if (disable) return undefined;
  const closing = new AbortController();
  const running = new Set<Promise<unknown>>();
  let timer: ReturnType<typeof setTimeout> | undefined;

  async function dream(order: Omit<DreamOrder, "signal" | "tasks">): Promise<DreamRun | undefined> {
    const { runDream } = await import("./run.ts");
    const run = runDream(services, { ...order, tasks: await loadTasks(), signal: closing.signal });
    running.add(run);
    return run.finally(() => running.delete(run));
  }

  async function dreamIfDue(window: Window): Promise<void> {
    const project = await services.project;
    const head = (await git(project.root, "rev-parse", "HEAD")) ?? "";
    if (!(await store.write((db) => claimDream(db, project.id, window, head)))) return;
    const error = (await dream({ project, cause: "schedule" }))?.tasks.find((task) => task.error)?.error;
    if (error && !closing.signal.aborted) {
      services.notifyOnce("dreamer", { level: "warning", text: `The dreamer could not finish: ${error}` });
    }
  }

  function look(): void {
    const now = services.clock();
    const window = windowAt(schedule, now);
    if (window.start <= now) {
      dreamIfDue(window).catch((error) => closing.signal.aborted || log.error("a scheduled dream failed", error));
    }
    timer = setTimeout(look, Math.min(LONGEST_WAIT_MS, (window.start > now ? window.start : window.end) - now)).unref();
  }
  if (model && schedule) timer = setTimeout(look, FIRST_LOOK_MS).unref();

  return {
    commands: [
      dreamCommand((session) =>
        dream({ project: { id: session.projectId, root: session.directory }, cause: "user", session }),
      ),
    ],
    async close() {
      clearTimeout(timer);
      closing.abort();
      await Promise.allSettled(running);
    },
  };
}
