import type { Command } from "commander";

export function codexCommand(program: Command): void {
  program
    .command("codex")
    .description("Run Codex with Magic Context. Plain `codex` stays as it was")
    .argument("[arguments...]", "passed on to `codex`, --help too")
    .helpOption(false)
    .allowUnknownOption()
    .action(async () => {
      const { nodeForGateway, runsGateway } = await import("./harnesses/codex-node.ts");
      if (!runsGateway) {
        const { runInTerminal } = await import("../../codex/src/launch/terminal.ts");
        process.exitCode = await runInTerminal(nodeForGateway(), process.argv.slice(1), process.env);
        return;
      }
      const { launchCodex } = await import("../../codex/src/launch/launch.ts");
      // Commander would drop a `--`, which Codex needs.
      process.exitCode = await launchCodex(process.argv.slice(process.argv.indexOf("codex", 2) + 1));
    });
}
