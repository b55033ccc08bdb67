#!/usr/bin/env node
import { messageOf } from "@magic-context/core/text/errors";
import { isOlder } from "@magic-context/core/text/version";
import { Command } from "commander";
import manifest from "../package.json" with { type: "json" };
import { dashboardCommand } from "./dashboard.ts";
import { forgetCommand } from "./forget.ts";
import { importCommand } from "./import.ts";
import { installCommands } from "./install.ts";
import { memoryCommand } from "./memory.ts";
import { replayCommand } from "./replay.ts";
import { searchCommand } from "./search.ts";

const OLDEST_NODE = "22.19";

/** Each adds its command, and imports what does the work only when it runs. */
const COMMANDS: ((program: Command) => void)[] = [
  installCommands,
  importCommand,
  searchCommand,
  forgetCommand,
  memoryCommand,
  replayCommand,
  dashboardCommand,
];

const program = new Command("magic-context")
  .description("Keeps a coding agent's prompt small, valid and cached, and its whole history searchable.")
  .version(manifest.version)
  .showHelpAfterError();
for (const register of COMMANDS) register(program);

program.hook("preAction", (_, command) => {
  // Those two use no SQLite, and OpenCode brings a runtime of its own.
  if (["setup", "uninstall"].includes(command.name()) || process.versions.bun) return;
  if (!isOlder(process.versions.node, OLDEST_NODE)) return;
  throw new Error(
    `this command needs Node ${OLDEST_NODE} or later, or Bun, and this is Node ${process.versions.node}. Update Node, or run it as: npx -y node@24 "${process.argv[1]}" ${process.argv.slice(2).join(" ")}`,
  );
});

try {
  // Set by a clone's `npm run cli`, which npm starts in the clone.
  if (process.env.MAGIC_CONTEXT_CWD) process.chdir(process.env.MAGIC_CONTEXT_CWD);
  await program.parseAsync();
} catch (error) {
  console.error(`magic-context: ${messageOf(error)}`);
  process.exitCode = 1;
}
