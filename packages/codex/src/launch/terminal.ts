import { once } from "node:events";
import { constants } from "node:os";
import spawn from "cross-spawn";
import type { Env } from "../gateway/upstream.ts";

/** Hands the terminal to a program. Resolves to the exit status that a shell would give. */
export async function runInTerminal(program: string, args: string[], env: Env): Promise<number> {
  const child = spawn(program, args, { env, stdio: "inherit" });
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    // A terminal sends Ctrl-C to the program too.
    process.on(signal, () => (signal === "SIGINT" && process.stdin.isTTY) || child.kill(signal));
  }
  const [code, signal] = await once(child, "exit");
  return code ?? 128 + constants.signals[signal as NodeJS.Signals];
}
