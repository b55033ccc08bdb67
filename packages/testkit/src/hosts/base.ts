/** What both launchers share: a throwaway home, a git project, and one host process. */
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import {
  chmodSync,
  closeSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readFileSync,
  realpathSync,
  writeFileSync,
} from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { HostName, HostOptions, Launch, ModelSize } from "./driver.ts";
import { type Catalog, catalogOf } from "./models.ts";

const EXIT_LIMIT_MS = 15_000;
const INHERITED_ENV = /^(PATH$|LANG$|TERM$|SSL_|NODE_EXTRA_CA_CERTS$|HF_|MAGIC_CONTEXT_)/;

export function writeFile(path: string, content: string | object): string {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content, null, 2));
  return path;
}

/** Writes a shell script that runs this command line, followed by its own arguments. */
export function writeScript(path: string, words: readonly string[]): string {
  const quoted = words.map((word) => `'${word.replaceAll("'", "'\\''")}'`);
  chmodSync(writeFile(path, `#!/bin/sh\nexec ${quoted.join(" ")} "$@"\n`), 0o755);
  return path;
}

/** A program of one of the testkit's own packages. The one on the PATH may be the user's own. */
export function binOf(packageName: string, bin: string): string {
  const folders = ["../..", "../../../.."].map((root) => join(import.meta.dirname, root, "node_modules", packageName));
  const folder = folders.find((folder) => existsSync(folder));
  if (!folder) throw new Error(`${packageName} is not installed; run \`npm run deps\`.`);
  return realpathSync(join(folder, JSON.parse(readFileSync(join(folder, "package.json"), "utf8")).bin[bin]));
}

/** Polls until `probe` gives something truthy, and returns that. */
export async function waitFor<T>(probe: () => T | Promise<T>, timeoutMs = 20_000): Promise<NonNullable<T>> {
  const deadline = performance.now() + timeoutMs;
  do {
    const value = await probe();
    if (value) return value;
    await sleep(15);
  } while (performance.now() < deadline);
  throw new Error(`Waited ${timeoutMs} ms in vain for ${probe}`);
}

/** Source of a function, for a host's extension, that fetches a replayed tool's output. */
export const replaySource = (providerUrl: string): string => `
const replay = async (name, args) => {
  const response = await fetch(${JSON.stringify(`${providerUrl}/tool`)}, { method: "POST", body: JSON.stringify({ name, args }) });
  const { output, isError } = await response.json();
  if (isError) throw new Error(output);
  return output;
};`;

/** Not readline, which also splits at the Unicode separators that JSON leaves unescaped. */
export function eachLine(stream: Readable, onLine: (line: string) => void): void {
  let rest = "";
  stream.setEncoding("utf8").on("data", (chunk: string) => {
    const lines = chunk.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    lines.forEach(onLine);
  });
}

function createProject(folder: string): void {
  mkdirSync(folder, { recursive: true });
  const author = ["-c", "user.name=Test", "-c", "user.email=test@localhost"];
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" };
  execFileSync("git", ["init", "-q", "-b", "main"], { cwd: folder, env });
  // The folder's name makes the root commit, and so the project, unlike any other.
  execFileSync("git", [...author, "commit", "-q", "--allow-empty", "-m", `Start ${folder}`], { cwd: folder, env });
}

const running = new Set<ChildProcess>();

function killGroup(child: ChildProcess): void {
  try {
    if (child.pid) process.kill(-child.pid, "SIGKILL");
  } catch {
    // The whole group has already gone.
  }
}

/** A host has a process group of its own, so it would outlive us and never see a Ctrl-C. */
function killAllOnExit(): void {
  if (process.listeners("exit").includes(killAll)) return;
  process.on("exit", killAll);
  for (const signal of ["SIGINT", "SIGTERM"] as const) {
    process.once(signal, () => {
      killAll();
      if (process.listenerCount(signal) === 0) process.kill(process.pid, signal);
    });
  }
}

const killAll = (): void => running.forEach(killGroup);

export abstract class BaseHost {
  readonly name: HostName;
  readonly home: string;
  readonly project: string;
  readonly models: Record<ModelSize, string>;
  readonly notices: string[] = [];
  readonly errors: string[] = [];
  sessionId = "";
  protected readonly options: HostOptions;
  protected readonly catalog: Catalog;
  protected child: ChildProcess | undefined;
  #peakMemoryMb = 0;

