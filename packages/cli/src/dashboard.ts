import { once } from "node:events";
import { join } from "node:path";
import { type Command, InvalidArgumentError } from "commander";

/** Found from the bundle and from the source alike. */
const WEB_DIR = join(import.meta.dirname, "../dist/dashboard");
const OPENERS: Record<string, string> = { darwin: "open", win32: "explorer.exe" };

function parsePort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError("It must be a number up to 65535.");
  return Number(text);
}

async function serve({ port, open }: { port?: number; open: boolean }): Promise<void> {
  const { startDashboard } = await import("@magic-context/dashboard/server/server");
  const { withWorkspace } = await import("./workspace.ts");
  await withWorkspace(async (workspace) => {
    const dashboard = await startDashboard({ ...workspace, env: process.env }, WEB_DIR, port);
    console.log(`Dashboard: ${dashboard.url}\nPress Ctrl+C to stop it.`);
    if (open) {
      const { spawn } = await import("node:child_process");
      spawn(OPENERS[process.platform] ?? "xdg-open", [dashboard.openUrl], { stdio: "ignore", detached: true })
        .on("error", () => console.log("No browser could be started. Open the address yourself."))
        .unref();
    }
    await Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
    await dashboard.close();
  });
}

export function dashboardCommand(program: Command): void {
  program
    .command("dashboard")
    .description("Serve the dashboard on this machine, and print its address")
    .option("--port <number>", "the port to listen on (default: any free one)", parsePort)
    .option("--no-open", "do not open a browser")
    .action(serve);
}
