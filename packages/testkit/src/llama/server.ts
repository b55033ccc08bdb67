/** A real llama.cpp server on one thread, and its own count of each request. */
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "@magic-context/core/display";
import { waitFor } from "../hosts/base.ts";
import { sendPatiently } from "../hosts/http.ts";
import type { FormatName } from "../provider/formats/format.ts";
import type { UpstreamReply } from "../provider/provider.ts";
import type { RecordedRequest } from "../provider/record.ts";

const START_LIMIT_MS = 120_000;
const MOST_REPLY_TOKENS = 32;
const SENTENCE_ENDS = [".", "\n"];
const TICKS_A_SECOND = 100;

/** The lines that the server logs for a request that it has answered. */
const TIMINGS =
  /prompt eval time =.*?\/ +(\d+) tokens.*?eval time =.*?\/ +(\d+) tokens.*?processing: n_tokens = (\d+)/gs;

export const FORMATS = ["chat", "responses", "anthropic"] as const;

/** Out of a list with commas. */
export const formatsNamed = (names: string): FormatName[] =>
  names.split(",").map((name) => {
    const format = FORMATS.find((format) => format === name);
    if (!format) throw new InputError(`llama.cpp serves no format "${name}". Choose from: ${FORMATS.join(", ")}.`);
    return format;
  });

export interface Counts {
  promptTokens: number;
  /** Those of the prompt that its cache did not hold. */
  prefilledTokens: number;
  outputTokens: number;
}

export class LlamaServer implements AsyncDisposable {
  readonly windowTokens: number;
  url = "";
  #child: ChildProcess;
  #log = "";
  /** It has one slot, and its log tells requests apart only by their order. */
  #queue: Promise<unknown> = Promise.resolve();

  constructor(modelPath: string, windowTokens: number) {
    this.windowTokens = windowTokens;
    const options = {
      "--model": modelPath,
      "--chat-template-file": join(import.meta.dirname, "tools.jinja"),
      "--ctx-size": windowTokens,
      // The server would not go past the length that the model was trained on.
      "--override-kv": `llama.context_length=int:${windowTokens}`,
      "--host": "127.0.0.1",
      "--port": 0,
      "--threads": 1,
      "--parallel": 1,
      "--flash-attn": "on",
      "--temp": 0,
    };
    const env = { PATH: process.env.PATH, OMP_NUM_THREADS: "1", MKL_NUM_THREADS: "1" };
    const args = Object.entries(options).flat().map(String);
    this.#child = spawn("llama-server", args, { env, stdio: ["ignore", "ignore", "pipe"] });
    this.#child.stderr?.setEncoding("utf8").on("data", (text) => {
      this.#log += text;
    });
    process.on("exit", this.#kill);
  }

  static async start(modelPath: string, windowTokens: number): Promise<LlamaServer> {
    const server = new LlamaServer(modelPath, windowTokens);
    await once(server.#child, "spawn").catch(() => {
      throw new Error("llama-server is not on the PATH. It comes with llama.cpp, from conda-forge or Homebrew.");
    });
    server.url = await waitFor(() => {
      if (server.#child.exitCode !== null) throw new Error(`llama-server ended:\n${server.#log.slice(-1000)}`);
      return /server is listening on (http:\S+)/.exec(server.#log)?.[1];
    }, START_LIMIT_MS);
    return server;
  }

  /** Of each answered request, oldest first. They come from its log, and so owe nothing to the usage that it reports. */
  get counts(): Counts[] {
    return [...this.#log.matchAll(TIMINGS)].map(([, prefilled, output, held]) => ({
      // The reply's last token is never fed back.
      promptTokens: Number(held) - Number(output) + 1,
      prefilledTokens: Number(prefilled),
      outputTokens: Number(output),
    }));
  }

  /** Processor time so far. It needs Linux. */
  get seconds(): number {
    const [user, system] = readFileSync(`/proc/${this.#child.pid}/stat`, "utf8").split(" ").slice(13);
    return (Number(user) + Number(system)) / TICKS_A_SECOND;
  }

  /** For the scripted provider's `upstream`. The prompt goes as the host sent it; the reply is cut to one sentence. */
  upstream = (request: RecordedRequest): Promise<UpstreamReply> => {
    const reply = this.#queue.then(() => this.#ask(request));
    this.#queue = reply.catch(() => {});
    return reply;
  };

  async #ask({ url, body, kind, format }: RecordedRequest): Promise<UpstreamReply> {
    const { max_tokens, max_completion_tokens, max_output_tokens, ...rest } = body;
    const limited = {
      ...rest,
      [format === "responses" ? "max_output_tokens" : "max_tokens"]: kind === "agent" ? MOST_REPLY_TOKENS : 1,
      [format === "anthropic" ? "stop_sequences" : "stop"]: SENTENCE_ENDS,
    };
    const answered = this.counts.length;
    // The server closes a connection after a stream, though it offers to keep it.
    const options = { method: "POST", agent: false };
    const { ok, status, text } = await sendPatiently(this.url + url, options, JSON.stringify(limited));
    const counts = ok ? await waitFor(() => this.counts[answered]) : undefined;
    const { promptTokens = 0, prefilledTokens = 0, outputTokens = 0 } = counts ?? {};
    return {
      status,
      body: text,
      usage: { read: promptTokens - prefilledTokens, written: 0, uncached: prefilledTokens },
      outputTokens,
      isWhole: outputTokens > 2 && outputTokens < MOST_REPLY_TOKENS,
    };
  }

  #kill = (): void => void this.#child.kill("SIGKILL");

  async [Symbol.asyncDispose](): Promise<void> {
    process.off("exit", this.#kill);
    if (this.#child.kill("SIGKILL")) await once(this.#child, "exit");
  }
}
