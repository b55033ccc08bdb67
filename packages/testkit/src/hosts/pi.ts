/** Drives a real Pi through its RPC mode. */
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Turn } from "../sessions/session.ts";
import { atTurn, BaseHost, binOf, writeFile } from "./base.ts";
import type { Attachment, HostDriver, HostOptions, Launch, ModelSize } from "./driver.ts";
import { piSessionFile, piSessionFolder, writePiHome } from "./pi-home.ts";

/** A line of Pi's output: a response, an agent event or a request to the user interface. */
export interface PiEvent extends Record<string, unknown> {
  type: string;
  id?: string;
  success?: boolean;
  data?: unknown;
  error?: string;
  method?: string;
  message?: string | { errorMessage?: string };
  statusKey?: string;
  statusText?: string;
}

interface State {
  sessionId: string;
  sessionFile: string;
  isStreaming: boolean;
  isCompacting: boolean;
}

const OFFLINE_ENV = { PI_OFFLINE: "1", PI_SKIP_VERSION_CHECK: "1", PI_TELEMETRY: "0" };
const DIALOGS = ["select", "confirm", "input", "editor"];

export class PiHost extends BaseHost implements HostDriver {
  /** All but responses and streaming updates. */
  readonly events: PiEvent[] = [];
  /** The status line, by each extension's key. */
  readonly statuses = new Map<string, string | undefined>();
  /** The user's answer to a dialog, such as `{ confirmed: true }` or `{ value }`. */
  answerDialog: (dialog: PiEvent) => object = () => ({ cancelled: true });
  #bin: string;
  #files = new Map<string, string>();
  #waiting = new Map<string, (response: PiEvent) => void>();
  #sent = 0;
  #run: PromiseWithResolvers<void> | undefined;
  #undoneLeafId: string | undefined;

  constructor(options: HostOptions) {
    super("pi", options);
    this.#bin = binOf("@earendil-works/pi-coding-agent", "pi");
    writePiHome(this.home, options, this.catalog);
  }

  /** The current session's file, which Pi writes once the first reply has come. */
  get sessionFile(): string | undefined {
    return this.#files.get(this.sessionId);
  }

  launch(mode: "tui" | "print", prompt = ""): Launch {
    return this.#launch(mode === "tui" ? [] : ["--print", prompt]);
  }

