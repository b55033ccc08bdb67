// `npm run bench -- [NAME] [OPTIONS]` runs the file of that name in this folder; with no name, `sessions`.
import { spawn } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";

const names = readdirSync(import.meta.dirname).flatMap((file) => /^(?!main\.)[\w-]+(?=\.ts$)/.exec(file) ?? []);
const given = process.argv.slice(2);
const [name = "", ...args] = given[0] && !given[0].startsWith("-") ? given : ["sessions", ...given];
const usage = `Usage: npm run bench -- [${names.join("|")}] [OPTIONS]`;

if (names.includes(name)) {
  if (given[0] === "--help") console.log(`${usage}\n\nOptions of sessions, which runs when no name is given:`);
  const child = spawn(process.execPath, [join(import.meta.dirname, `${name}.ts`), ...args], { stdio: "inherit" });
  for (const signal of ["SIGINT", "SIGTERM"] as const) process.on(signal, () => child.kill(signal));
  child.on("exit", (code) => process.exit(code ?? 1));
} else {
  console.error(`There is no benchmark "${name}".\n${usage}`);
  process.exitCode = 1;
}
