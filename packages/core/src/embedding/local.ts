import { type ChildProcess, spawn } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Env } from "../config/paths.ts";
import { familyOf } from "./families.ts";
import type { Embedder } from "./port.ts";
import { findRuntime, isRuntimeInstalled, MissingRuntime, modelsDir, RUNTIME } from "./runtime.ts";

const IDLE_MS = 60_000;
/** Long enough for a first download. */
const ANSWER_MS = 300_000;

/** The child's whole program. It is text, so that it runs alike from source and from any host's bundle. */
const WORKER = `
const { from, runtime, model, cacheDir, pooling } = JSON.parse(process.env.MAGIC_CONTEXT_EMBEDDER);
const load = async () => {
  const { env, pipeline } = require("node:module").createRequire(from)(runtime);
  Object.assign(env, { cacheDir, remoteHost: process.env.HF_ENDPOINT || env.remoteHost });
  const session_options = { intraOpNumThreads: 1, interOpNumThreads: 1 };
  return pipeline("feature-extraction", model, { dtype: "q8", session_options });
};
let extractor;
process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));
process.on("message", async (text) => {
  try {
    extractor ??= await load();
    process.send({ vector: Array.from((await extractor(text, { pooling })).data) });
  } catch (error) {
    process.send({ error: String(error?.message ?? error) });
  }
});`.replaceAll("\n", " ");

type Reply = { vector?: number[]; error?: string };

/** A model in a child process, so that neither its memory nor a native crash reaches the host. */
export class LocalEmbedder implements Embedder {
  #model: string;
  #env: Env;
  #child: ChildProcess | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  #onReply: ((reply: Reply) => void) | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #closed = false;

  constructor(model: string, env: Env) {
    this.#model = model;
    this.#env = env;
  }

  /** Whoever installed the runtime asked for the model too. */
  get ready(): boolean {
    const weights = resolve(modelsDir(this.#env), this.#model, "onnx/model_quantized.onnx");
    return isRuntimeInstalled(this.#env) || (existsSync(weights) && findRuntime(this.#env) !== undefined);
  }

  /** One text at a time: padding a batch is slower on a CPU, and a query can slip in between two passages. */
  async embed(texts: readonly string[]): Promise<number[][]> {
    const vectors: number[][] = [];
    for (const text of texts) {
      const vector = this.#queue.then(() => this.#ask(text));
      this.#queue = vector.catch(() => {});
      vectors.push(await vector);
    }
    return vectors;
  }

  close(): void {
    this.#closed = true;
    this.#stop();
  }

  async #ask(text: string): Promise<number[]> {
    if (this.#closed) throw new Error("The embedder is closed.");
    this.#child ??= this.#start();
    const child = this.#child;
    // Only an awaited answer holds the process open.
    this.#stopAfter(ANSWER_MS);
    const { vector, error } = await new Promise<Reply>((resolve) => {
      this.#onReply = resolve;
      child.send(text, () => {});
    });
    if (vector) {
      this.#stopAfter(IDLE_MS).unref();
      return vector;
    }
    this.#stop();
    throw new Error(
      `The embedding model ${this.#model} did not run: ${error?.split("\n", 1)[0]?.replace(/\.$/, "")}. Run \`magic-context doctor --force\` to fetch it again; HF_ENDPOINT names a mirror.`,
    );
  }

  #start(): ChildProcess {
    const folder = findRuntime(this.#env);
    if (!folder) throw new MissingRuntime();
    const cacheDir = modelsDir(this.#env);
    mkdirSync(cacheDir, { recursive: true });
    const from = join(folder, "package.json");
    const model = this.#model;
    const options = { from, runtime: RUNTIME.name, model, cacheDir, pooling: familyOf(model).pooling };
    // A compiled host acts as plain Bun, and an Electron one as Node. Bun reads settings from the working folder.
    const asRuntime = { BUN_BE_BUN: "1", ELECTRON_RUN_AS_NODE: "1" };
    const child = spawn(process.execPath, ["-e", WORKER], {
      cwd: cacheDir,
      env: { ...this.#env, ...asRuntime, MAGIC_CONTEXT_EMBEDDER: JSON.stringify(options) },
      stdio: ["ignore", "ignore", "ignore", "ipc"],
      windowsHide: true,
    });
    const ended = (reason: unknown): void => {
      if (this.#child === child) this.#stop(`its process ended (${reason})`);
    };
    child.on("message", (reply) => this.#onReply?.(reply as Reply));
    child.on("error", ended).on("exit", (code, signal) => ended(signal ?? code));
    child.unref();
    // Bun's channel has no such method, and follows the child.
    child.channel?.unref?.();
    return child;
  }

  #stopAfter(ms: number): ReturnType<typeof setTimeout> {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#stop("it gave no answer"), ms);
    return this.#timer;
  }

  #stop(reason = "it was stopped"): void {
    clearTimeout(this.#timer);
    this.#child?.kill();
    this.#child = undefined;
    this.#onReply?.({ error: reason });
  }
}
