/** Claude Code brings no Node, and the desktop app may not have the user's PATH. So setup names the program that runs the engine. */
import { chmodSync, copyFileSync, existsSync, mkdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { dataDir, readJsonc, replaceFile } from "@magic-context/core/settings";
import spawn from "cross-spawn";
import { RUNTIME_FILE } from "../../../claude-code/src/names.ts";
import { type Finding, failure } from "../doctor/finding.ts";
import { canOpenStore, OLDEST_NODE } from "../node-version.mjs";
import { copyFolder } from "../setup/copy.ts";

const FETCHED_RUNTIME = "bun@1.5.0";
const FETCH_LIMIT_MS = 180_000;
const HAS_SQLITE = 'process.exit(process.versions.bun || process.getBuiltinModule("node:sqlite") ? 0 : 1)';

const runtimeFile = (): string => join(copyFolder("claude-code"), RUNTIME_FILE);
/** Not in the plugin's folder, of which the host makes a copy. */
const ownFolder = (): string => join(dataDir(), "plugins", "runtime");

const output = (command: string, args: string[]): string | undefined => {
  const { status, stdout } = spawn.sync(command, args, { cwd: tmpdir(), encoding: "utf8", timeout: FETCH_LIMIT_MS });
  return status === 0 ? stdout.trim() : undefined;
};

const runsEngine = (program: unknown): boolean =>
  typeof program === "string" && output(program, ["-e", HAS_SQLITE]) !== undefined;

const recorded = (): unknown => readJsonc(runtimeFile())?.value.path;

function findRuntime(): string | undefined {
  if (canOpenStore) return process.execPath;
  const where = ["-e", "console.log(process.execPath)"];
  return output("bun", where) ?? output("npm", ["exec", "-y", "--", FETCHED_RUNTIME, ...where]);
}

/** One that came in a package, as through npx, may be cleaned away at any time. */
function madeLasting(program: string): string {
  if (!/[/\\]node_modules[/\\](?:\.bun[/\\].*[/\\])?(?:@oven|bun|node(?:-[\w-]+)?)[/\\]/.test(program)) return program;
  const copy = join(ownFolder(), basename(program));
  mkdirSync(ownFolder(), { recursive: true });
  rmSync(copy, { force: true });
  copyFileSync(program, copy);
  chmodSync(copy, 0o755);
  return copy;
}

export function chooseRuntime(): string[] {
  if (runsEngine(recorded())) return [];
  const found = findRuntime();
  if (!found) return [];
  const path = madeLasting(found);
  replaceFile(runtimeFile(), `${JSON.stringify({ path })}\n`);
  return [`The plugin's engine runs on ${path}`];
}

export function checkRuntime(): Finding[] {
  if ([recorded(), "node", "bun"].some(runsEngine)) return [];
  const text = `Nothing can run the plugin's engine, which needs Node ${OLDEST_NODE} or later, or Bun.`;
  return [failure("runtime", text, "Install one, then run `magic-context setup --harness claude-code`.")];
}

export function removeRuntime(): string[] {
  if (!existsSync(ownFolder())) return [];
  rmSync(ownFolder(), { recursive: true });
  return [`Removed ${ownFolder()}`];
}
