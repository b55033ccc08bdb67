import { type Command, Option } from "commander";

const SOURCES = ["pi", "opencode", "claude-code", "codex", "magic-context"];

export function importCommand(program: Command): void {
  program
    .command("import")
    .description("Make past sessions searchable, or bring memories over")
    .addOption(new Option("--from <source>", "what wrote them").choices(SOURCES).makeOptionMandatory())
    .argument("[paths...]", "files or folders (default: where the source keeps them)")
    .option("--project <dir>", "with paths, the project that they join; without, the only project to import")
    .action(async (paths: string[], flags) => (await import("./import/run.ts")).runImport(paths, flags));
}
