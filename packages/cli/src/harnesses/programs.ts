// Finding a JavaScript runtime, and keeping one that came from npm.
import { chmodSync, copyFileSync, existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import spawn from "cross-spawn";

const FETCH_LIMIT_MS = 180_000;
const PRINT_PATH = ["-e", "console.log(process.execPath)"];

/** Undefined if it is missing or fails. */
export function outputOf(command: string, args: string[]): string | undefined {
  const { status, stdout } = spawn.sync(command, args, { cwd: tmpdir(), encoding: "utf8", timeout: FETCH_LIMIT_MS });
  return status === 0 ? stdout.trim() : undefined;
}

export const installedRuntime = (name: string): string | undefined => outputOf(name, PRINT_PATH);

export const fetchedRuntime = (npmPackage: string): string | undefined =>
  outputOf("npm", ["exec", "-y", "--", npmPackage, ...PRINT_PATH]);

/** Copies a program that came in a package, as through npx, since that may be cleaned away at any time. */
export function madeLasting(program: string, folder: string): string {
  if (!/[/\\]node_modules[/\\](?:\.bun[/\\].*[/\\])?(?:@oven|bun|node(?:-[\w-]+)?)[/\\]/.test(program)) return program;
  const copy = join(folder, basename(program));
  const draft = `${copy}.${process.pid}`;
  mkdirSync(folder, { recursive: true });
  copyFileSync(program, draft);
  chmodSync(draft, 0o755);
  renameSync(draft, copy);
  return copy;
}

/** Returns a line for each change. */
export function removeFolder(folder: string): string[] {
  if (!existsSync(folder)) return [];
  rmSync(folder, { recursive: true });
  return [`Removed ${folder}`];
}
