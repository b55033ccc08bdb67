import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { afterAll, expect, it } from "vitest";
import { parseDurationMs } from "./duration.ts";
import { loadSettings } from "./load.ts";
import { hostConfigDir, storePath } from "./paths.ts";
import { modelSettings } from "./per-model.ts";
import { DEFAULT_SETTINGS, settingsSchema } from "./schema.ts";
import { listSettings } from "./setting.ts";

const root = mkdtempSync(join(tmpdir(), "settings-"));
afterAll(() => rmSync(root, { recursive: true }));
const PATHS = {
  user: ".config/magic-context/config.jsonc",
  host: ".pi/agent/magic-context.jsonc",
  project: "repo/.pi/magic-context.jsonc",
  key: "key.txt",
};

function load(files, env = {}) {
  const home = mkdtempSync(join(root, "home-"));
  for (const [name, content] of Object.entries(files)) {
    const path = join(home, PATHS[name]);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content));
  }
  return loadSettings({ host: "pi", projectDir: join(home, "repo"), env: { HOME: home, USERPROFILE: home, ...env } });
}

it("lets a bad value fall back alone, to the earlier file's", () => {
  const { settings, warnings } = load({
    user: { protected_tags: 5 },
    host: { protected_tags: "x", fold: "threshold" },
  });
  expect(settings).toMatchObject({ protected_tags: 5, fold: "threshold" });
  expect(warnings).toEqual([expect.stringMatching(/magic-context.jsonc: "protected_tags" must be a whole number/)]);
});

it("merges maps by model", () => {
  const { settings } = load({
    user: { cache_ttl: "1h" },
    host: { cache_ttl: { "a/b": "8s", "a/c": "soon" }, execute_threshold_percentage: { "a/b": 40 } },
  });
  expect(modelSettings(settings, "a/b")).toMatchObject({ cacheTtlMs: 8000, thresholdPercentage: 40 });
  expect(modelSettings(settings, "a/c")).toMatchObject({ cacheTtlMs: 3_600_000, thresholdPercentage: 65 });
});

it.each([
  ["protected_tag", "protected_tags"],
  ["auto_search", "memory.auto_search"],
])("answers %s with %s", (key, nearest) => {
  expect(load({ user: { $schema: "x", [key]: 1 } }).warnings).toEqual([expect.stringContaining(`mean "${nearest}"`)]);
});

it("expands placeholders inside the user's values", () => {
  const { settings } = load(
    { user: { embedding: { api_key: "{file:~/key.txt}", model: "{env:M}" } }, key: "k\n" },
    { M: 'a", "b' },
  );
  expect(settings.embedding).toMatchObject({ api_key: "k", model: 'a", "b' });
});

it("keeps a project from secrets, endpoints, models and spend", () => {
  const user = { dreamer: { disable: true } };
  const project = {
    embedding: { endpoint: "http://example.com" },
    historian: { model: "a/b" },
    dreamer: { disable: false, tasks: ["maintain-docs"] },
    background_tokens_per_day: 9e9,
    fold: "{env:F}",
    protected_tags: 3,
  };
  const { settings, warnings } = load({ user, project }, { F: "threshold" });
  expect(settings).toEqual({ ...load({ user }).settings, protected_tags: 3 });
  expect(warnings).toHaveLength(6);
});

it("honours old spellings", () => {
  const { settings, warnings } = load({
    user: {
      experimental: { auto_search: { enabled: false }, temporal_awareness: false },
      dreamer: { enabled: false },
      sidekick: { enabled: true },
      compaction_markers: true,
    },
  });
  expect(settings).toMatchObject({
    memory: { auto_search: { enabled: false } },
    temporal_awareness: { enabled: false },
    dreamer: { disable: true },
    sidekick: { disable: false },
  });
  expect(warnings).toEqual([expect.stringContaining("dreamer.disable")]);
});

it("moves an old section into one that is written as a bare switch", () => {
  const user = { memory: true, experimental: { git_commit_indexing: { enabled: true, since_days: 7 } } };
  expect(load({ user }).settings.memory.git_commit_indexing).toMatchObject({ enabled: true, since_days: 7 });
});

it("applies a good value after any number of bad ones, and shows only the first warnings", () => {
  const unknown = Object.fromEntries(Array.from({ length: 500 }, (_, index) => [`key${index}`, 1]));
  const { settings, warnings } = load({ user: { ...unknown, dreamer: { disable: true } } });
  expect([settings.dreamer.disable, warnings.length]).toEqual([true, 31]);
});

it("reads files as people save them", () => {
  expect(load({ user: '\ufeff// mine\r\n{"protected_tags": 3,}\r\n', host: "" })).toMatchObject({
    settings: { protected_tags: 3 },
    warnings: [],
  });
});

it("places a syntax error and keeps what precedes it", () => {
  expect(load({ user: '{\n"enabled": false,\n"fold": oops\n}' })).toMatchObject({
    settings: { enabled: false },
    warnings: [expect.stringContaining("line 3, column 9")],
  });
});

it("treats __proto__ as an unknown key", () => {
  const { settings, warnings } = load({
    project: '{"__proto__": {"enabled": false}, "fold": {"__proto__": "threshold"}}',
  });
  expect([settings.enabled, {}.enabled, warnings.length]).toEqual([true, undefined, 2]);
});

it("yields valid settings from any value under any key", () => {
  const keys = listSettings(settingsSchema.shape).map(([key]) => key);
  fc.assert(
    fc.property(fc.constantFrom(...keys, "memory", "experimental"), fc.jsonValue(), (key, value) => {
      const user = key.split(".").reduceRight((child, name) => ({ [name]: child }), value);
      expect(settingsSchema.safeParse(load({ user }).settings).success).toBe(true);
    }),
    { seed: 1 },
  );
  expect(load({}).settings).toEqual(DEFAULT_SETTINGS);
});

it("adds up durations and refuses the rest", () => {
  fc.assert(
    fc.property(fc.nat(999), fc.nat(999), (h, ms) => parseDurationMs(`${h}h ${ms}ms`) === h * 3_600_000 + ms),
    { seed: 1 },
  );
  for (const bad of ["", "300", "-1s", "1y"]) expect(parseDurationMs(bad)).toBeUndefined();
});

it("follows overrides of folders", () => {
  const env = { HOME: root, USERPROFILE: root, PI_CODING_AGENT_DIR: "~/pi", XDG_DATA_HOME: join(root, "data") };
  expect(hostConfigDir("pi", env)).toBe(join(root, "pi"));
  writeFileSync(join(root, ".lmstudio-home-pointer"), `${join(root, "models")}\n`);
  expect(hostConfigDir("lmstudio", env)).toBe(join(root, "models"));
  expect(storePath(env)).toBe(join(root, "data/magic-context/context.db"));
});
