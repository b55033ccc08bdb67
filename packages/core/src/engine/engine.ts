import { InputError, messageOf } from "../basics/errors.ts";
import { ifInTime } from "../basics/waiting.ts";
import { conflictWarning, takenToolsWarning } from "../config/conflicts.ts";
import type { HostName } from "../config/paths.ts";
import { mapTexts } from "../exchanges/secret-files.ts";
import { CONVENTIONAL_TOOLS } from "../exchanges/tool-forms.ts";
import { DiskFiles } from "../files/disk.ts";
import type { Files } from "../files/port.ts";
import { withoutValues } from "../secrets/known-values.ts";
import type { ServiceOptions } from "../services.ts";
import { Services } from "../services.ts";
import { Contributions } from "../session/contributions.ts";
import type { Command, CommandResult, Feature, FeatureMaker, Invocation, Tool } from "../session/feature.ts";
import { Lessons } from "../session/lessons.ts";
import { Session } from "../session/session.ts";
import type { Project } from "../store/projects.ts";
import { dropPlansQuoting } from "../store/quotes.ts";
import { deleteSession, readSession } from "../store/sessions.ts";
import { readTakenTools, saveTakenTools } from "../store/taken-tools.ts";
import { estimateTokens } from "../text/tokens.ts";
import { compareSessions, type SessionList } from "./missing.ts";
import { jsonSchemaOf, parseArguments } from "./tool-arguments.ts";

const SESSIONS_IN_MEMORY = 12;
const CLOSING_WAIT_MS = 500;
/** Late enough to stay out of a host's start. */
const FIRST_COMPARISON_MS = 1000;
const COMPARISON_WAIT_MS = 500;

export interface EngineOptions extends ServiceOptions {
  host: HostName;
  /** The disk by default. */
  files?: Files;
  features: readonly FeatureMaker[];
  sessionList?: SessionList;
}

export interface SessionInfo {
  id: string;
  /** Set for a subagent's session. A fork has none. */
  parentId?: string;
  /** For a new session that is to share nothing with the project of the engine's folder. */
  projectId?: string;
  title?: string;
  createdAt?: number;
  /** The absolute path of its file, or else a name for the host's database. Without it, it never counts as missing. */
  keptIn?: string;
  /** The selected "provider/model". A command needs it in a session that has made no request yet. */
  modelId?: string;
}

/** The sessions, tools and commands of one folder. */
export class Engine extends Services {
  readonly tools: readonly Tool[];
  readonly commands: readonly Command[];
  /** To append to the host's system prompt, in the same block. */
  readonly guidance: string;
  readonly hostName: HostName;
  #features: readonly Feature[];
  #lessons: Lessons = new Lessons(this);
  #files: Files | undefined;
  #sessions = new Map<string, Session>();
  #ownTokens: number | undefined;
  #sessionList: SessionList | undefined;
  #firstComparison: ReturnType<typeof setTimeout>;

