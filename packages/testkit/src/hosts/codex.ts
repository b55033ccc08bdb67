/** Drives a real Codex through its app server, which its own terminal interface uses too. */
import { rmSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { transcriptFolders, transcriptsIn } from "../../../codex/src/transcripts.ts";
import type { Turn } from "../sessions/session.ts";
import { atTurn, BaseHost } from "./base.ts";
import { aliasIn, codexIn, KEY_VARIABLE, writeCodexHome, writeCodexThread } from "./codex-home.ts";
import { CodexTools } from "./codex-tools.ts";
import type { Attachment, HostDriver, HostOptions, Launch, ModelSize } from "./driver.ts";

interface Line {
  id?: number;
  method?: string;
  result?: unknown;
  error?: { message: string };
  params?: {
    threadId?: string;
    turn?: { id: string };
    item?: { type: string; id: string; text?: string };
    error?: { message: string };
    willRetry?: boolean;
  };
}

type Opened = { thread: { id: string } };

/** A model of the newest kind: it calls its tools in code, and its reasoning is bound to its prefix. */
const MODEL_ID = "gpt-6.3-astra-scripted";

export class CodexHost extends BaseHost implements HostDriver {
  readonly spell: HostDriver["spell"];
  /** What the model has said to the user. */
  readonly replies: string[] = [];
  #waiting = new Map<number, (line: Line) => void>();
  #sent = 0;
  #turn: (PromiseWithResolvers<void> & { id?: string }) | undefined;
  /** For each thread that has been saved, the ids of its turns that were no command. */
  #turnIds = new Map<string, string[]>();
  #model: ModelSize = "large";
  #steppedAside: Promise<void> | undefined;

  constructor(given: HostOptions) {
    const options: HostOptions = { modelId: MODEL_ID, ...given, format: "responses" };
    super("codex", options);
    writeCodexHome(this.home, options, this.catalog);
    this.spell = options.realTools ? undefined : new CodexTools(this.home, this.project).spell;
  }

  /** Only one process may have a thread open, so a running host makes way for a prompt in print mode. */
  launch(mode: "tui" | "print", prompt?: string): Launch {
    const thread = this.#turnIds.has(this.sessionId) ? ["resume", this.sessionId] : [];
    if (prompt && this.isRunning) this.#steppedAside = this.kill();
    return this.launchWith(mode === "tui" ? thread : ["exec", ...thread, prompt ?? ""]);
  }

  /** How to run Codex with these arguments, as the user would: behind the gateway if we are installed. */
  launchWith(args: string[], isPlain = false): Launch {
    const env = { PATH: [dirname(codexIn(this.home)), process.env.PATH].join(delimiter), [KEY_VARIABLE]: "scripted" };
    return this.launchOf(isPlain ? codexIn(this.home) : aliasIn(this.home), args, env);
  }

  async start({ isPlain = false } = {}): Promise<void> {
    this.#turn = undefined;
    this.#steppedAside = undefined;
    this.spawn(this.launchWith(["app-server"], isPlain), (line) => {
      if (line.startsWith("{")) this.#receive(JSON.parse(line));
    });
    await this.send("initialize", {
      clientInfo: { name: "testkit", version: "1" },
      capabilities: { experimentalApi: true },
    });
    if (this.#turnIds.has(this.sessionId)) await this.switchSession(this.sessionId);
    else await this.newSession();
  }

  stop(): Promise<void> {
    return this.end((child) => child.stdin?.end());
  }

  async seed(turns: readonly Turn[]): Promise<void> {
    if (this.isRunning) throw new Error("Seed a session before the host starts.");
    this.sessionId = writeCodexThread(this.home, this.project, turns, this.catalog.providerId);
    this.#turnIds.set(this.sessionId, []);
  }

  /** Any request of the app server's protocol. */
  async send<T = unknown>(method: string, params: object): Promise<T> {
    if (this.#steppedAside) await this.#steppedAside.then(() => this.start());
    const id = ++this.#sent;
    const answered = new Promise<Line>((resolve) => this.#waiting.set(id, resolve));
    this.child?.stdin?.write(`${JSON.stringify({ id, method, params })}\n`);
    const { result, error } = await this.whileAlive(answered).finally(() => this.#waiting.delete(id));
    if (error) throw new Error(`Codex refused ${method}: ${error.message}`);
    return result as T;
  }

  /** Sends a request that begins a turn of the current thread, and resolves to the turn's id once it has ended. */
  async runTurn(method: string, params: object = {}): Promise<string> {
    if (this.#steppedAside) await this.#steppedAside.then(() => this.start());
    const turn: PromiseWithResolvers<void> & { id?: string } = Promise.withResolvers();
    this.#turn = turn;
    this.#turnIds.set(this.sessionId, this.#currentTurnIds);
    await this.send(method, { threadId: this.sessionId, ...params });
    await this.whileAlive(turn.promise);
    return turn.id ?? "";
  }

  async prompt(text: string, attachments: Attachment[] = []): Promise<void> {
    const images = attachments.map(({ mime, base64 }) => ({ type: "image", url: `data:${mime};base64,${base64}` }));
    const id = await this.#say([...images, { type: "text", text }]);
    this.#currentTurnIds.push(id);
  }

  async command(name: string, args = ""): Promise<string> {
    const seen = this.notices.length;
    await this.#say([{ type: "text", text: `${name} ${args}`.trim() }]);
    return this.notices.slice(seen).join("\n");
  }

  async abort(): Promise<void> {
    if (this.#turn?.id) await this.send("turn/interrupt", { threadId: this.sessionId, turnId: this.#turn.id });
  }

  async idle(): Promise<void> {
    if (this.#turn) await this.whileAlive(this.#turn.promise);
  }

  async setModel(size: ModelSize): Promise<void> {
    this.#model = size;
  }

  async compact(): Promise<void> {
    await this.runTurn("thread/compact/start");
  }

  async newSession(): Promise<string> {
    this.sessionId = (await this.send<Opened>("thread/start", {})).thread.id;
    return this.sessionId;
  }

  async switchSession(id: string): Promise<void> {
    await this.send("thread/resume", { threadId: id, excludeTurns: true });
    this.sessionId = id;
  }

  /** No gateway is told. */
  async deleteSession(id: string): Promise<void> {
    if (id === this.sessionId) await this.newSession();
    this.#turnIds.delete(id);
    if (this.isRunning) return void (await this.send("thread/delete", { threadId: id }));
    for (const { threadId, path } of transcriptsIn(transcriptFolders(join(this.home, ".codex")))) {
      if (threadId === id) rmSync(path);
    }
  }

  async undo(turn = this.#currentTurnIds.length): Promise<void> {
    await this.send("thread/revert", { threadId: this.sessionId, beforeTurnId: atTurn(this.#currentTurnIds, turn) });
    this.#currentTurnIds.length = turn - 1;
  }

  async redo(): Promise<void> {
    throw new Error("Codex has no redo.");
  }

  async fork(beforeTurn?: number): Promise<string> {
    const turnIds = this.#currentTurnIds;
    const beforeTurnId = beforeTurn && atTurn(turnIds, beforeTurn);
    const { thread } = await this.send<Opened>("thread/fork", {
      threadId: this.sessionId,
      beforeTurnId,
      excludeTurns: true,
    });
    this.#turnIds.set(thread.id, turnIds.slice(0, beforeTurn && beforeTurn - 1));
    this.sessionId = thread.id;
    return thread.id;
  }

  get #currentTurnIds(): string[] {
    return this.#turnIds.get(this.sessionId) ?? [];
  }

  #say(input: object[]): Promise<string> {
    return this.runTurn("turn/start", { input, model: this.catalog[this.#model].id });
  }

  #receive(line: Line): void {
    const { id, method, params: { threadId, turn, item, error, willRetry } = {} } = line;
    if (id !== undefined && !method) this.#waiting.get(id)?.(line);
    if (threadId !== this.sessionId) return;
    if (method === "error" && error && !willRetry) this.errors.push(error.message);
    if (method === "item/completed" && item?.type === "agentMessage") {
      (item.id.startsWith("msg_ctx") ? this.notices : this.replies).push(item.text ?? "");
    }
    if (method === "turn/started" && this.#turn) this.#turn.id = turn?.id;
    if (method === "turn/completed") {
      this.#turn?.resolve();
      this.#turn = undefined;
    }
  }
}
