/** What the drivers of both versions of OpenCode share: a private `opencode serve`, worked over HTTP. */
import { get } from "node:http";
import { atTurn, BaseHost, eachLine } from "./base.ts";
import type { Launch } from "./driver.ts";
import { type HttpReply, sendPatiently } from "./http.ts";

export abstract class OpenCodeServer<Event> extends BaseHost {
  url = "";
  protected headers: Record<string, string> = { "content-type": "application/json" };

  /** How to run the host's program with these arguments. */
  protected abstract program(args: string[]): Launch;
  protected abstract onEvent(event: Event): void;
  /** The ids of the messages that the user typed, undone ones too. */
  protected abstract promptIds(): Promise<string[]>;
  abstract newSession(): Promise<string>;

  /** Any call of OpenCode's HTTP API. Rejects unless it succeeds. */
  async request<T = unknown>(method: string, path: string, body?: object): Promise<T> {
    const { ok, status, text } = await this.fetch(method, path, body);
    if (!ok) throw new Error(`OpenCode answered ${method} ${path} with ${status}: ${text}`);
    return text ? JSON.parse(text) : (undefined as T);
  }

  async switchSession(id: string): Promise<void> {
    await this.request("GET", `/session/${id}`);
    this.sessionId = id;
  }

  async deleteSession(id: string): Promise<void> {
    await this.request("DELETE", `/session/${id}`);
    if (id === this.sessionId) await this.newSession();
  }

  /** Resolves once the server's event stream is open, which its first event says. */
  protected async serve(apiPath = "", flags: string[] = []): Promise<void> {
    const listening = Promise.withResolvers<string>();
    this.spawn(this.program(["serve", "--hostname", "127.0.0.1", "--port", "0", ...flags]), (line) => {
      const url = /listening on (http:\S+)/.exec(line)?.[1];
      if (url) listening.resolve(url + apiPath);
    });
    this.url = await this.whileAlive(listening.promise);
    const { promise: subscribed, resolve, reject } = Promise.withResolvers<void>();
    get(`${this.url}/event`, { headers: this.headers }, (input) => {
      eachLine(input.on("error", reject), (line) => {
        if (!line.startsWith("data: {")) return;
        this.onEvent(JSON.parse(line.slice("data: ".length)));
        resolve();
      });
    }).on("error", reject);
    await this.whileAlive(subscribed);
  }

  protected fetch(method: string, path: string, body?: object): Promise<HttpReply> {
    return this.whileAlive(sendPatiently(this.url + path, { method, headers: this.headers }, JSON.stringify(body)));
  }

  protected post<T>(action: string, body: object = {}): Promise<T> {
    return this.request("POST", `/session/${this.sessionId}/${action}`, body);
  }

  protected async undoneFrom(): Promise<string | undefined> {
    const { revert } = await this.request<{ revert?: { messageID: string } }>("GET", `/session/${this.sessionId}`);
    return revert?.messageID;
  }

  /** The id of the message that opens a turn that is not undone. The last by default. */
  protected async turnId(turn?: number): Promise<string> {
    const ids = await this.promptIds();
    const undoneAt = ids.indexOf((await this.undoneFrom()) ?? "");
    return atTurn(undoneAt < 0 ? ids : ids.slice(0, undoneAt), turn);
  }
}
