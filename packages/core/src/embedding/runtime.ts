import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { readJsonc } from "../config/jsonc.ts";
import { cacheDir, type Env } from "../config/paths.ts";

export const RUNTIME = { name: "@huggingface/transformers", version: "4.3.2", megabytes: 475 };

export class MissingRuntime extends Error {
  override message =
    'The embedding runtime is not installed. Run `magic-context setup` to get it, or set embedding.provider to "off".';
}

const runtimeDir = (env: Env): string => join(cacheDir(env), "runtime");
export const modelsDir = (env: Env): string => join(cacheDir(env), "models");

const manifestIn = (folder: string): string => join(folder, "node_modules", RUNTIME.name, "package.json");

export const isRuntimeInstalled = (env: Env = process.env): boolean => existsSync(manifestIn(runtimeDir(env)));

/** The folder from which the runtime resolves: the one that setup installed, or else one above us with our version. */
export function findRuntime(env: Env = process.env): string | undefined {
  if (isRuntimeInstalled(env)) return runtimeDir(env);
  for (let folder = dirname(fileURLToPath(import.meta.url)); folder !== dirname(folder); folder = dirname(folder)) {
    if (readJsonc(manifestIn(folder))?.value.version === RUNTIME.version) return folder;
  }
  return undefined;
}

/** Installs the runtime in the cache folder, whole or not at all. `checkEmbedding` then fetches the model. */
export async function installRuntime(onProgress: (line: string) => void, env: Env = process.env): Promise<void> {
  await mkdir(cacheDir(env), { recursive: true });
  const staging = await mkdtemp(`${runtimeDir(env)}-`);
  try {
    const manifest = { private: true, dependencies: { [RUNTIME.name]: RUNTIME.version } };
    await writeFile(join(staging, "package.json"), JSON.stringify(manifest));
    onProgress(`Installing ${RUNTIME.name} ${RUNTIME.version}, about ${RUNTIME.megabytes} MB`);
    // Its install scripts only fetch GPU libraries. A shell finds `npm.cmd` on Windows.
    const command = process.versions.bun
      ? `"${process.execPath}" install --ignore-scripts`
      : "npm install --ignore-scripts --no-global --no-audit --no-fund --loglevel http";
    const installer = spawn(command, {
      cwd: staging,
      env: { ...env, BUN_BE_BUN: "1" },
      shell: true,
      windowsHide: true,
    });
    const output: string[] = [];
    for (const input of [installer.stdout, installer.stderr]) {
      createInterface({ input }).on("line", (line) => {
        output.push(line);
        const fetched = /\/-\/(\S+)\.tgz/.exec(line)?.[1];
        if (fetched) onProgress(`Fetched ${fetched}`);
      });
    }
    const [code] = await once(installer, "close");
    if (code !== 0) throw new Error(`Installing ${RUNTIME.name} failed:\n${output.slice(-8).join("\n")}`);
    await rm(runtimeDir(env), { recursive: true, force: true });
    await rename(staging, runtimeDir(env));
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
}

/** For a download that was damaged: the next use fetches the model again. */
export const discardModels = (env: Env = process.env): Promise<void> =>
  rm(modelsDir(env), { recursive: true, force: true });
