import type { HostName } from "@magic-context/core/settings";
import { toolsOfHost } from "../../../cli/src/host-tools.ts";
/** A host inside the test's own process: the real engine and real SQLite, with messages in the core's own form. */

import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type {
  Attachment,
  CommandResult,
  Completion,
  CompletionRequest,
  Dialect,
  Message,
  Model,
  Notice,
  Prompt,
  Session,
  SessionInfo,
  SessionView,
  ToolCall,
} from "@magic-context/core";
import type { Log } from "@magic-context/core/engine";
import { Engine, type EngineOptions, FEATURES } from "@magic-context/core/engine";
import { fullText } from "@magic-context/core/history";
import { settingsSchema } from "@magic-context/core/settings";
import { Store } from "@magic-context/core/store";
import { type Folder, playCall, type RecordedFiles, SILENT_LOG } from "@magic-context/replay";
import { standInSummary, transcriptRange } from "../provider/historian.ts";
import { folderAt } from "../sessions/folder.ts";

export const PLAIN_DIALECT: Dialect<Message> = {
  read: (message) => [message],
  rewrite: (message, [edit = {}]) => ({
    ...message,
    text: edit.text ?? message.text,
    reasoning: edit.dropReasoning ? undefined : message.reasoning,
    attachments: edit.dropAttachments ? undefined : message.attachments,
  }),
};

export interface FakeHostOptions {
  /** As in a settings file. Embeddings are off unless named. */
  settings?: object;
  model?: Partial<Model>;
  features?: EngineOptions["features"];
  /** Another fake host's home, to share its store. */
  home?: string;
  directory?: string;
  storePath?: string;
  /** In place of the disk. */
  files?: RecordedFiles;
  clock?: () => number;
  /** Whose tools it has. "pi" by default. */
  name?: HostName;
  sessionList?: EngineOptions["sessionList"];
}

export function standInCompletion({ prompt }: CompletionRequest): Completion {
  const range = transcriptRange(prompt);
  return { text: range ? standInSummary(range) : "Nothing to report.", cutOff: false };
}

export class FakeHost {
  readonly home: string;
  readonly directory: string;
  /** The project's files, which each scripted read, edit and write leaves as it says. */
  readonly folder: Folder;
  readonly notices: Notice[] = [];
  readonly completions: CompletionRequest[] = [];
  /** What the engine logged as errors. A test expects none, unless it causes them. */
  readonly errors: unknown[] = [];
  model: Model;
  engine: Engine;
  /** Answers background calls. */
  answer: (request: CompletionRequest) => Completion | Promise<Completion> = standInCompletion;
  #options: FakeHostOptions;
  #time = 0;

  constructor(options: FakeHostOptions = {}) {
    this.#options = options;
    this.home = options.home ?? mkdtempSync(join(tmpdir(), "magic-context-"));
    this.directory = options.directory ?? join(this.home, "project");
    mkdirSync(this.directory, { recursive: true });
    this.folder = options.files ?? folderAt(this.directory);
    this.model = {
      id: "test/claude-test",
      api: "anthropic",
      windowTokens: 200_000,
      outputTokens: 8000,
      ...options.model,
    };
    this.engine = this.#start();
  }

  get storePath(): string {
    return this.#options.storePath ?? join(this.home, "context.db");
  }

