/** The built command line's dashboard, and real Chromium to look at it. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { type Browser, chromium } from "playwright-core";
import { CHROMIUM, pathOf } from "./programs/programs.ts";

const CLI = join(import.meta.dirname, "../../cli/dist/index.js");

export const launchChromium = (): Promise<Browser> => chromium.launch({ executablePath: pathOf(CHROMIUM) });

export interface ServedDashboard extends AsyncDisposable {
  /** With the token. */
  url: string;
}

export async function serveDashboard(env: Record<string, string | undefined>): Promise<ServedDashboard> {
  const child = spawn(process.execPath, [CLI, "dashboard", "--no-open"], { env, stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const [printed] = await Promise.race([once(child.stdout, "data"), exited]);
  const url = /http:\S+/.exec(String(printed))?.[0];
  if (!url) throw new Error(`The dashboard printed no address: ${printed}`);
  return {
    url,
    async [Symbol.asyncDispose]() {
      child.kill();
      await exited;
    },
  };
}
