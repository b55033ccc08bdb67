// Bundles each shipped package into its own dist folder. `bun scripts/build.ts pi cli` builds only those.
import { copyFileSync, mkdirSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { parseArgs } from "node:util";
import type { BuildArtifact, BunPlugin } from "bun";

interface Bundle {
  entries: string[];
  /** Supplied by the host, or installed on demand. */
  external?: string[];
  /** For a host that bundles it again as CommonJS: one file, with no `import.meta`. */
  commonJs?: boolean;
  /** One more entry, for a host that reads its source and runs it without Node: one file, with its names kept. */
  mod?: string;
}

const BUNDLES: Record<string, Bundle> = {
  plugin: { entries: ["index.ts", "tui/index.ts"], external: ["opentui:*"] },
  pi: { entries: ["index.ts", "magic-context.ts"], external: ["@earendil-works/*"] },
  lmstudio: { entries: ["index.ts"], external: ["@lmstudio/sdk"], commonJs: true },
  "claude-code": { entries: ["engine.ts"], mod: "mod.ts" },
  cli: { entries: ["index.ts"] },
};

const { values: flags, positionals } = parseArgs({
  options: { clean: { type: "boolean" } },
  allowPositionals: true,
});

/** Codex loads nothing: its gateway is part of the command. */
const wanted = positionals.map((name) => (name === "codex" ? "cli" : name));

/** A running host may yet load a chunk of an earlier build, so one stays this long, except with `--clean`. */
const STALE_CHUNK_LIFE_MS = 20 * 60_000;

function removeStaleChunks(dist: string, current: readonly string[]): void {
  for (const name of readdirSync(dist)) {
    if (!name.startsWith("chunk-") || current.includes(name)) continue;
    const builtAt = statSync(join(dist, name), { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (flags.clean || Date.now() - builtAt > STALE_CHUNK_LIFE_MS) rmSync(join(dist, name), { force: true });
  }
}

/** Its UMD entry keeps `require` calls that fail at run time. */
const jsoncAsModule: BunPlugin = {
  name: "jsonc-parser as a module",
  setup(build) {
    build.onResolve({ filter: /^jsonc-parser$/ }, ({ importer }) => ({
      path: Bun.resolveSync("jsonc-parser/lib/esm/main.js", dirname(importer)),
    }));
  },
};

const COMMON_JS = {
  format: "cjs",
  splitting: false,
  naming: "[name].cjs",
  // LM Studio bundles it again, in some versions as an ES module, which has no `__filename`.
  banner: 'const importMetaUrl = require("node:url").pathToFileURL(process.execPath).href;',
  define: { "import.meta.url": "importMetaUrl" },
} as const;

async function bundle(name: string, { entries, external, commonJs, mod }: Bundle): Promise<void> {
  const folder = join(import.meta.dirname, "../packages", name);
  const entrypoints = entries.map((entry) => join(folder, "src", entry));
  const { outputs } = await Bun.build({
    entrypoints,
    external,
    target: "node",
    splitting: true,
    minify: true,
    plugins: [jsoncAsModule],
    ...(commonJs && COMMON_JS),
  });
  const apart = mod ? await Bun.build({ entrypoints: [join(folder, "src", mod)], target: "browser" }) : undefined;
  await write(join(folder, "dist"), [...outputs, ...(apart?.outputs ?? [])]);
}

/** The dashboard's page ships inside the command line's package. */
async function bundleDashboard(): Promise<void> {
  const source = join(import.meta.dirname, "../packages/dashboard/src/web");
  const target = join(import.meta.dirname, "../packages/cli/dist/dashboard");
  const { outputs } = await Bun.build({
    entrypoints: ["main.tsx", "style.css"].map((name) => join(source, name)),
    jsx: { runtime: "automatic", importSource: "preact", development: false },
    minify: true,
  });
  await write(target, outputs);
  for (const name of ["index.html", "icon.svg"]) copyFileSync(join(source, name), join(target, name));
}

async function write(folder: string, outputs: readonly BuildArtifact[]): Promise<void> {
  for (const output of outputs) {
    const path = join(folder, output.path);
    mkdirSync(dirname(path), { recursive: true });
    // A host may be loading the plugin from this folder right now.
    writeFileSync(`${path}.${process.pid}`, new Uint8Array(await output.arrayBuffer()), { mode: 0o755 });
    renameSync(`${path}.${process.pid}`, path);
  }
  removeStaleChunks(
    folder,
    outputs.map(({ path }) => basename(path)),
  );
}

for (const [name, options] of Object.entries(BUNDLES)) {
  if (wanted.length === 0 || wanted.includes(name)) await bundle(name, options);
}
if (wanted.length === 0 || wanted.includes("cli")) await bundleDashboard();
