/** Claude Code brings no Node, and the desktop app may not have the user's PATH. So setup names the program that runs the engine. */
import { join } from "node:path";
import { dataDir, readJsonc, replaceFile } from "@magic-context/core/settings";
import { RUNTIME_FILE } from "../../../claude-code/src/names.ts";
import { type Finding, failure } from "../doctor/finding.ts";
import { canOpenStore, OLDEST_NODE } from "../node-version.mjs";
import { copyFolder } from "../setup/copy.ts";
import { fetchedRuntime, installedRuntime, madeLasting, outputOf, removeFolder } from "./programs.ts";

const FETCHED_RUNTIME = "bun@1.5.0";
const HAS_SQLITE = 'process.exit(process.versions.bun || process.getBuiltinModule("node:sqlite") ? 0 : 1)';

const runtimeFile = (): string => join(copyFolder("claude-code"), RUNTIME_FILE);
/** Not in the plugin's folder, of which the host makes a copy. */
const ownFolder = (): string => join(dataDir(), "plugins", "runtime");

const runsEngine = (program: unknown): boolean =>
  typeof program === "string" && outputOf(program, ["-e", HAS_SQLITE]) !== undefined;

const recorded = (): unknown => readJsonc(runtimeFile())?.value.path;

const findRuntime = (): string | undefined =>
  canOpenStore ? process.execPath : (installedRuntime("bun") ?? fetchedRuntime(FETCHED_RUNTIME));

export function chooseRuntime(): string[] {
  if (runsEngine(recorded())) return [];
  const found = findRuntime();
  if (!found) return [];
  const path = madeLasting(found, ownFolder());
  replaceFile(runtimeFile(), `${JSON.stringify({ path })}\n`);
  return [`The plugin's engine runs on ${path}`];
}

export function checkRuntime(): Finding[] {
  if ([recorded(), "node", "bun"].some(runsEngine)) return [];
  const text = `Nothing can run the plugin's engine, which needs Node ${OLDEST_NODE} or later, or Bun.`;
  return [failure("runtime", text, "Install one, then run `magic-context setup --harness claude-code`.")];
}

export const removeRuntime = (): string[] => removeFolder(ownFolder());
