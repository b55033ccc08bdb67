import { once } from "node:events";
import { text } from "node:stream/consumers";
import spawn from "cross-spawn";

/** OpenCode's first start can wait 80 s for a registry. */
const LIMIT_MS = 90_000;

/** Runs a program, or on Windows its `.cmd` launcher. Rejects if it is missing, fails or hangs. */
export async function run(command: string, args: string[], input = ""): Promise<{ stdout: string; stderr: string }> {
  const child = spawn(command, args, { windowsHide: true, signal: AbortSignal.timeout(LIMIT_MS) });
  child.stdin?.on("error", () => {}).end(input);
  const [stdout = "", stderr = "", [code]] = await Promise.all([
    child.stdout ? text(child.stdout) : "",
    child.stderr ? text(child.stderr) : "",
    once(child, "close"),
  ]);
  if (code === 0) return { stdout, stderr };
  throw new Error(`\`${command} ${args.join(" ")}\` failed: ${stderr.trim().slice(-300)}`);
}

export async function versionOf(command: string): Promise<string | undefined> {
  const output = await run(command, ["--version"]).catch(() => undefined);
  // An old Pi prints it on standard error, and must be told that it is too old.
  return output && /\d+\.\d+\.\d+/.exec(output.stdout || output.stderr)?.[0];
}

export const majorOf = (version = "0"): number => Number.parseInt(version, 10);
