#!/usr/bin/env node
import { messageOf } from "@magic-context/core/text/errors";
import { Command } from "commander";
import manifest from "../package.json" with { type: "json" };
import { dashboardCommand } from "./dashboard.ts";
import { importCommand } from "./import.ts";
import { memoryCommand } from "./memory.ts";
import { replayCommand } from "./replay.ts";
import { searchCommand } from "./search.ts";

/** Each adds its command, and imports what does the work only when it runs. */
const COMMANDS: ((program: Command) => void)[] = [
  importCommand,
  searchCommand,
  memoryCommand,
  replayCommand,
  dashboardCommand,
];

const program = new Command("magic-context")
  .description("Keeps a coding agent's prompt small, valid and cached, and its whole history searchable.")
  .version(manifest.version)
  .showHelpAfterError();
for (const register of COMMANDS) register(program);

try {
  await program.parseAsync();
} catch (error) {
  console.error(`magic-context: ${messageOf(error)}`);
  process.exitCode = 1;
}
