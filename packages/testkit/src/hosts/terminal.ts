/** A host's terminal interface, in a tmux server of its own. */
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathOf, TMUX } from "../programs/programs.ts";
import type { Launch } from "./driver.ts";

const POLL_MS = 100;
const WAIT_LIMIT_MS = 60_000;

export class Terminal implements Disposable {
  #program = pathOf(TMUX);
  #folder = mkdtempSync(join(tmpdir(), "magic-context-tmux-"));
  #env: Launch["env"];

  constructor({ command, args, cwd, env }: Launch, columns: number, rows: number) {
    this.#env = { ...env, LANG: "C.UTF-8", COLORTERM: "truecolor" };
    this.#tmux("new-session", "-d", "-x", `${columns}`, "-y", `${rows}`, "-c", cwd, "env", command, ...args);
  }

  get pid(): number {
    return Number(this.#tmux("display-message", "-p", "#{pane_pid}"));
  }

  screen({ colors = false } = {}): string {
    return this.#tmux("capture-pane", "-p", ...(colors ? ["-e", "-N"] : []));
  }

  /** Resolves with the first screen that matches. */
  async shows(wanted: RegExp | ((screen: string) => boolean)): Promise<string> {
    for (const deadline = performance.now() + WAIT_LIMIT_MS; ; await sleep(POLL_MS)) {
      const screen = this.screen();
      if (wanted instanceof RegExp ? wanted.test(screen) : wanted(screen)) return screen;
      if (performance.now() > deadline) throw new Error(`The screen never matched ${wanted}:\n${screen}`);
    }
  }

  /** Types a line, and waits until the host has drawn it. */
  async type(text: string): Promise<void> {
    const count = (screen: string): number => screen.split(text.trim()).length;
    const before = count(this.screen());
    this.#tmux("send-keys", "-l", text);
    await this.shows((screen) => count(screen) > before);
  }

  async submit(text: string): Promise<void> {
    await this.type(text);
    this.press("Enter");
  }

  /** By tmux's names, such as "Escape" or "C-x". */
  press(...keys: string[]): void {
    this.#tmux("send-keys", ...keys);
  }

  /** Clicks the first place that shows `text`. */
  click(text: string): void {
    const lines = this.screen().split("\n");
    const row = lines.findIndex((line) => line.includes(text));
    if (row < 0) throw new Error(`The screen does not show ${text}.`);
    const place = `0;${(lines[row]?.indexOf(text) ?? 0) + 1};${row + 1}`;
    this.#tmux("send-keys", "-l", `\x1b[<${place}M\x1b[<${place}m`);
  }

  resize(columns: number, rows: number): void {
    this.#tmux("resize-window", "-x", `${columns}`, "-y", `${rows}`);
  }

  /** The tmux server ends with its only program. */
  [Symbol.dispose](): void {
    try {
      const { pid } = this;
      if (pid > 0) process.kill(-pid, "SIGKILL");
    } finally {
      rmSync(this.#folder, { recursive: true, force: true });
    }
  }

  #tmux(...args: string[]): string {
    const server = ["-u", "-f", "/dev/null", "-S", join(this.#folder, "socket")];
    return execFileSync(this.#program, [...server, ...args], { env: this.#env, encoding: "utf8" });
  }
}
