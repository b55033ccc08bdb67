// Among the host tests, which run on Node alone: on Bun, dependency-cruiser waits for ever for TypeScript.
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { build } from "esbuild";
import { expect, it, onTestFinished } from "vitest";

const ROOT = join(import.meta.dirname, "../../..");
const CORE_PACKAGE = readFileSync(join(ROOT, "packages/core/package.json"), "utf8");

/** The rules that a workspace of just these files breaks. */
function brokenRules(files) {
  const root = mkdtempSync(join(tmpdir(), "magic-context-"));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  const core = { "core/package.json": CORE_PACKAGE, "core/src/index.ts": "", "core/src/doors/store.ts": "" };
  for (const [name, text] of Object.entries({ ...core, ...files })) {
    const path = join(root, "packages", name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
  mkdirSync(join(root, "node_modules/@magic-context"), { recursive: true });
  symlinkSync(join(root, "packages/core"), join(root, "node_modules/@magic-context/core"), "junction");
  const cruiser = join(ROOT, "node_modules/dependency-cruiser");
  const { bin } = JSON.parse(readFileSync(join(cruiser, "package.json"), "utf8"));
  const args = [join(cruiser, bin.depcruise), "packages", "-c", join(ROOT, ".dependency-cruiser.mjs"), "-T", "json"];
  const { stdout } = spawnSync("node", args, { cwd: root, encoding: "utf8" });
  return JSON.parse(stdout).summary.violations.map(({ rule }) => rule.name);
}

const uses = (path) => `import { a } from "${path}";`;
const usesType = (path) => `import type { A } from "${path}";`;

it.each([
  ["a circle", "no-circle", { "pi/src/a.ts": uses("./b.ts"), "pi/src/b.ts": uses("./a.ts") }],
  ["a circle of types", "no-circle", { "pi/src/a.ts": usesType("./b.ts"), "pi/src/b.ts": usesType("./a.ts") }],
  ["a later layer", "core-layers", { "core/src/text/a.ts": usesType("../store/b.ts"), "core/src/store/b.ts": "" }],
  ["a folder that is no layer", "core-layers", { "core/src/new/a.ts": uses("../text/b.ts"), "core/src/text/b.ts": "" }],
  [
    "a later feature",
    "feature-layers",
    { "core/src/features/memory/a.ts": 'import("../dreamer/b.ts");', "core/src/features/dreamer/b.ts": "" },
  ],
  ["one adapter in another", "package-order", { "pi/src/a.ts": uses("../../plugin/src/b.ts"), "plugin/src/b.ts": "" }],
  ["a host's library in core", "core-knows-no-host", { "core/src/text/a.ts": usesType("@lmstudio/sdk") }],
  ["a path that is no door", "no-such-door", { "cli/src/a.ts": uses("@magic-context/core/store/driver") }],
  ["a relative path into core", "enter-by-name", { "testkit/src/a.test.ts": uses("../../core/src/index.ts") }],
  ["a second door in an adapter", "adapters-use-one-door", { "pi/src/a.ts": uses("@magic-context/core/store") }],
  ["the store in a browser", "browser-uses-display", { "dashboard/src/web/a.tsx": uses("@magic-context/core/store") }],
])("the linter refuses %s", (_, rule, files) => {
  expect(brokenRules(files)).toEqual([rule]);
});

it("core has at most eight doors, and no wildcard", () => {
  const doors = Object.keys(JSON.parse(CORE_PACKAGE).exports);
  expect(doors.length).toBeLessThanOrEqual(8);
  expect(doors.join()).not.toContain("*");
});

it("the display door needs nothing of Node", async () => {
  const entryPoints = [join(ROOT, "packages/core/src/doors/display.ts")];
  const bundling = build({ entryPoints, bundle: true, platform: "browser", write: false, logLevel: "silent" });
  await expect(bundling).resolves.toMatchObject({ errors: [] });
});
