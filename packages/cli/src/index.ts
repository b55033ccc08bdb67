#!/usr/bin/env node
// Each command imports what does its work only when it runs, so that `--help` and `setup` need no SQLite.
import { messageOf } from "@magic-context/core/display";
import { Command, InvalidArgumentError } from "commander";
import manifest from "../package.json" with { type: "json" };
import { codexCommand } from "./codex.ts";
import { importCommand } from "./import.ts";
import { mcpCommand } from "./mcp.ts";
import { memoryCommand } from "./memory.ts";
import { canOpenStore, OLDEST_NODE } from "./node-version.mjs";
import { projectCommand } from "./project.ts";
import { searchCommand } from "./search.ts";

const HARNESS = ["--harness <host>", "only this host: opencode, pi, lmstudio, claude-code or codex"] as const;

function parseWindow(text: string): number {
  const [, number, unit = ""] = /^(\d+(?:\.\d+)?)([km]?)$/.exec(text.toLowerCase()) ?? [];
  const tokens = Math.round(Number(number) * ({ k: 1e3, m: 1e6 }[unit] ?? 1));
  if (tokens >= 4000 && tokens <= 100e6) return tokens;
  throw new InvalidArgumentError("Give a size from 4k to 100M, such as 128000, 200k or 1M.");
}

function parsePort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError("It must be a number up to 65535.");
}

const program = new Command("magic-context")
  .description("Keeps a coding agent's prompt small, valid and cached, and its whole history searchable.")
  .version(manifest.version)
  .enablePositionalOptions()
  .showHelpAfterError();
program
  .command("setup")
  .description("Register the plugin in the hosts that are installed, and write settings")
  .option(...HARNESS)
  .option("-y, --yes", "ask nothing: set up every host found, and download the embedding runtime")
  .option("--no-embedding", "do not download the embedding runtime; search then goes by keywords")
  .action(async (options) => (await import("./setup/setup.ts")).setup(options));
program
  .command("doctor")
  .description("Check the hosts, the settings and the store, and say what to do about each problem")
  .option(...HARNESS)
  .option("--force", "repair what can be repaired")
  .option("--live", "play a tiny throwaway session through each host and its model. It states the cost and asks first")
  .option("--model <provider/model>", "with --live, this model in place of the host's usual one")
  .option("-y, --yes", "do not ask before --live")
  .option("--issue", "write a bug report to a file, with secrets and personal paths redacted")
  .option("--json", "print the findings as JSON")
  .action(async (options) => (await import("./doctor/doctor.ts")).doctor(options));
program
  .command("uninstall")
  .description("Undo setup. Memories and history stay")
  .option(...HARNESS)
  .option("--purge", "delete memories, history and the log too")
  .option("-y, --yes", "do not ask before --purge")
  .action(async (options) => (await import("./setup/uninstall.ts")).uninstall(options));
for (const add of [importCommand, searchCommand, memoryCommand, projectCommand, codexCommand, mcpCommand]) add(program);
program
  .command("forget")
  .description("Delete a session, the sessions before a date, or all that is stored of a project")
  .argument("[session]", "its id, or the handle that search shows")
  .option("--project [project]", "its folder (default: the current one), name or id. Alone, it forgets all of it")
  .option("--before <date>", "the project's sessions that ended before this day, such as 2026-03-14")
  .option("--all-projects", "with --before, those of every project")
  .option("-y, --yes", "do not ask before deleting a project or several sessions")
  .action(async (handle, flags) => (await import("./forget.ts")).forget(handle, flags));
program
  .command("replay")
  .description("Estimate what a past session would cost with and without Magic Context. Calls no model")
  .argument(
    "<session>",
    "a Pi session file, a Claude Code or Codex transcript, an OpenCode session id, or a file from `opencode export`",
  )
  .option("--window <tokens>", "the model's context window", parseWindow, 200_000)
  .option("--json", "print the totals and every request as JSON")
  .action(async (name, flags) => console.log(await (await import("./replay/report.ts")).reportReplay(name, flags)));
program
  .command("dashboard")
  .description("Serve the dashboard on this machine, and print its address")
  .option("--port <number>", "the port to listen on (default: the same as last time)", parsePort)
  .option("--no-open", "do not open a browser")
  .action(async (options) => (await import("./dashboard.ts")).serveDashboard(options));

program.hook("preAction", (_, command) => {
  // The first two use no SQLite, and `codex` finds a newer Node by itself.
  if (["setup", "uninstall", "codex"].includes(command.name()) || canOpenStore) return;
  throw new Error(
    `this command needs Node ${OLDEST_NODE} or later, or Bun, and this is Node ${process.versions.node}. Update Node, or run it as: npx -y node@24 "${process.argv[1]}" ${process.argv.slice(2).join(" ")}`,
  );
});

try {
  // Set by a clone's `npm run cli`, which npm starts in the clone.
  if (process.env.MAGIC_CONTEXT_CWD) process.chdir(process.env.MAGIC_CONTEXT_CWD);
  delete process.env.MAGIC_CONTEXT_CWD;
  await program.parseAsync();
} catch (error) {
  console.error(`magic-context: ${messageOf(error)}`);
  process.exitCode = 1;
}
