import { BackgroundCalls } from "../background/calls.ts";
import { ifInTime } from "../background/waiting.ts";
import { conflictWarning } from "../config/conflicts.ts";
import type { Settings } from "../config/schema.ts";
import { DiskFiles } from "../files/disk.ts";
import type { Files } from "../files/port.ts";
import type { Log } from "../log.ts";
import { identifyProject, type Project } from "../store/projects.ts";
import { deleteSession, readSession } from "../store/sessions.ts";
import { Store } from "../store/store.ts";
import { messageOf, Refusal } from "../text/errors.ts";
import { estimateTokens } from "../text/tokens.ts";
import type { Command, CommandResult, Feature, Tool } from "./feature.ts";
import type { Host, Notice, SessionInfo } from "./host.ts";
import { Lessons } from "./lessons.ts";
import { Session } from "./session.ts";
import { jsonSchemaOf, parseArguments } from "./tool-arguments.ts";

const SESSIONS_IN_MEMORY = 12;
const CLOSING_WAIT_MS = 500;

export interface EngineOptions {
  host: Host;
  directory: string;
  settings: Settings;
  storePath: string;
  log: Log;
  /** The disk by default. */
  files?: Files;
  features: readonly ((engine: Engine) => Feature | undefined)[];
}

/** One for each folder that a host has open. */
export class Engine {
  readonly host: Host;
  readonly directory: string;
  readonly settings: Settings;
  readonly log: Log;
  readonly store: Store;
  readonly calls: BackgroundCalls;
  readonly lessons: Lessons = new Lessons(this);
  readonly project: Promise<Project>;
  readonly features: readonly Feature[];
  readonly tools: readonly Tool[];
  readonly commands: readonly Command[];
  /** To append to the host's system prompt, in the same block. */
  readonly guidance: string;
  #sessions = new Map<string, Session>();
  #said = new Set<string>();
  #ownTokens: number | undefined;
  #files: Files | undefined;

  constructor(options: EngineOptions) {
    this.host = options.host;
    this.directory = options.directory;
    this.settings = options.settings;
    this.log = options.log;
    this.#files = options.files;
    const { sqlite, projects } = this.settings;
    this.store = new Store(options.storePath, {
      sqlite,
      onProblem: (text) => this.notifyOnce(text, { text, level: "warning" }),
    });
    this.calls = new BackgroundCalls(this.host.models, this.store, this.settings, this.log);
    this.project = identifyProject(this.store, this.directory, projects.join);
    // It fails only if the store has closed meanwhile, when perhaps nothing waits for it.
    this.project.catch(() => {});
    this.features = options.features.flatMap((create) => create(this) ?? []);
    this.tools = this.features.flatMap((feature) => feature.tools ?? []);
    this.commands = this.features.flatMap((feature) => feature.commands ?? []);
    this.guidance = this.features.flatMap((feature) => feature.guidance ?? []).join(" ");
  }

  /** What our guidance and tool definitions add to every request. */
  get ownTokens(): number {
    this.#ownTokens ??= estimateTokens(
      this.guidance + JSON.stringify(this.tools.map((tool) => [tool.name, tool.description, jsonSchemaOf(tool)])),
    );
    return this.#ownTokens;
  }

  async session(info: SessionInfo): Promise<Session> {
    const project = await this.project;
    this.guarded("checking the store", () => this.store.checkFormat());
    // A stale one is opened afresh, as after a restart.
    if (this.guarded("reading a session", () => this.#sessions.get(info.id)?.history.isStale)) this.#drop(info.id);
    const session = this.#sessions.get(info.id) ?? this.#open(info, project);
    session.selectedModelId = info.modelId;
    if (info.title) session.history.row.title = info.title;
    // Kept in order of use, so that the first idle one is the one to forget.
    this.#sessions.delete(info.id);
    const idle =
      this.#sessions.size >= SESSIONS_IN_MEMORY &&
      [...this.#sessions.values()].find(({ historian }) => !historian.running);
    if (idle) this.#sessions.delete(idle.id);
    this.#sessions.set(info.id, session);
    return session;
  }

  /** The user has deleted it in the host. */
  async deleteSession(id: string): Promise<void> {
    this.#drop(id);
    await this.store.write((db) => deleteSession(db, id));
  }

  /** Never rejects: a fault becomes a reply that the model can act on. */
  async runTool(tool: Tool, input: unknown, info: SessionInfo): Promise<string> {
    try {
      return await tool.run(parseArguments(tool, input), await this.session(info));
    } catch (error) {
      return `Error: ${this.#explain(tool.name, error)}`;
    }
  }

  /** Never rejects. */
  async runCommand(command: Command, input: string, info: SessionInfo): Promise<CommandResult> {
    try {
      return await command.run(input.trim(), await this.session(info));
    } catch (error) {
      return { text: this.#explain(`/${command.name}`, error) };
    }
  }

  notify(notice: Notice): void {
    this.log[notice.level === "warning" ? "warn" : "info"](notice.text);
    this.guarded("a notice", () => this.host.notify(notice));
  }

  notifyOnce(key: string, notice: Notice): void {
    if (this.#said.has(key)) return;
    this.#said.add(key);
    this.notify(notice);
  }

  /** `plugins` are the host's, as its config spells them. */
  warnOfRivals(plugins: readonly string[]): void {
    const text = conflictWarning(plugins);
    if (text) this.notifyOnce(text, { level: "warning", text });
  }

  /** No error of ours may reach a host. */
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

  /** Cancels background work and writes what is queued. Nothing of ours then holds the process open. */
  async close(): Promise<void> {
    this.calls.close();
    const historians = [...this.#sessions.values()].map(({ historian }) => historian.cancel());
    const closed = Promise.allSettled([...historians, ...this.features.map(async (feature) => feature.close?.())]);
    await ifInTime(CLOSING_WAIT_MS, closed);
    this.guarded("closing the store", () => this.store.close());
  }

  #drop(id: string): void {
    this.#sessions.get(id)?.historian.cancel();
    this.#sessions.delete(id);
  }

  #open(info: SessionInfo, project: Project): Session {
    const now = Date.now();
    const row = this.guarded("reading a session", () => this.store.read((db) => readSession(db, info.id))) ?? {
      id: info.id,
      host: this.host.name,
      projectId: info.projectId ?? project.id,
      directory: project.root,
      title: "",
      state: "{}",
      parentId: info.parentId ?? null,
      rootId: null,
      headId: null,
      createdAt: info.createdAt ?? now,
      updatedAt: now,
    };
    // A session resumed from another folder stays with the project that it began in.
    if (row.projectId === project.id) row.directory = project.root;
    this.#files ??= new DiskFiles(project.root, this.directory);
    return new Session(this, row, this.#files);
  }

  #explain(name: string, error: unknown): string {
    if (error instanceof Refusal) return error.message;
    this.log.error(`${name} failed`, error);
    return `${name} failed: ${messageOf(error)}`;
  }
}
