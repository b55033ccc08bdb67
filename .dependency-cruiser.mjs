// The structure of the code, checked by `npm run lint`. Imports of types count like any other.

/** The layers of core. Each may import only those before it. */
const CORE_LAYERS = [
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
  "start.ts",
  "doors",
  "index.ts",
];

/** The same, inside core's features. */
const FEATURE_LAYERS = [
  "attachments",
  "docs",
  "pauses",
  "status",
  "upkeep",
  "memory",
  "search",
  "carry-on",
  "context",
  "dreamer",
  "key-files",
  "notes",
  "sidekick",
  "trial",
  "dream-tasks.ts",
  "all.ts",
];

/** What each package's shipped code may import. Tests and the testkit may import any package. */
const PACKAGE_IMPORTS = {
  core: [],
  plugin: ["core"],
  pi: ["core"],
  lmstudio: ["core"],
  "claude-code": ["core"],
  codex: ["core"],
  dashboard: ["core"],
  replay: ["core"],
  // It reads the hosts' session files with the adapters' dialects, and stored calls with their tables of tools.
  cli: ["core", "dashboard", "replay", "pi", "plugin", "lmstudio", "claude-code", "codex"],
};

const CORE = "^packages/core/src/";
const ADAPTERS = "^packages/(plugin|pi|lmstudio|claude-code|codex|testkit/src/example)/";
const TESTS = "\\.test\\.ts$";

const oneOf = (folder, names) => `${folder}(${names.join("|")})(/|$)`;
const forbid = (name, comment, from, to) => ({ name, comment, severity: "error", from, to });

function layerRules(name, folder, layers) {
  const ordered = layers.map((layer, index) =>
    forbid(
      name,
      `${layer} may import only the layers before it.`,
      { path: oneOf(folder, [layer]), pathNot: TESTS },
      { path: folder, pathNot: oneOf(folder, layers.slice(0, index + 1)) },
    ),
  );
  const unlisted = { path: folder, pathNot: [oneOf(folder, layers), TESTS] };
  return [...ordered, forbid(name, "Give the new folder a place among the layers.", unlisted, {})];
}

const packageRules = Object.entries(PACKAGE_IMPORTS).map(([name, allowed]) =>
  forbid(
    "package-order",
    `${name} may import ${allowed.join(", ") || "no other package"}.`,
    { path: `^packages/${name}/`, pathNot: TESTS },
    { path: "^packages/", pathNot: [oneOf("^packages/", [name, ...allowed]), "/node_modules/"] },
  ),
);

export default {
  forbidden: [
    forbid("no-circle", "Move what both files need into a third.", {}, { circular: true }),
    ...layerRules("core-layers", CORE, CORE_LAYERS),
    ...layerRules("feature-layers", `${CORE}features/`, FEATURE_LAYERS),
    ...packageRules,
    forbid(
      "core-knows-no-host",
      "Only an adapter may import its host's library.",
      { path: CORE },
      { path: "(^|/)@(opencode(-ai)?|earendil-works|lmstudio)/" },
    ),
    forbid(
      "no-such-door",
      "Import a path that the package's package.json exports.",
      {},
      { path: "^(@magic-context/|\\.)", couldNotResolve: true },
    ),
    forbid(
      "enter-by-name",
      "Import core and replay by their package names, not by a relative path.",
      { path: "^(packages/[^/]+|scripts)/" },
      { path: "^packages/(core|replay)/", pathNot: "^$1/", dependencyTypes: ["local"] },
    ),
    forbid(
      "adapters-use-one-door",
      'An adapter imports "@magic-context/core" alone.',
      { path: ADAPTERS, pathNot: TESTS },
      { path: CORE, pathNot: `${CORE}index\\.ts$` },
    ),
    forbid(
      "browser-uses-display",
      "Only the display door runs in a browser. From the others, use `import type`.",
      { path: "^packages/dashboard/src/web/" },
      { path: CORE, pathNot: `${CORE}doors/display\\.ts$`, dependencyTypesNot: ["type-only"] },
    ),
  ],
  options: {
    parser: "tsc",
    tsPreCompilationDeps: true,
    doNotFollow: "node_modules",
    // A fixture's script runs in a checkout of the release that it records.
    exclude: "^packages/[^/]+/(dist|fixtures)/",
    enhancedResolveOptions: { exportsFields: ["exports"], conditionNames: ["import", "types", "node", "default"] },
  },
};
