import { existsSync } from "node:fs";
import { InputError } from "@magic-context/core/display";
import { hostConfigDir } from "@magic-context/core/settings";
import { claudeCode } from "./claude-code.ts";
import { codex } from "./codex.ts";
import type { FoundHost, Harness } from "./harness.ts";
import { lmstudio } from "./lmstudio.ts";
import { opencode } from "./opencode.ts";
import { pi } from "./pi.ts";

export const HARNESSES: readonly Harness[] = [opencode, pi, lmstudio, claudeCode, codex];

/** The one named, or else all. */
export function harnessesNamed(name: string | undefined): readonly Harness[] {
  // Both major versions of OpenCode read the same settings.
  const wanted = name?.toLowerCase().replace(/^opencode2$/, "opencode");
  const named = HARNESSES.filter((harness) => wanted === undefined || harness.name === wanted);
  if (named.length > 0) return named;
  throw new InputError(`--harness must be one of ${HARNESSES.map((harness) => harness.name).join(", ")}.`);
}

/** The one named, or else those installed. A desktop app has a settings folder but perhaps no command. */
export async function findHosts(name: string | undefined): Promise<FoundHost[]> {
  const hosts = harnessesNamed(name).map(async (harness) => ({ ...harness, version: await harness.findVersion() }));
  return (await Promise.all(hosts)).filter((host) => name || host.version || existsSync(hostConfigDir(host.name)));
}
