// Runs a clone's CLI for `npm run cli`: on this Node if it has SQLite, and otherwise on Bun.
//
// npm starts a script in the clone, and the CLI must work on the folder that the user is in. It moves there only once
// it runs, so that no .npmrc or bunfig.toml of that folder has a say in what is started.
import { execFileSync, spawnSync } from "node:child_process";
import { delimiter } from "node:path";
import { canOpenStore } from "../packages/cli/src/node-version.mjs";

/**
 * The environment without what npm has added for the clone. Codex would hand that on to the agent's commands, whose
 * `npm install` would then follow the clone's .npmrc, and whose `node` would be the clone's.
 */
function usersEnv() {
  const isNpms = (name) => /^(?:npm_(?!config_registry$)|INIT_CWD$|PATH$|Path$)/.test(name);
  const folders = (process.env.PATH ?? "").split(delimiter);
  // npm puts its folders first, and this one last among them.
  const PATH = folders.slice(folders.findIndex((folder) => folder.endsWith("node-gyp-bin")) + 1).join(delimiter);
  return { ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !isNpms(name))), PATH };
}

function fetchedBun() {
  const exec = [process.env.npm_execpath, "exec", "-y", "--", "bun@1.5.0", "-p", "process.execPath"];
  return execFileSync(process.execPath, exec, { encoding: "utf8" }).trim();
}

const args = process.argv.slice(2);
const { status } = spawnSync(canOpenStore ? process.execPath : fetchedBun(), ["packages/cli/dist/index.js", ...args], {
  env: { ...usersEnv(), MAGIC_CONTEXT_CWD: process.env.INIT_CWD },
  stdio: "inherit",
});
if (status === 0 && args[0] === "setup") {
  console.log("To have the `magic-context` command in any folder, add this to your shell's profile:\n");
  console.log(`  alias magic-context='npm --prefix "${process.cwd()}" run -s cli --'\n`);
}
process.exit(status ?? 1);