  constructor(name: HostName, options: HostOptions) {
    this.name = name;
    this.options = options;
    this.catalog = catalogOf(options);
    const { providerId, large, small } = this.catalog;
    this.models = { large: `${providerId}/${large.id}`, small: `${providerId}/${small.id}` };
    this.home = options.home ?? realpathSync(mkdtempSync(join(tmpdir(), "magic-context-test-")));
    this.project = options.project ?? join(this.home, "project");
    mkdirSync(join(this.home, "tmp"), { recursive: true });
    if (!existsSync(this.project)) createProject(this.project);
  }

  get #logPath(): string {
    return join(this.home, `${this.name}.log`);
  }

  get isRunning(): boolean {
    return this.child !== undefined && running.has(this.child);
  }

  log(): string {
    return existsSync(this.#logPath) ? readFileSync(this.#logPath, "utf8") : "";
  }

  peakMemoryMb(): number {
    const path = `/proc/${this.child?.pid}/status`;
    const status = this.isRunning && existsSync(path) ? readFileSync(path, "utf8") : "";
    const kilobytes = Number(/VmHWM:\s*(\d+)/.exec(status)?.[1] ?? 0);
    this.#peakMemoryMb = Math.max(this.#peakMemoryMb, Math.round(kilobytes / 1024));
    return this.#peakMemoryMb;
  }

  kill(): Promise<void> {
    return this.end(killGroup);
  }

  async dispose(): Promise<void> {
    await this.kill();
    if (!this.options.home) await rm(this.home, { recursive: true, force: true, maxRetries: 3 });
  }

  protected launchOf(command: string, args: string[], env: Record<string, string>): Launch {
    const inherited = Object.entries(process.env).filter(([name]) => INHERITED_ENV.test(name));
    const home = {
      HOME: this.home,
      TMPDIR: join(this.home, "tmp"),
      XDG_CONFIG_HOME: join(this.home, ".config"),
      XDG_DATA_HOME: join(this.home, ".local/share"),
      XDG_STATE_HOME: join(this.home, ".local/state"),
      XDG_CACHE_HOME: join(this.home, ".cache"),
      npm_config_registry: `${this.options.providerUrl}/no-registry/`,
    };
    const base = Object.fromEntries(inherited) as Record<string, string>;
    return { command, args, cwd: this.project, env: { ...base, ...home, ...env, ...this.options.env } };
  }

  /** Starts the process and passes on each line that it prints. */
  protected spawn({ command, args, cwd, env }: Launch, onLine: (line: string) => void): void {
    if (this.isRunning) throw new Error(`${this.name} is already running.`);
    const log = openSync(this.#logPath, "a");
    const child = spawn(command, args, { cwd, env, detached: true, stdio: ["pipe", "pipe", log] });
    closeSync(log);
    killAllOnExit();
    this.child = child;
    running.add(child.on("exit", () => running.delete(child)));
    // Writing to a host that has died is reported by `whileAlive`.
    child.stdin?.on("error", () => {});
    if (child.stdout) eachLine(child.stdout, onLine);
  }

  /** Rejects if the host exits before `work` is done. */
  protected whileAlive<T>(work: Promise<T>): Promise<T> {
    const { child } = this;
    return new Promise<T>((resolve, reject) => {
      const fail = (): void =>
        reject(new Error(`${this.name} is not running. Its log ends:\n${this.log().slice(-2000)}`));
      if (this.isRunning) child?.once("exit", fail);
      else fail();
      work.then(resolve, reject).finally(() => child?.off("exit", fail));
    });
  }

  protected async end(ask: (child: ChildProcess) => void): Promise<void> {
    const { child } = this;
    if (!child || !this.isRunning) return;
    this.peakMemoryMb();
    const gone = once(child, "exit", { signal: AbortSignal.timeout(EXIT_LIMIT_MS) });
    ask(child);
    await gone.catch(() => {
      killGroup(child);
      throw new Error(`${this.name} did not exit within ${EXIT_LIMIT_MS} ms.`);
    });
  }
}

/** The item for a user turn counted from 1, or for the last turn. */
export function atTurn<T>(turns: readonly T[], turn = turns.length): T {
  const item = turns[turn - 1];
  if (item === undefined) throw new Error(`There is no turn ${turn}: the session has ${turns.length}.`);
  return item;
}
