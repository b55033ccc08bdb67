/** Drives a real OpenCode 2 through a private `opencode serve`. It never starts the shared background service. */
import { randomUUID } from "node:crypto";
import { get } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import type { Turn } from "../sessions/session.ts";
import { atTurn, BaseHost, binOf, eachLine } from "./base.ts";
import type { Attachment, HostDriver, HostOptions, Launch, ModelSize } from "./driver.ts";
import { OFFLINE_ENV, openCode2Export, writeOpenCode2Home } from "./opencode2-home.ts";

export interface OpenCode2Message extends Record<string, unknown> {
  id: string;
  type: string;
}

interface Event {
  type: string;
  data: { title?: string; message?: string; text?: string; error?: { type: string; message: string } };
}

/** Events travel on their own connection, and may trail the reply that they belong to. */
const EVENT_LAG_MS = 50;
const PAGE_MESSAGES = 200;

export class OpenCode2Host extends BaseHost implements HostDriver {
  url = "";
  #password = randomUUID();
  #seeded: ReturnType<typeof openCode2Export> | undefined;

  constructor(options: HostOptions) {
    super("opencode2", options);
    writeOpenCode2Home(this.home, options, this.catalog);
  }

  launch(mode: "tui" | "print", prompt = ""): Launch {
    const flags = ["--standalone", ...(this.sessionId ? ["--session", this.sessionId] : [])];
    return this.#launch(mode === "tui" ? flags : ["run", ...flags, prompt]);
  }

  async start(): Promise<void> {
    const listening = Promise.withResolvers<string>();
    this.spawn(this.#launch(["serve", "--hostname", "127.0.0.1", "--port", "0", "--print-logs"]), (line) => {
      const url = /listening on (http:\S+)/.exec(line)?.[1];
      if (url) listening.resolve(url);
    });
    this.url = await this.whileAlive(listening.promise);
    await this.whileAlive(this.#subscribe());
    if (this.#seeded) await this.request("POST", "/experimental/session/import", this.#seeded);
    this.#seeded = undefined;
    if (!this.sessionId) await this.newSession();
  }

  stop(): Promise<void> {
    return this.end((child) => child.kill("SIGTERM"));
  }

  async seed(turns: readonly Turn[]): Promise<void> {
    if (this.isRunning) throw new Error("Seed a session before the host starts.");
    this.#seeded = openCode2Export(turns, this.project, this.catalog, Date.now());
    this.sessionId = this.#seeded.info.id;
  }

  /** Any call of OpenCode's HTTP API. Rejects unless it succeeds. */
  async request<T = unknown>(method: string, path: string, body?: object): Promise<T> {
    const init = { method, headers: this.#headers, body: JSON.stringify(body) };
    const response = await this.whileAlive(fetch(`${this.url}/api${path}`, init));
    const text = await response.text();
    if (!response.ok) throw new Error(`OpenCode answered ${method} ${path} with ${response.status}: ${text}`);
    return text ? JSON.parse(text).data : (undefined as T);
  }

  async prompt(text: string, attachments: Attachment[] = []): Promise<void> {
    const files = attachments.map(({ mime, base64, filename }) => ({
      name: filename,
      uri: `data:${mime};base64,${base64}`,
    }));
    await this.#post("prompt", { text, files });
    await this.idle();
  }

  async command(name: string, text = ""): Promise<string> {
    const seen = this.notices.length;
    await this.#post("command", { name, text });
    await sleep(EVENT_LAG_MS);
    return this.notices.slice(seen).join("\n");
  }

  async abort(): Promise<void> {
    await this.#post("interrupt");
  }

  async idle(): Promise<void> {
    await this.request("POST", `/experimental/session/${this.sessionId}/wait`);
  }

  async setModel(size: ModelSize): Promise<void> {
    await this.#post("model", { model: { providerID: this.catalog.providerId, id: this.catalog[size].id } });
  }

  async compact(): Promise<void> {
    await this.#post("compact");
    await this.idle();
  }

  async newSession(): Promise<string> {
    const location = { directory: this.project };
    this.sessionId = (await this.request<{ id: string }>("POST", "/session", { location })).id;
    return this.sessionId;
  }

  async switchSession(id: string): Promise<void> {
    await this.request("GET", `/session/${id}`);
    this.sessionId = id;
  }

  async deleteSession(id: string): Promise<void> {
    await this.request("DELETE", `/session/${id}`);
    if (id === this.sessionId) await this.newSession();
  }

  async undo(turn?: number): Promise<void> {
    await this.#post("revert/stage", { messageID: atTurn(await this.#turnIds(), turn), files: false });
  }

  async redo(): Promise<void> {
    if (!(await this.#undoneFrom())) throw new Error("There is nothing to redo.");
    await this.request("DELETE", `/session/${this.sessionId}/revert`);
  }

  async fork(beforeTurn?: number): Promise<string> {
    const before = beforeTurn === undefined ? undefined : atTurn(await this.#turnIds(), beforeTurn);
    this.sessionId = (await this.#post<{ id: string }>("fork", { before })).id;
    return this.sessionId;
  }

  get #headers(): Record<string, string> {
    return { "content-type": "application/json", authorization: `Basic ${btoa(`opencode:${this.#password}`)}` };
  }

  #launch(args: string[]): Launch {
    return this.launchOf(binOf("opencode2", "opencode2"), args, { ...OFFLINE_ENV, OPENCODE_PASSWORD: this.#password });
  }

  #post<T>(action: string, body: object = {}): Promise<T> {
    return this.request("POST", `/session/${this.sessionId}/${action}`, body);
  }

  async #undoneFrom(): Promise<string | undefined> {
    const { revert } = await this.request<{ revert?: { messageID: string } }>("GET", `/session/${this.sessionId}`);
    return revert?.messageID;
  }

  /** The first messages that the user typed, as far as they are not undone. */
  async #turnIds(): Promise<string[]> {
    const path = `/session/${this.sessionId}/message?type=user&order=asc&limit=${PAGE_MESSAGES}`;
    const ids = (await this.request<OpenCode2Message[]>("GET", path)).map(({ id }) => id);
    const undoneAt = ids.indexOf((await this.#undoneFrom()) ?? "");
    return undoneAt < 0 ? ids : ids.slice(0, undoneAt);
  }

  /** Resolves at the first event, which says that the stream is open. */
  #subscribe(): Promise<void> {
    return new Promise((resolve, reject) => {
      get(`${this.url}/api/event`, { headers: this.#headers }, (input) => {
        eachLine(input.on("error", reject), (line) => {
          if (!line.startsWith("data: {")) return;
          this.#note(JSON.parse(line.slice("data: ".length)));
          resolve();
        });
      }).on("error", reject);
    });
  }

  /** A plugin reaches the user only by events of its own, which its terminal half shows. */
  #note({ type, data }: Event): void {
    if (type.startsWith("rpc.")) this.notices.push([data.title, data.message, data.text].filter(Boolean).join("\n"));
    if (type === "session.execution.failed") this.errors.push(`${data.error?.type}: ${data.error?.message}`);
  }
}