  constructor(options: EngineOptions) {
    super(options);
    this.hostName = options.host;
    this.#files = options.files;
    this.#sessionList = options.sessionList;
    this.#firstComparison = setTimeout(() => this.#compareWithHost(), FIRST_COMPARISON_MS).unref();
    this.#features = options.features.flatMap((make) => make(this) ?? []);
    this.tools = this.#features.flatMap((feature) => feature.tools ?? []);
    this.commands = this.#features.flatMap((feature) => feature.commands ?? []);
    this.guidance = this.#features.flatMap((feature) => feature.guidance ?? []).join(" ");
    for (const feature of this.#features) feature.start?.((id) => this.invocation({ id }));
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
    // A session's first prompt tells of the others, so it must know which of them are gone.
    if (!this.#sessions.has(info.id) && !info.parentId) await ifInTime(COMPARISON_WAIT_MS, this.#compareWithHost());
    this.guarded("checking the store", () => this.store.checkFormat());
    // A stale one is opened afresh, as after a restart.
    if (this.guarded("reading a session", () => this.#sessions.get(info.id)?.isStale)) this.#drop(info.id);
    const session = this.#sessions.get(info.id) ?? this.#open(info, project);
    session.describe(info);
    // Kept in order of use, so that the first idle one is the one to forget.
    this.#sessions.delete(info.id);
    if (this.#sessions.size >= SESSIONS_IN_MEMORY) {
      const idle = [...this.#sessions.values()].find(({ controls }) => !controls.historian.running);
      if (idle) this.#sessions.delete(idle.view.id);
    }
    this.#sessions.set(info.id, session);
    return session;
  }

  /** The user has deleted it in the host. */
  async deleteSession(id: string): Promise<void> {
    this.#drop(id);
    const row = await this.store.write((db) => {
      const deleted = readSession(db, id);
      deleteSession(db, id);
      return deleted;
    });
    if (row) await dropPlansQuoting(this.store, [row]);
  }

  /** Never rejects: a fault becomes a reply that the model can act on. */
  async runTool(tool: Tool, input: unknown, info: SessionInfo): Promise<string> {
    try {
      const invocation = await this.invocation(info);
      // Memories, notes and queries leave the session.
      const { secretValues } = invocation.session.history;
      const safe = mapTexts(input, (text) => withoutValues(text, secretValues));
      return await tool.run(parseArguments(tool, safe), invocation);
    } catch (error) {
      return `Error: ${this.#explain(tool.name, error)}`;
    }
  }

  /** Never rejects. */
  async runCommand(command: Command, input: string, info: SessionInfo): Promise<CommandResult> {
    try {
      return await command.run(input.trim(), await this.invocation(info));
    } catch (error) {
      return { text: this.#explain(`/${command.name}`, error) };
    }
  }

  async invocation(info: SessionInfo): Promise<Invocation> {
    const { view, controls } = await this.session(info);
    return { session: view, controls, services: this };
  }

  /** `plugins` are the host's, as its config spells them. */
  warnOfRivals(plugins: readonly string[]): void {
    const text = conflictWarning(plugins);
    if (text) this.notifyOnce(text, { level: "warning", text });
  }

  /**
   * Warns if the model is offered another plugin's tool under one of our names, and notes that for `doctor`.
   * `descriptionOf` gives the host's description of a tool, to which a plugin may have added.
   */
  warnOfTakenTools(descriptionOf: (name: string) => string | undefined): void {
    const taken = this.tools
      .filter(({ name, description }) => descriptionOf(name)?.includes(description) === false)
      .map(({ name }) => name);
    if (taken.length > 0) this.notifyOnce(`taken ${taken}`, { level: "warning", text: takenToolsWarning(taken) });
    if (String(taken) === String(this.store.read((db) => readTakenTools(db, this.hostName)))) return;
    this.store.write((db) => saveTakenTools(db, this.hostName, taken)).catch(() => {});
  }

  /** Writes what is queued, for a host that may end the process without warning. */
  saveNow(): void {
    this.store.commitNow();
  }

  /** Cancels background work. Once its store is closed too, nothing of ours holds the process open. */
  async close(): Promise<void> {
    this.calls.close();
    clearTimeout(this.#firstComparison);
    const historians = [...this.#sessions.values()].map(({ controls }) => controls.historian.cancel());
    const features = this.#features.map(async (feature) => feature.close?.());
    await ifInTime(CLOSING_WAIT_MS, Promise.allSettled([...historians, ...features]));
  }

  #compareWithHost(): Promise<void> {
    clearTimeout(this.#firstComparison);
    return this.guardedAsync("looking for deleted sessions", async () =>
      compareSessions(this.store, (await this.project).id, this.clock(), this.#sessionList),
    );
  }

  #drop(id: string): void {
    this.#sessions.get(id)?.controls.historian.cancel();
    this.#sessions.delete(id);
  }

  #open(info: SessionInfo, project: Project): Session {
    const now = this.clock();
    const row = this.guarded("reading a session", () => this.store.read((db) => readSession(db, info.id))) ?? {
      id: info.id,
      host: this.hostName,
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
    return new Session(row, {
      services: this,
      // Another host's session is opened only to have its end summarised.
      hostTools: row.host === this.hostName ? this.hostTools : CONVENTIONAL_TOOLS,
      contributions: new Contributions(this.#features, this),
      lessons: this.#lessons,
      files: this.#files,
      guidance: this.guidance,
      ownTokens: () => this.ownTokens,
    });
  }

  #explain(name: string, error: unknown): string {
    if (error instanceof InputError) return error.message;
    this.log.error(`${name} failed`, error);
    return `${name} failed: ${messageOf(error)}`;
  }
}
