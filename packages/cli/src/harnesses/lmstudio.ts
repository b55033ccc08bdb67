import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { replaceFile } from "@magic-context/core/config/edit";
import { hostConfigDir } from "@magic-context/core/config/paths";
import { Refusal } from "@magic-context/core/text/errors";
import type { Finding } from "../doctor/finding.ts";
import { pluginCopy, removeCopy, VERSION } from "../setup/copy.ts";
import { run } from "./command.ts";
import type { Catalog, Harness } from "./harness.ts";

interface LoadedModel {
  type: string;
  identifier: string;
  contextLength: number;
}

/** The app bundles only `src`, and installs the packages that `package.json` names. */
function pluginFiles(): Record<string, string> {
  const { source } = pluginCopy("lmstudio");
  if (!existsSync(join(source, "dist/index.cjs"))) {
    throw new Refusal(`${source} is not built. Run \`npm run build\` in the clone.`);
  }
  const read = (file: string): string => readFileSync(join(source, file), "utf8");
  const dependencies = { "@lmstudio/sdk": JSON.parse(read("package.json")).devDependencies["@lmstudio/sdk"] };
  const manifest = { name: "lms-plugin-magic-context", version: VERSION, license: "MIT", private: true, dependencies };
  return {
    "manifest.json": read("manifest.json"),
    "package.json": `${JSON.stringify(manifest, null, 2)}\n`,
    "src/index.ts": 'export { main } from "./magic-context.cjs";\n',
    "src/magic-context.cjs": read("dist/index.cjs"),
  };
}

const builtFolder = (): string => pluginCopy("lmstudio").folder;
const installedFolder = (): string => join(hostConfigDir("lmstudio"), "extensions/plugins/magic-context/magic-context");
const howToInstall = (): string =>
  `With LM Studio open, run \`npm install\` and then \`lms dev --install\` in ${builtFolder()}`;

function staleIn(folder: string, prefix = ""): [file: string, text: string][] {
  return Object.entries(pluginFiles())
    .filter(([file]) => file.startsWith(prefix))
    .filter(([file, text]) => !existsSync(join(folder, file)) || readFileSync(join(folder, file), "utf8") !== text);
}

function build(): string[] {
  const stale = staleIn(builtFolder());
  for (const [file, text] of stale) replaceFile(join(builtFolder(), file), text);
  return stale.length > 0 ? [`Built version ${VERSION} of the plugin in ${builtFolder()}`] : [];
}

function check(): Finding[] {
  const check = "registration";
  if (!existsSync(builtFolder())) return [];
  if (staleIn(builtFolder()).length > 0) {
    const text = `The plugin in ${builtFolder()} is incomplete, or of another version.`;
    return [{ check, level: "error", text, repair: () => build().join() }];
  }
  if (staleIn(installedFolder(), "src/").length === 0) return [];
  const text = `LM Studio does not have this version of the plugin in ${installedFolder()}.`;
  return [{ check, level: "warning", text, fix: howToInstall() }];
}

/** Only loaded models, since background work never loads one. */
async function catalog(): Promise<Catalog> {
  const loaded: LoadedModel[] = JSON.parse((await run("lms", ["ps", "--json"])).stdout);
  const free = { reasons: false, inputPrice: 0, outputPrice: 0 };
  return {
    models: loaded
      .filter(({ type }) => type === "llm")
      .map(({ identifier, contextLength }) => ({ id: `lmstudio/${identifier}`, windowTokens: contextLength, ...free })),
  };
}

export const lmstudio: Harness = {
  name: "lmstudio",
  title: "LM Studio",
  // `lms` knows only its own.
  version: async () => undefined,
  catalog,
  // The app lets a chat have only one prediction loop.
  plugins: () => [],
  registeredIn: () => [builtFolder(), installedFolder()].find((folder) => existsSync(join(folder, "manifest.json"))),
  check,
  register: build,
  unregister: () => [
    ...removeCopy(pluginCopy("lmstudio")),
    ...(existsSync(installedFolder()) ? ["Delete Magic Context from the list of plugins in LM Studio too."] : []),
  ],
};
