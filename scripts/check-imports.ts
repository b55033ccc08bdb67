// Imports run one way. Fails if shipped source imports from a later folder of core, or from a package above its own.
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path/posix";
import { Glob } from "bun";

/** Each may import only those before it. */
const CORE_ORDER = [
  "text",
  "secrets",
  "basics",
  "config",
  "conversation",
  "providers",
  "store",
  "cost",
  "embedding",
  "background",
  "services.ts",
  "exchanges",
  "history",
  "files",
  "prompt",
  "historian",
  "session",
  "engine",
  "features",
  "index.ts",
];

const PACKAGE_IMPORTS: Record<string, string[]> = {
  core: [],
  plugin: ["core"],
  pi: ["core"],
  lmstudio: ["core"],
  dashboard: ["core"],
  // It reads the hosts' session files with the adapters' dialects.
  cli: ["core", "dashboard", "pi", "plugin"],
};

const HOST_LIBRARY = /^@(opencode(-ai)?|earendil-works|lmstudio)\//;

function faultOf(file: string, specifier: string): string | undefined {
  const [, owner = "", , folder = ""] = file.split("/");
  const named = specifier.replace(
    /^@magic-context\/([^/]+)/,
    (_, name) => `packages/${name === "opencode" ? "plugin" : name}`,
  );
  const [top, target = "", , targetFolder = ""] = (
    specifier.startsWith(".") ? join(dirname(file), specifier) : named
  ).split("/");
  if (owner === "core" && HOST_LIBRARY.test(specifier)) return "core knows no host";
  if (top !== "packages") return undefined;
  if (target !== owner)
    return PACKAGE_IMPORTS[owner]?.includes(target) ? undefined : `${owner} may not import ${target}`;
  if (owner !== "core" || !targetFolder) return undefined;
  const [from, to] = [CORE_ORDER.indexOf(folder), CORE_ORDER.indexOf(targetFolder)];
  return to >= 0 && to <= from ? undefined : `${targetFolder} does not come before ${folder} in CORE_ORDER`;
}

for (const found of new Glob(`packages/{${Object.keys(PACKAGE_IMPORTS)}}/src/**/*.{ts,tsx}`).scanSync()) {
  const file = found.replaceAll("\\", "/");
  if (file.includes(".test.")) continue;
  // A pattern and not a transpiler, which would drop the imports of types.
  for (const [, specifier = ""] of readFileSync(file, "utf8").matchAll(/(?:\bfrom |\bimport[ (])"([^"]+)"/g)) {
    const fault = faultOf(file, specifier);
    if (!fault) continue;
    console.error(`${file} imports ${specifier}: ${fault}`);
    process.exitCode = 1;
  }
}