  now(): number {
    return (this.#options.clock ?? Date.now)();
  }

  /** A creation time that no other message has. */
  tick(): number {
    this.#time = Math.max(this.#time + 1, this.now());
    return this.#time;
  }

  chat(id = "session", info: Partial<SessionInfo> = {}): Chat {
    return new Chat(this, { id, ...info });
  }

  async stop(): Promise<void> {
    await this.engine.close();
    this.engine.store.close();
  }

  async restart(): Promise<void> {
    await this.stop();
    this.engine = this.#start();
  }

  async close(): Promise<void> {
    await this.stop();
    if (!this.#options.home) rmSync(this.home, { recursive: true, force: true });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #start(): Engine {
    const log: Log = { ...SILENT_LOG, error: (message, cause) => this.errors.push(cause ?? message) };
    const complete = async (request: CompletionRequest): Promise<Completion> => {
      this.completions.push(request);
      return this.answer(request);
    };
    const find = (id: string): Model | undefined => (id.includes("missing") ? undefined : { ...this.model, id });
    const store = new Store(this.storePath, {
      onProblem: (text) => {
        if (!this.notices.some((notice) => notice.text === text)) this.notices.push({ text, level: "warning" });
      },
    });
    const { name = "pi" } = this.#options;
    return new Engine({
      host: name,
      hostTools: toolsOfHost(name),
      notify: (notice) => this.notices.push(notice),
      models: { find, complete },
      clock: this.#options.clock,
      directory: this.directory,
      settings: settingsSchema.parse({ embedding: { provider: "off" }, ...this.#options.settings }),
      store,
      log,
      files: this.#options.files,
      sessionList: this.#options.sessionList,
      features: this.#options.features ?? FEATURES,
    });
  }
}

export interface FakeCall {
  name: string;
  args: object;
  output?: string;
  isError?: boolean;
  attachments?: Attachment[];
  /** The test sees to the files itself. */
  leavesFiles?: boolean;
}

export const textOfPrompt = ({ records, tail }: Prompt<Message>): string =>
  [...records.map(({ text }) => text), ...tail.map(fullText)].join("\n");

/** One session of a fake host. A test may change `messages` as a host would. */
export class Chat {
  messages: Message[] = [];
  /** Set once the host has compacted: `messages` then lacks the `earlier` ones. */
  compacted: { summary: string; earlier: Message[] } | undefined;
  fixedText = "You are a coding agent.";
  readonly host: FakeHost;
  readonly info: SessionInfo;

  constructor(host: FakeHost, info: SessionInfo) {
    this.host = host;
    this.info = info;
  }

  session(): Promise<Session> {
    return this.host.engine.session(this.info);
  }

  async view(): Promise<SessionView> {
    return (await this.session()).view;
  }

  user(text: string, more: Partial<Message> = {}): this {
    const time = this.host.tick();
    this.messages.push({ key: `user:${time}`, role: "user", time, text, ...more });
    return this;
  }

  /** An assistant step, and the results of its calls. */
  step(text: string, calls: readonly FakeCall[] = [], more: Partial<Message> = {}): this {
    const time = this.host.tick();
    const idOf = (index: number): string => `call_${time}_${index}`;
    const made = calls.map(({ name, args }, index) => ({ id: idOf(index), name, input: args }));
    this.messages.push({ key: `assistant:${time}`, role: "assistant", time, text, calls: made, ...more });
    for (const [index, { name, output = "", isError = false, attachments, leavesFiles }] of calls.entries()) {
      if (!isError && !leavesFiles)
        playCall(this.host.folder, made[index] as ToolCall, output, this.host.engine.hostTools);
      const result = { callId: idOf(index), tool: name, isError };
      this.messages.push({ key: `tool:${idOf(index)}`, role: "tool", time, text: output, result, attachments });
    }
    return this;
  }

  async request(): Promise<Prompt<Message>> {
    const { messages, compacted, fixedText } = this;
    const compaction = compacted && {
      summary: compacted.summary,
      fullHistory: async () => [...compacted.earlier, ...messages],
    };
    return (await this.session()).prepare({
      messages,
      compaction,
      fixedText,
      dialect: PLAIN_DIALECT,
      model: this.host.model,
    });
  }

  /** All that the model would read in a request now. */
  async visible(): Promise<string> {
    return textOfPrompt(await this.request());
  }

  /** A whole turn, with a request before each step and background work finished after it. */
  async turn(text: string, calls: readonly FakeCall[] = [], reply = "Done."): Promise<void> {
    await this.user(text).request();
    for (const call of calls) await this.step("", [call]).request();
    (await this.step(reply).session()).observe(this.messages.slice(-2 * calls.length - 2));
    await this.settle();
  }

  /** Waits for the historian and for queued writes. */
  async settle(): Promise<void> {
    const { historian } = (await this.session()).controls;
    while (historian.running) await sleep(1);
    await this.host.engine.store.write(() => {});
  }

  tool(name: string, input: object): Promise<string> {
    const tool = this.host.engine.tools.find((own) => own.name === name);
    if (!tool) throw new Error(`The engine has no tool ${name}.`);
    return this.host.engine.runTool(tool, input, this.info);
  }

  command(name: string, input = ""): Promise<CommandResult> {
    const command = this.host.engine.commands.find((own) => own.name === name);
    if (!command) throw new Error(`The engine has no command ${name}.`);
    return this.host.engine.runCommand(command, input, this.info);
  }

  /** A new session with copies of the first `count` messages. */
  fork(id: string, count = this.messages.length): Chat {
    const fork = this.host.chat(id, { createdAt: this.host.now() });
    fork.messages = structuredClone(this.messages.slice(0, count));
    return fork;
  }

  /** As the host's own compaction does, keeping the messages from `index` on. */
  compact(summary: string, index: number): void {
    this.compacted = { summary, earlier: [...(this.compacted?.earlier ?? []), ...this.messages.splice(0, index)] };
  }
}
