import { statSync } from "node:fs";
import { resolve } from "node:path";
import { InputError } from "@magic-context/core/display";
import type { Command } from "commander";

export function mcpCommand(program: Command): void {
  program
    .command("mcp")
    .description("Serve a project's search, memory and notes to any MCP client, on standard input and output")
    .option("--project <dir>", "the project's folder", ".")
    .action(async ({ project }: { project: string }) => {
      if (!statSync(project, { throwIfNoEntry: false })?.isDirectory())
        throw new InputError(`${project} is not a folder.`);
      const { isTurnedOff } = await import("./turned-off.ts");
      if (isTurnedOff(resolve(project))) throw new InputError(`the settings for ${project} say "enabled": false.`);
      await (await import("../../codex/src/mcp.ts")).serveMcpAlone(resolve(project));
    });
}
