import { execFile } from "node:child_process";
import { promisify } from "node:util";

const GIT_TIMEOUT_MS = 5000;

/** Undefined when git says no or is not installed. Rejects on a timeout, which proves nothing. */
export async function git(directory: string, ...args: string[]): Promise<string | undefined> {
  try {
    const options = { cwd: directory, timeout: GIT_TIMEOUT_MS, windowsHide: true, maxBuffer: 64 << 20 };
    return (await promisify(execFile)("git", ["-c", "core.quotePath=false", ...args], options)).stdout.trim();
  } catch (error) {
    if ((error as { killed?: boolean }).killed) throw error;
    return undefined;
  }
}
