/** A temporary folder that takes all that our plugin would write to the user's store and log. */
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { InputError } from "@magic-context/core/display";
import { SETTINGS_FILE, TRIAL_VARIABLE } from "@magic-context/core/settings";
import type { TrialPlace } from "../../harnesses/harness.ts";
import { SETTINGS } from "./script.ts";

/** Enough for a local model on a processor. */
const LIMIT_MINUTES = 30;
const STOPPING_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** The folder is removed whatever happens. Ctrl-C aborts the place's signal, and rejects once `use` has cleaned up. */
export async function withPlace<T>(use: (place: TrialPlace) => Promise<T>): Promise<T> {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "magic-context-live-")));
  const cwd = join(root, "depot");
  const scratch = join(root, "host");
  const ending = new AbortController();
  const cancelled = new InputError("Cancelled.");
  const cancel = (): void => ending.abort(cancelled);
  const timer = setTimeout(
    () => ending.abort(new Error(`It took over ${LIMIT_MINUTES} minutes.`)),
    LIMIT_MINUTES * 60_000,
  );
  for (const name of STOPPING_SIGNALS) process.on(name, cancel);
  try {
    for (const folder of [cwd, scratch]) mkdirSync(folder);
    writeFileSync(join(root, SETTINGS_FILE), JSON.stringify(SETTINGS));
    // OpenCode takes its folder from PWD.
    const env = { ...process.env, PWD: cwd, [TRIAL_VARIABLE]: root };
    const result = await use({ cwd, scratch, env, signal: ending.signal });
    if (ending.signal.reason === cancelled) throw cancelled;
    return result;
  } finally {
    clearTimeout(timer);
    for (const name of STOPPING_SIGNALS) process.off(name, cancel);
    rmSync(root, { recursive: true, force: true, maxRetries: 3 });
  }
}