  async start(): Promise<void> {
    this.#run = undefined;
    this.spawn(this.#launch(["--mode", "rpc"]), (line) => {
      if (line.startsWith("{")) this.#receive(JSON.parse(line));
    });
    await this.#readSession();
  }

  stop(): Promise<void> {
    return this.end((child) => child.stdin?.end());
  }

  async seed(turns: readonly Turn[]): Promise<void> {
    if (this.isRunning) throw new Error("Seed a session before the host starts.");
    const { id, text } = piSessionFile(turns, this.project, this.catalog, Date.now());
    this.#files.set(id, writeFile(join(piSessionFolder(this.home, this.project), `seeded_${id}.jsonl`), text));
    this.sessionId = id;
  }

  /** Any RPC command. Resolves with the data of its response, and rejects unless that is a success. */
  async send<T = unknown>(command: { type: string } & Record<string, unknown>): Promise<T> {
    const id = `testkit-${++this.#sent}`;
    const answered = new Promise<PiEvent>((resolve) => this.#waiting.set(id, resolve));
    this.#write({ ...command, id });
    const response = await this.whileAlive(answered).finally(() => this.#waiting.delete(id));
    if (!response.success) throw new Error(`Pi refused ${command.type}: ${response.error}`);
    return response.data as T;
  }

  async prompt(message: string, attachments: Attachment[] = []): Promise<void> {
    const images = attachments.map(({ mime, base64 }) => ({ type: "image", mimeType: mime, data: base64 }));
    await this.send({ type: "prompt", message, images: images.length ? images : undefined });
    await this.idle();
  }

  async command(name: string, args = ""): Promise<string> {
    const { commands } = await this.send<{ commands: { name: string }[] }>({ type: "get_commands" });
    if (!commands.some((command) => command.name === name)) throw new Error(`Pi has no command /${name}.`);
    const seen = this.notices.length;
    await this.prompt(`/${name} ${args}`.trim());
    return this.notices.slice(seen).join("\n");
  }

  async abort(): Promise<void> {
    await this.send({ type: "abort" });
  }

  async idle(): Promise<void> {
    for (;;) {
      if (this.#run) await this.whileAlive(this.#run.promise);
      const { isStreaming, isCompacting } = await this.send<State>({ type: "get_state" });
      if (!this.#run && !isStreaming && !isCompacting) return;
      if (!this.#run) await sleep(5);
    }
  }

  async setModel(size: ModelSize): Promise<void> {
    await this.send({ type: "set_model", provider: this.catalog.providerId, modelId: this.catalog[size].id });
  }

  async compact(): Promise<void> {
    await this.send({ type: "compact" });
  }

  async newSession(): Promise<string> {
    await this.send({ type: "new_session" });
    return this.#readSession();
  }

  async switchSession(id: string): Promise<void> {
    await this.send({ type: "switch_session", sessionPath: this.#fileOf(id) });
    await this.#readSession();
  }

  /** Removes the file, as Pi's session picker does. No extension is told. */
  async deleteSession(id: string): Promise<void> {
    if (id === this.sessionId) await this.newSession();
    rmSync(this.#fileOf(id), { force: true });
    this.#files.delete(id);
  }

  async undo(turn?: number): Promise<void> {
    const { turnIds, leafId } = await this.#branch();
    await this.prompt(`/testkit-go ${atTurn(turnIds, turn)}`);
    this.#undoneLeafId = leafId;
  }

  async redo(): Promise<void> {
    if (!this.#undoneLeafId) throw new Error("There is nothing to redo.");
    await this.prompt(`/testkit-go ${this.#undoneLeafId}`);
    this.#undoneLeafId = undefined;
  }

  async fork(beforeTurn?: number): Promise<string> {
    if (beforeTurn === undefined) await this.send({ type: "clone" });
    else await this.send({ type: "fork", entryId: atTurn((await this.#branch()).turnIds, beforeTurn) });
    return this.#readSession();
  }

  #launch(args: string[]): Launch {
    const session = this.sessionFile && existsSync(this.sessionFile) ? ["--session", this.sessionFile] : [];
    const node = process.versions.bun ? "node" : process.execPath;
    return this.launchOf(node, [this.#bin, ...session, ...args], OFFLINE_ENV);
  }

  #fileOf(id: string): string {
    const file = this.#files.get(id);
    if (!file) throw new Error(`This driver has not opened a session ${id}.`);
    return file;
  }

  async #readSession(): Promise<string> {
    const { sessionId, sessionFile } = await this.send<State>({ type: "get_state" });
    this.#files.set(sessionId, sessionFile);
    this.sessionId = sessionId;
    return sessionId;
  }

  async #branch(): Promise<{ turnIds: string[]; leafId: string }> {
    await this.send({ type: "prompt", message: "/testkit-branch" });
    const branch = JSON.parse(this.statuses.get("testkit-branch") ?? "");
    this.statuses.delete("testkit-branch");
    return branch;
  }

  #write(record: object): void {
    this.child?.stdin?.write(`${JSON.stringify(record)}\n`);
  }

  #receive(event: PiEvent): void {
    const { type, id = "", method = "", message } = event;
    if (type === "response") this.#waiting.get(id)?.(event);
    if (type === "response" || type === "message_update") return;
    this.events.push(event);
    this.#trackRun(event);
    if (type === "extension_error") this.errors.push(String(event.error));
    if (type === "message_end" && typeof message === "object" && message.errorMessage)
      this.errors.push(message.errorMessage);
    if (type !== "extension_ui_request") return;
    if (method === "notify") this.notices.push(String(message));
    if (method === "setStatus") this.statuses.set(event.statusKey ?? "", event.statusText);
    if (DIALOGS.includes(method)) {
      this.notices.push([event.title, message].filter(Boolean).join("\n"));
      this.#write({ type: "extension_ui_response", id, ...this.answerDialog(event) });
    }
  }

  #trackRun({ type }: PiEvent): void {
    if (type === "agent_start") this.#run ??= Promise.withResolvers();
    if (type === "agent_settled") {
      this.#run?.resolve();
      this.#run = undefined;
    }
  }
}
