/** Hosts load the plugin from a copy in the data folder, since an npx folder or a clone may go at any time. */
import { existsSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { InputError } from "@magic-context/core/display";
import { dataDir, type HostName, isOlder, readJsonc, replaceFile } from "@magic-context/core/settings";
import manifest from "../../package.json" with { type: "json" };
import { type Finding, failure, warning } from "../doctor/finding.ts";
import { removeFolder } from "../harnesses/programs.ts";

export const VERSION: string = manifest.version;
const PACKAGES = fileURLToPath(import.meta.url).replace(/(.*)[/\\]cli[/\\](?:dist|src)[/\\].*/, "$1");

/** Contents by path, in the order in which to write them. */
export type Files = Record<string, Buffer>;

export const copyFolder = (host: HostName): string => join(dataDir(), "plugins", `magic-context-${host}`);

/** Sorted, so that chunks come before the entry point that needs them. */
const distOf = (folder: string): string[] =>
  (existsSync(join(folder, "dist")) ? readdirSync(join(folder, "dist"), { recursive: true, encoding: "utf8" }) : [])
    .map((name) => join("dist", name))
    .filter((file) => statSync(join(folder, file)).isFile())
    .sort();

/** A package beside this one, as it is shipped. */
export function builtPackage(name: string, manifests = ["package.json"]): Files {
  const source = join(PACKAGES, name);
  const built = distOf(source);
  if (built.length === 0) throw new InputError(`${source} is not built. Run \`npm run build\` in the clone.`);
  return Object.fromEntries([...manifests, ...built].map((file) => [file, readFileSync(join(source, file))]));
}

export const holds = (folder: string, files: Files): boolean =>
  Object.entries(files).every(
    ([file, bytes]) => existsSync(join(folder, file)) && readFileSync(join(folder, file)).equals(bytes),
  );

export function installCopy(host: HostName, files: Files): string[] {
  const folder = copyFolder(host);
  if (holds(folder, files)) return [];
  const lastInstallMs = statSync(join(folder, "package.json"), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  for (const [file, bytes] of Object.entries(files)) replaceFile(join(folder, file), bytes);
  // A running host may yet load a chunk of the last install, so only those of earlier ones go.
  for (const file of distOf(folder))
    if (statSync(join(folder, file)).mtimeMs < lastInstallMs) rmSync(join(folder, file));
  return [`Copied version ${VERSION} of the plugin to ${folder}`];
}

export function checkCopy(host: HostName, files: Files): Finding[] {
  const folder = copyFolder(host);
  const version = readJsonc(join(folder, "package.json"))?.value.version as string | undefined;
  if (holds(folder, files) || (version && isOlder(VERSION, version))) return [];
  const repair = (): string => installCopy(host, files).join();
  const entries = Object.keys(files).filter((file) => !file.includes("chunk-"));
  if (entries.every((file) => existsSync(join(folder, file)))) {
    return [
      warning("registration", `The host loads a build of ${version} that is not this one of ${VERSION}.`, repair),
    ];
  }
  return [failure("registration", `The plugin's copy in ${folder} is missing or incomplete.`, repair)];
}

export const removeCopy = (host: HostName): string[] => removeFolder(copyFolder(host));
