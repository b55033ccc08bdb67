// One run of the engine's process.

import { JSONRPCClient, JSONRPCServer, JSONRPCServerAndClient } from "json-rpc-2.0";
import { lineSplitter, type ModelCall, type ModMethods } from "../protocol.ts";
import { usageOf } from "../rows/row.ts";
import type { Child } from "./api.ts";
import type { Host } from "./host.ts";

/** The host takes 4 MiB at a time, and a character has up to three bytes. */
const MOST_SENT_CHARS = 1 << 20;
const MOST_OUTPUT_TOKENS = 64_000;
/** The engine has no use for the login. */
const WITHOUT_LOGIN = { ANTHROPIC_API_KEY: "", ANTHROPIC_AUTH_TOKEN: "", CLAUDE_CODE_OAUTH_TOKEN: "" };

/** No piece ends inside a character. */
function* piecesOf(text: string): Generator<string> {
  for (let start = 0; start < text.length; ) {
    let end = start + MOST_SENT_CHARS;
    if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end--;
    yield text.slice(start, end);
    start = end;
  }
}

async function complete(host: Host, call: ModelCall, signal: AbortSignal): Promise<ReturnType<ModMethods["complete"]>> {
  const { model, system, content, maxTokens, effort } = call;
  const request = {
    model,
    system: system || undefined,
    prompt: content.length > 1 ? [{ role: "user" as const, content }] : (content[0]?.text ?? ""),
    maxTokens: Math.min(maxTokens, MOST_OUTPUT_TOKENS),
    effort: effort ?? "low",
    thinking: effort !== undefined,
  };
  const reply = host.ask(request, signal);
  // The request goes, and goes on, only while the reply is read.
  for await (const _piece of reply);
  const { text = "", usage, reason, status, error } = await reply.result;
  if (reason === "api-error") throw new Error(`${status ?? "No response:"} ${error}`);
  if (reason === "aborted") throw new Error("Claude Code ended the call.");
  return { text, usage: usageOf(usage) };
}

export class EngineProcess {
  readonly peer: JSONRPCServerAndClient;
  isRunning = true;
  #host: Host;
  #child: Child;
  #calls = new Map<number, AbortController>();
  #sending = Promise.resolve();
  #receive = lineSplitter((line) => {
    // A library may print to the same stream.
    if (line.startsWith('{"jsonrpc"')) this.peer.receiveAndSend(JSON.parse(line)).catch(() => {});
  });

  /** Rejects if there is no such program. */
  static async start(host: Host, runtime: string): Promise<EngineProcess> {
    // It starts in the plugin's folder, so that no .env or bunfig.toml of the project has a say in it.
    const { token } = await host.openChild([runtime, `${host.pluginFolder}/dist/engine.js`], WITHOUT_LOGIN);
    return new EngineProcess(host, token);
  }

  constructor(host: Host, child: Child) {
    this.#host = host;
    this.#child = child;
    const quiet = { errorListener() {} };
    const client = new JSONRPCClient((message) => this.#send(`${JSON.stringify(message)}\n`));
    this.peer = new JSONRPCServerAndClient(new JSONRPCServer(quiet), client, quiet);
    this.peer.addMethod("complete", (call: ModelCall) => {
      const controller = new AbortController();
      this.#calls.set(call.id, controller);
      return complete(host, call, controller.signal).finally(() => this.#calls.delete(call.id));
    });
    this.peer.addMethod("cancel", ({ id }) => this.#calls.get(id)?.abort());
    this.peer.addMethod("notify", ({ text }) => host.tell(text));
    this.peer.addMethod("showStatus", ({ text }) => host.showStatus(text));
    void this.#listen();
  }

  /** Takes the next piece of its output, through the given hook's own calls. */
  async readOnce(host: Host): Promise<void> {
    const piece = await host.readFromChild(this.#child);
    if ("exit" in piece) this.end();
    else if (piece.stream === "stdout") this.#receive(piece.text);
  }

  end(): void {
    if (!this.isRunning) return;
    this.isRunning = false;
    for (const call of this.#calls.values()) call.abort();
    this.peer.rejectAllPendingRequests("its process has ended");
    this.#host.closeChild(this.#child).catch(() => {});
  }

  async #listen(): Promise<void> {
    while (this.isRunning) await this.readOnce(this.#host).catch(() => this.end());
  }

  #send(line: string): Promise<void> {
    const sent = this.#sending.then(async () => {
      for (const piece of piecesOf(line)) await this.#host.sendToChild(this.#child, piece);
    });
    this.#sending = sent.catch(() => this.end());
    return sent;
  }
}
