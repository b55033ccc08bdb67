/** Our built command line, run as the user of a test host would run it. */
import { execFile } from "node:child_process";
import { delimiter, join } from "node:path";
import { writeScript } from "./base.ts";
import type { HostDriver } from "./driver.ts";
import { REPOSITORY } from "./products.ts";

export interface CliRun {
  code: number;
  stdout: string;
  stderr: string;
}

/** Of the hosts, only this one is on the PATH. `signal` interrupts it as Ctrl-C does. */
export function runCli(host: HostDriver, args: string[], signal?: AbortSignal): Promise<CliRun> {
  const { command, args: hostArgs, cwd, env } = host.launch("print");
  const bin = join(host.home, "bin");
  if (host.name === "pi") writeScript(join(bin, "pi"), [command, ...hostArgs.slice(0, 1)]);
  else writeScript(join(bin, "opencode"), [command]);
  const where = { cwd, env: { ...env, PATH: [bin, "/usr/bin", "/bin"].join(delimiter) } };
  return new Promise((resolve) => {
    const cli = join(REPOSITORY, "packages/cli/dist/index.js");
    const child = execFile(process.execPath, [cli, ...args], where, (error, stdout, stderr) =>
      resolve({ code: Number(error?.code ?? 0), stdout, stderr }),
    );
    signal?.addEventListener("abort", () => child.kill("SIGINT"));
  });
}
