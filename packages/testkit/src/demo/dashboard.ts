// Serves the dashboard on the demo's data, and none of the user's: `npm run demo:dashboard`.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { storePath } from "@magic-context/core/settings";
import { REPOSITORY } from "../hosts/products.ts";
import { DEMO_HOME } from "./folder.ts";

for (const name of Object.keys(process.env)) if (/^(XDG_|OPENCODE_|PI_)/.test(name)) delete process.env[name];
Object.assign(process.env, { HOME: DEMO_HOME, USERPROFILE: DEMO_HOME });

if (existsSync(storePath())) {
  // A browser started from here would take the demo's home for its own.
  process.argv.splice(2, 0, "dashboard", "--no-open");
  await import(pathToFileURL(join(REPOSITORY, "packages/cli/dist/index.js")).href);
} else {
  console.error("The demo has no data yet. Run `npm run demo` first.");
  process.exitCode = 1;
}
