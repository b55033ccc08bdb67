import { type Command, Option } from "commander";
import type { ImportSource } from "./import/source.ts";

const SOURCES: Record<string, () => Promise<ImportSource>> = {
  pi: async () => (await import("./import/pi.ts")).importFromPi,
  opencode: async () => (await import("./import/opencode.ts")).importFromOpenCode,
  "magic-context": async () => (await import("./import/magic-context.ts")).importFromOriginal,
};

export function importCommand(program: Command): void {
  program
    .command("import")
    .description("Make past sessions searchable, or bring memories over")
    .addOption(new Option("--from <source>", "what wrote them").choices(Object.keys(SOURCES)).makeOptionMandatory())
    .argument("[paths...]", "files or folders (default: where the source keeps them)")
    .option("--project <dir>", "with paths, the project that they join; without, the only project to import")
    .action(async (paths: string[], { from, project }: { from: string; project?: string }) => {
      const { runImport } = await import("./import/source.ts");
      await runImport(await (SOURCES[from] as () => Promise<ImportSource>)(), paths, project);
    });
}
