import { once } from "node:events";
import { text } from "node:stream/consumers";
import spawn from "cross-spawn";
import type { Env } from "../gateway/upstream.ts";

interface Run {
  env: Env;
  input?: string;
  folder?: string;
  signal?: AbortSignal;
}

/** Runs the user's `codex` unseen, to its end. Rejects only if it cannot start, or on abort. */
export async function runCodex(
  args: string[],
  { env, input = "", folder, signal }: Run,
): Promise<{ stdout: string; stderr: string }> {
  const child = spawn("codex", args, { env, cwd: folder, signal, windowsHide: true });
  child.stdin?.on("error", () => {}).end(input);
  const [stdout = "", stderr = ""] = await Promise.all([
    child.stdout ? text(child.stdout) : "",
    child.stderr ? text(child.stderr) : "",
    once(child, "close"),
  ]);
  return { stdout, stderr };
}
