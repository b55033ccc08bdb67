import { clamp } from "../../basics/numbers.ts";
import type { Services } from "../../services.ts";
import { syncCommits } from "./commits.ts";
import { searchOf } from "./search.ts";

/** Work waits for a pause in the session, but not for ever in a tool loop that has none. */
const QUIET_MS = 1000;
const LONGEST_WAIT_MS = 30_000;
const COMMITS_EVERY_MS = 60_000;

/** Keeps the index, the commits and the vectors up to date in the background. With nothing new it does nothing. */
export class Upkeep {
  #services: Services;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #dueAt = Infinity;
  #commitsReadAt = 0;
  #projectIds = new Set<string>();
  #closed = false;

  constructor(services: Services) {
    this.#services = services;
  }

  schedule(projectId: string): void {
    if (this.#closed) return;
    this.#projectIds.add(projectId);
    this.#dueAt = Math.min(this.#dueAt, Date.now() + LONGEST_WAIT_MS);
    clearTimeout(this.#timer);
    const run = (): Promise<void> => this.#run().catch((error) => this.#failed("indexing", error));
    this.#timer = setTimeout(run, clamp(this.#dueAt - Date.now(), 0, QUIET_MS)).unref();
  }

  async readCommits(): Promise<void> {
    const { store, settings, project } = this.#services;
    const options = settings.memory.git_commit_indexing;
    if (!options.enabled) return;
    this.#commitsReadAt = Date.now();
    await syncCommits(store, await project, options).catch((error) => this.#failed("reading commits", error));
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#timer);
    searchOf(this.#services).close();
  }

  async #run(): Promise<void> {
    const search = searchOf(this.#services);
    this.#dueAt = Infinity;
    if (Date.now() - this.#commitsReadAt > COMMITS_EVERY_MS) await this.readCommits();
    await search.catchUp();
    for (const projectId of this.#projectIds) await search.embed(projectId);
  }

  #failed(what: string, error: unknown): void {
    if (!this.#closed) this.#services.log.error(`${what} failed`, error);
  }
}
