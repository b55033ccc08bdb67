import { BackgroundCalls } from "./background/calls.ts";
import type { Models } from "./background/completion.ts";
import type { Log } from "./basics/log.ts";
import type { Settings } from "./config/schema.ts";
import type { HostTools } from "./conversation/host-tools.ts";
import { currentProject, identifyProject } from "./store/identify.ts";
import type { Project } from "./store/projects.ts";
import type { Store } from "./store/store.ts";

export interface Notice {
  text: string;
  level: "info" | "warning";
  sessionId?: string;
}

export interface ServiceOptions {
  /** The folder that the agent works in. */
  directory: string;
  /** It may serve several folders, so whoever opened it closes it. */
  store: Store;
  settings: Settings;
  models: Models;
  hostTools: HostTools;
  /** Shows the user a line. It must never reach the model or start a turn. */
  notify(notice: Notice): void;
  log: Log;
  /** The time in milliseconds. The system's by default. */
  clock?: () => number;
}

/** What the sessions, jobs and features of one folder share. It knows none of them. */
export class Services {
  readonly directory: string;
  readonly store: Store;
  readonly settings: Settings;
  readonly log: Log;
  readonly hostTools: HostTools;
  readonly clock: () => number;
  /** Features call them through `calls`. */
  readonly models: Models;
  readonly calls: BackgroundCalls;
  #identified: Promise<Project>;
  #show: ServiceOptions["notify"];
  #said = new Set<string>();

  constructor({
    directory,
    store,
    settings,
    models,
    hostTools,
    notify,
    log,
    clock = () => Date.now(),
  }: ServiceOptions) {
    this.directory = directory;
    this.store = store;
    this.settings = settings;
    this.log = log;
    this.hostTools = hostTools;
    this.clock = clock;
    this.models = models;
    this.#show = notify;
    this.calls = new BackgroundCalls({ models, store, settings, log, clock });
    this.#identified = identifyProject(store, directory, settings.projects.join);
    // It fails only if the store has closed meanwhile, when perhaps nothing waits for it.
    this.#identified.catch(() => {});
  }

  /** The folder's project as it is now. Projects can be joined or parted while a host runs. */
  get project(): Promise<Project> {
    return this.#identified.then(
      (project) =>
        this.guarded("reading the project", () => this.store.read((db) => currentProject(db, project))) ?? project,
    );
  }

  notify(notice: Notice): void {
    this.log[notice.level === "warning" ? "warn" : "info"](notice.text);
    this.guarded("a notice", () => this.#show(notice));
  }

  notifyOnce(key: string, notice: Notice): void {
    if (this.#said.has(key)) return;
    this.#said.add(key);
    this.notify(notice);
  }

  /** Logs an error instead of throwing it, since none of ours may reach a host. */
  guarded<T>(what: string, work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      this.log.error(`${what} failed`, error);
      return undefined;
    }
  }

  async guardedAsync<T>(what: string, work: () => T | Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      this.log.error(`${what} failed`, error);
      return undefined;
    }
  }
}
