import type { Command } from "commander";

const HARNESS = ["--harness <host>", "only this host: opencode, pi or lmstudio"] as const;

export function installCommands(program: Command): void {
  program
    .command("setup")
    .description("Register the plugin in the hosts that are installed, and write settings.")
    .option(...HARNESS)
    .option("-y, --yes", "ask nothing: set up every host found, and download the embedding runtime")
    .option("--no-embedding", "do not download the embedding runtime; search then goes by keywords")
    .action(async (options) => (await import("./setup/setup.ts")).setup(options));
  program
    .command("doctor")
    .description("Check the hosts, the settings and the store, and say what to do about each problem.")
    .option(...HARNESS)
    .option("--force", "repair what can be repaired")
    .option("--issue", "write a bug report to a file, with secrets and personal paths redacted")
    .option("--json", "print the findings as JSON")
    .action(async (options) => (await import("./doctor/doctor.ts")).doctor(options));
  program
    .command("uninstall")
    .description("Undo setup. Memories and history stay.")
    .option(...HARNESS)
    .option("--purge", "delete memories, history and the log too")
    .option("-y, --yes", "do not ask before --purge")
    .action(async (options) => (await import("./setup/uninstall.ts")).uninstall(options));
}
