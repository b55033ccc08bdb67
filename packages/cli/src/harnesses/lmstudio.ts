import { existsSync } from "node:fs";
import { join } from "node:path";
import { hostConfigDir } from "@magic-context/core/settings";
import { type Finding, warning } from "../doctor/finding.ts";
import {
  builtPackage,
  checkCopy,
  copyFolder,
  type Files,
  holds,
  installCopy,
  removeCopy,
  VERSION,
} from "../setup/copy.ts";
import { run } from "./command.ts";
import type { Harness, HostModel } from "./harness.ts";

const BUNDLE = "src/magic-context.cjs";

/** The app bundles only `src`, and installs the packages that `package.json` names. */
function pluginFiles(): Files {
  const built = builtPackage("lmstudio", ["package.json", "manifest.json"]);
  const dependencies = { "@lmstudio/sdk": JSON.parse(String(built["package.json"])).devDependencies["@lmstudio/sdk"] };
  const manifest = { name: "lms-plugin-magic-context", version: VERSION, license: "MIT", private: true, dependencies };
  return {
    "manifest.json": built["manifest.json"] as Buffer,
    "package.json": Buffer.from(`${JSON.stringify(manifest, null, 2)}\n`),
    "src/index.ts": Buffer.from('export { main } from "./magic-context.cjs";\n'),
    [BUNDLE]: built[join("dist", "index.cjs")] as Buffer,
  };
}

const installedFolder = (): string => join(hostConfigDir("lmstudio"), "extensions/plugins/magic-context/magic-context");

function check(): Finding[] {
  if (!existsSync(copyFolder("lmstudio"))) return [];
  const files = pluginFiles();
  const findings = checkCopy("lmstudio", files);
  if (findings.length > 0 || holds(installedFolder(), { [BUNDLE]: files[BUNDLE] as Buffer })) return findings;
  const fix = `With LM Studio open, run \`npm install\` and then \`lms dev --install\` in ${copyFolder("lmstudio")}`;
  return [warning("registration", `LM Studio does not have this version of the plugin in ${installedFolder()}.`, fix)];
}

/** Only loaded models, since background work never loads one. */
async function models(): Promise<HostModel[]> {
  const { stdout } = await run("lms", ["ps", "--json"]);
  return (JSON.parse(stdout) as { type: string; identifier: string; contextLength: number }[])
    .filter(({ type }) => type === "llm")
    .map(({ identifier, contextLength }) => ({ id: `lmstudio/${identifier}`, windowTokens: contextLength }));
}

export const lmstudio: Harness = {
  name: "lmstudio",
  title: "LM Studio",
  oldestVersions: [],
  // `lms` knows only its own.
  findVersion: async () => undefined,
  models,
  // The app lets a chat have only one prediction loop.
  plugins: () => [],
  registeredIn: () =>
    [copyFolder("lmstudio"), installedFolder()].find((path) => existsSync(join(path, "manifest.json"))),
  check,
  register: () => installCopy("lmstudio", pluginFiles()),
  unregister: () => [
    ...removeCopy("lmstudio"),
    ...(existsSync(installedFolder()) ? ["Delete Magic Context from the list of plugins in LM Studio too."] : []),
  ],
};
