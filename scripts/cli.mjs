// Runs a clone's CLI for `npm run cli`: on this Node if it has SQLite, and otherwise on Bun.
//
// npm starts a script in the clone, and the CLI must work on the folder that the user is in. It moves there only once
// it runs, so that no .npmrc or bunfig.toml of that folder has a say in what is started.
import { spawnSync } from "node:child_process";
import { canOpenStore } from "../packages/cli/src/node-version.mjs";

const args = process.argv.slice(2);
const runtime = canOpenStore ? [] : [process.env.npm_execpath, "exec", "-y", "--", "bun@1.5.0"];
const { status } = spawnSync(process.execPath, [...runtime, "packages/cli/dist/index.js", ...args], {
  env: { ...process.env, MAGIC_CONTEXT_CWD: process.env.INIT_CWD },
  stdio: "inherit",
});
if (status === 0 && args[0] === "setup") {
  console.log("To have the `magic-context` command in any folder, add this to your shell's profile:\n");
  console.log(`  alias magic-context='npm --prefix "${process.cwd()}" run -s cli --'\n`);
}
process.exit(status ?? 1);
