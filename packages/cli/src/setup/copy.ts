/** Hosts load the plugin from a copy in the data folder, since an npx folder or a clone may go at any time. */
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { readJsonc } from "@magic-context/core/config/jsonc";
import { type HostName, storePath } from "@magic-context/core/config/paths";
import { Refusal } from "@magic-context/core/text/errors";
import manifest from "../../package.json" with { type: "json" };

export const VERSION: string = manifest.version;

export interface PluginCopy {
  /** The built package, beside this one. */
  source: string;
  folder: string;
}

export const dataDir = (): string => dirname(storePath());

export function pluginCopy(host: HostName, packageFolder: string = host): PluginCopy {
  const packages = fileURLToPath(import.meta.url).replace(/(.*)[/\\]cli[/\\](?:dist|src)[/\\].*/, "$1");
  return { source: join(packages, packageFolder), folder: join(dataDir(), "plugins", `magic-context-${host}`) };
}

/** Undefined unless the folder holds a built package. */
export function versionAt(folder: string): string | undefined {
  const isBuilt = ["dist/index.js", "packages/cli/dist/index.js"].some((entry) => existsSync(join(folder, entry)));
  return isBuilt ? (readJsonc(join(folder, "package.json"))?.value.version as string | undefined) : undefined;
}

const distOf = (folder: string): string[] =>
  readdirSync(join(folder, "dist"), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)));

/** Sorted, so that chunks are copied before the entry point that needs them. */
const filesOf = (folder: string): string[] => ["package.json", ...distOf(folder).sort()];

export const isCurrent = ({ source, folder }: PluginCopy): boolean =>
  filesOf(source).every(
    (file) =>
      existsSync(join(folder, file)) && readFileSync(join(folder, file)).equals(readFileSync(join(source, file))),
  );

/** Undefined if the copy was up to date. */
export function installCopy(copy: PluginCopy): string | undefined {
  const { source, folder } = copy;
  if (!versionAt(source)) throw new Refusal(`${source} is not built. Run \`npm run build\` in the clone.`);
  if (isCurrent(copy)) return undefined;

  const lastInstallMs = statSync(join(folder, "package.json"), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  for (const file of filesOf(source)) {
    const target = join(folder, file);
    mkdirSync(dirname(target), { recursive: true, mode: 0o700 });
    writeFileSync(`${target}.new`, readFileSync(join(source, file)));
    renameSync(`${target}.new`, target);
  }
  // A running host may yet load a chunk of the last install, so only those of earlier ones go.
  for (const file of distOf(folder)) {
    if (statSync(join(folder, file)).mtimeMs < lastInstallMs) rmSync(join(folder, file));
  }
  return `Copied version ${VERSION} of the plugin to ${folder}`;
}

export function removeCopy({ folder }: PluginCopy): string[] {
  if (!existsSync(folder)) return [];
  rmSync(folder, { recursive: true });
  return [`Removed ${folder}`];
}
