/** The built command line's dashboard, and real Chromium to look at it. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { type Browser, chromium } from "playwright-core";
import { CHROMIUM, pathOf } from "./programs/programs.ts";

const CLI = join(import.meta.dirname, "../../cli/dist/index.js");

export const launchChromium = (): Promise<Browser> => chromium.launch({ executablePath: pathOf(CHROMIUM) });

/** `path` is a page with its query, such as `memories?filter=port`. The token is carried over from `url`. */
export function addressOf({ url }: Pick<ServedDashboard, "url">, path: string): string {
  const address = new URL(path, url);
  for (const [name, value] of new URL(url).searchParams) address.searchParams.set(name, value);
  return address.href;
}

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
