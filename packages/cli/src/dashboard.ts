import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { startDashboard } from "@magic-context/dashboard/server/server";
import { toolsOfHost } from "./host-tools.ts";
import { withWorkspace } from "./workspace.ts";

/** Found from the bundle and from the source alike. */
const WEB_DIR = join(import.meta.dirname, "../dist/dashboard");
const OPENERS: Record<string, string> = { darwin: "open", win32: "explorer.exe" };

export const serveDashboard = ({ port, open }: { port?: number; open: boolean }): Promise<void> =>
  withWorkspace(async (workspace) => {
    const dashboard = await startDashboard({ ...workspace, env: process.env, toolsOfHost }, WEB_DIR, port);
    const advice = dashboard.wasRunning ? "It was running already." : "Press Ctrl+C to stop it.";
    console.log(`Dashboard: ${dashboard.url}\n${advice}`);
    if (open) {
      spawn(OPENERS[process.platform] ?? "xdg-open", [dashboard.openUrl], { stdio: "ignore", detached: true })
        .on("error", () => console.log("No browser could be started. Open the address yourself."))
        .unref();
    }
    if (dashboard.wasRunning) return;
    await Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
    await dashboard.close();
  });
