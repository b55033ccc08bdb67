/** Drives a real OpenCode through `opencode serve`. */
import { execFile } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import type { Turn } from "../sessions/session.ts";
import { binOf, waitFor, writeFile } from "./base.ts";
import type { Attachment, HostDriver, HostOptions, Launch, ModelSize } from "./driver.ts";
import { openCodeExport, writeOpenCodeHome } from "./opencode-home.ts";
import { OpenCodeServer } from "./opencode-server.ts";

export interface OpenCodePart {
  id: string;
  type: string;
  text?: string;
  ignored?: boolean;
  synthetic?: boolean;
}

export interface OpenCodeMessage {
  info: { id: string; role: "user" | "assistant" } & Record<string, unknown>;
  parts: OpenCodePart[];
}

export interface OpenCodeEvent {
  type: string;
  properties: {
    title?: string;
    message?: string;
    part?: OpenCodePart;
    error?: { name: string; data?: { message?: string } };
  } & Record<string, unknown>;
}

const SWITCHED_OFF = [
  "MODELS_FETCH",
  "AUTOUPDATE",
  "DEFAULT_PLUGINS",
  "LSP_DOWNLOAD",
  "CLAUDE_CODE",
  "EXTERNAL_SKILLS",
];
const OFFLINE_ENV = Object.fromEntries(SWITCHED_OFF.map((name) => [`OPENCODE_DISABLE_${name}`, "1"]));
/** Events travel on their own connection, and may trail the reply that they belong to. */
const EVENT_LAG_MS = 150;
const IDLE_LIMIT_MS = 240_000;

export class OpenCodeHost extends OpenCodeServer<OpenCodeEvent> implements HostDriver {
  readonly events: OpenCodeEvent[] = [];
  #size: ModelSize = "large";
  #notedParts = new Set<string>();

  constructor(options: HostOptions) {
    super("opencode", options);
    writeOpenCodeHome(this.home, options, this.catalog);
  }

  launch(mode: "tui" | "print", prompt = ""): Launch {
    const session = this.sessionId ? ["--session", this.sessionId] : [];
    return this.program(mode === "tui" ? session : ["run", ...session, prompt]);
  }

  async start(): Promise<void> {
    await this.serve();
    if (!this.sessionId) await this.newSession();
  }

  async stop(): Promise<void> {
    // Plugins are told of a disposal, but not of a signal.
    if (this.isRunning) await this.request("POST", "/global/dispose");
    await this.end((child) => child.kill("SIGTERM"));
  }

  async seed(turns: readonly Turn[]): Promise<void> {
    if (this.isRunning) throw new Error("Seed a session before the host starts.");
    const session = openCodeExport(turns, this.project, this.catalog, Date.now());
    const { command, args, ...where } = this.program(["import", writeFile(join(this.home, "tmp/seed.json"), session)]);
    const importing = promisify(execFile)(command, args, where);
    importing.child.stdin?.end();
    await importing;
    this.sessionId = session.info.id;
  }

  messages(sessionId = this.sessionId): Promise<OpenCodeMessage[]> {
    return this.request("GET", `/session/${sessionId}/message`);
  }

  async prompt(text: string, attachments: Attachment[] = []): Promise<void> {
    const files = attachments.map(({ mime, base64, filename }) => ({
      type: "file",
      mime,
      filename,
      url: `data:${mime};base64,${base64}`,
    }));
    await this.post("message", { model: this.#model, parts: [{ type: "text", text }, ...files] });
  }

  async command(name: string, args = ""): Promise<string> {
    const commands = await this.request<{ name: string }[]>("GET", "/command");
    if (!commands.some((command) => command.name === name)) throw new Error(`OpenCode has no command /${name}.`);
    const seen = this.notices.length;
    const body = { command: name, arguments: args, model: this.models[this.#size] };
    // A plugin can keep a command from the model only by throwing, so a failure is no reason to reject.
    const { ok, status, text } = await this.fetch("POST", `/session/${this.sessionId}/command`, body);
    if (!ok) this.errors.push(`/${name} answered ${status}: ${text}`);
    await sleep(EVENT_LAG_MS);
    return this.notices.slice(seen).join("\n");
  }

  async abort(): Promise<void> {
    await this.post("abort");
  }

  async idle(): Promise<void> {
    const statuses = (): Promise<Record<string, { type: string }>> => this.request("GET", "/session/status");
    await waitFor(async () => ((await statuses())[this.sessionId]?.type ?? "idle") === "idle", IDLE_LIMIT_MS);
  }

  async setModel(size: ModelSize): Promise<void> {
    this.#size = size;
  }

  async compact(): Promise<void> {
    await this.post("summarize", this.#model);
  }

  async newSession(): Promise<string> {
    this.sessionId = (await this.request<{ id: string }>("POST", "/session", {})).id;
    return this.sessionId;
  }

  async undo(turn?: number): Promise<void> {
    await this.post("revert", { messageID: await this.turnId(turn) });
  }

  async redo(): Promise<void> {
    if (!(await this.undoneFrom())) throw new Error("There is nothing to redo.");
    await this.post("unrevert");
  }

  async fork(beforeTurn?: number): Promise<string> {
    const messageID = beforeTurn === undefined ? undefined : await this.turnId(beforeTurn);
    this.sessionId = (await this.post<{ id: string }>("fork", { messageID })).id;
    return this.sessionId;
  }

  get #model(): object {
    return { providerID: this.catalog.providerId, modelID: this.catalog[this.#size].id };
  }

  protected program(args: string[]): Launch {
    return this.launchOf(binOf("opencode-ai", "opencode"), args, OFFLINE_ENV);
  }

  protected async promptIds(): Promise<string[]> {
    const isTyped = (part: OpenCodePart): boolean => part.type === "text" && !part.ignored && !part.synthetic;
    return (await this.messages())
      .filter(({ info, parts }) => info.role === "user" && parts.some(isTyped))
      .map(({ info }) => info.id);
  }

  protected onEvent(event: OpenCodeEvent): void {
    this.events.push(event);
    const { title, message, part, error } = event.properties;
    if (event.type === "tui.toast.show") this.notices.push([title, message].filter(Boolean).join("\n"));
    if (event.type === "session.error" && error) this.errors.push(`${error.name}: ${error.data?.message}`);
    if (part?.ignored && part.text && !this.#notedParts.has(part.id)) {
      this.#notedParts.add(part.id);
      this.notices.push(part.text);
    }
  }
}
