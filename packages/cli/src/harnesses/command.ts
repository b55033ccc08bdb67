import type { SpawnOptions } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import spawn from "cross-spawn";

/** OpenCode's first start can wait 80 s for a registry. */
const LIMIT_MS = 90_000;
const STOPPING_MS = 5000;

/** By default our own folder and environment, and a limit of 90 seconds. */
export type Where = Pick<SpawnOptions, "cwd" | "env" | "signal">;

/**
 * Runs a program, or on Windows its `.cmd` launcher. Rejects if it is missing, fails or hangs.
 * The cause of a failure is all that it printed on standard error.
 */
export async function run(
  command: string,
  args: string[],
  input = "",
  { cwd, env, signal = AbortSignal.timeout(LIMIT_MS) }: Where = {},
): Promise<{ stdout: string; stderr: string }> {
  const child = spawn(command, args, { windowsHide: true, cwd, env, signal });
  const closed = new Promise((resolve) => child.on("close", resolve));
  child.stdin?.on("error", () => {}).end(input);
  const [stdout = "", stderr = "", [code]] = await Promise.all([
    child.stdout ? text(child.stdout) : "",
    child.stderr ? text(child.stderr) : "",
    once(child, "close"),
  ]).catch(async (error) => {
    // One that has been told to stop may still be writing its files.
    await Promise.race([closed, sleep(STOPPING_MS, undefined, { ref: false })]);
    throw error;
  });
  if (code === 0) return { stdout, stderr };
  const words = stripVTControlCharacters(stderr).trim();
  throw new Error(`\`${command} ${args.join(" ")}\` failed: ${words.slice(-300)}`, { cause: words });
}

export async function versionOf(command: string): Promise<string | undefined> {
  const output = await run(command, ["--version"]).catch(() => undefined);
  // An old Pi prints it on standard error, and must be told that it is too old.
  return output && /\d+\.\d+\.\d+/.exec(output.stdout || output.stderr)?.[0];
}

export const majorOf = (version = "0"): number => Number.parseInt(version, 10);
