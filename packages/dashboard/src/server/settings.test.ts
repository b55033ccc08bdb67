import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { loadSettings, userConfigPath } from "@magic-context/core/settings";
import { IN_MEMORY, identifyProject, Store } from "@magic-context/core/store";
import { afterAll, beforeEach, expect, it } from "vitest";
import { fileOf, SCOPES } from "./setting-sources.ts";
import { SETTING_ACTIONS, SETTING_QUERIES } from "./settings.ts";

const env = { HOME: mkdtempSync(join(tmpdir(), "magic-context-")) };
const workspace = { env, store: new Store(IN_MEMORY) };
const path = userConfigPath(env);
const read = (scope) => SETTING_QUERIES.settings.run({ scope }, workspace);
const fieldOf = async (scope, key) => (await read(scope)).fields.find((field) => field.key === key);
const save = (key, value, more) => SETTING_ACTIONS.saveSetting.run({ scope: "all", key, value, ...more }, workspace);

function write(text, file = path) {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
}

const clear = () => rmSync(env.HOME, { recursive: true, force: true });
beforeEach(clear);
afterAll(clear);

it("never sends a secret, from any file, but shows where one is kept", async () => {
  const embedding = { api_key: "hunter2", endpoint: "https://me:hunter2@example.test/v1" };
  const secrets = JSON.stringify({ embedding, codex: { api_key: "hunter2" } });
  for (const scope of ["all", "opencode", "codex"]) write(secrets, fileOf(scope, env));
  write("hunter2", join(env.HOME, "key"));
  await save("embedding.endpoint", "https://example.test/v1", { scope: "pi" });
  await save("embedding.api_key", "{file:~/key}", { scope: "pi" });
  for (const scope of Object.keys(SCOPES)) expect(JSON.stringify(await read(scope))).not.toContain("hunter2");
  expect((await fieldOf("pi", "embedding.endpoint")).own.value).toBe("https://example.test/v1");
  expect((await fieldOf("pi", "embedding.api_key")).own.value).toBe("{file:~/key}");
});

it("has a label for every setting, and shows Codex's to no other host", async () => {
  const groupsOf = async (scope) => (await read(scope)).fields.map(({ group }) => group);
  expect(await groupsOf("all")).not.toContain("Other");
  expect(await groupsOf("codex")).toContain("Codex");
  expect(await groupsOf("pi")).not.toContain("Codex");
});

it("takes no blank for a key, and removes none that the page did not know of", async () => {
  write('{ "embedding": { "api_key": "hunter2" } }');
  await expect(save("embedding.api_key", " ", { wasHidden: true })).rejects.toThrow("blank");
  await expect(save("embedding.api_key", undefined, { was: "{env:KEY}" })).rejects.toThrow("changed meanwhile");
  expect(readFileSync(path, "utf8")).toContain("hunter2");
});

it("says where a value comes from, and passes over one that a host would", async () => {
  const project = join(env.HOME, "shop");
  write('{ "protected_tags": 5, "fold": "sometimes", "context_limit": 9000 }');
  write('{ "protected_tags": 6, "context_limit": { "a/b": 8000 } }', fileOf("pi", env));
  write('{ "protected_tags": 7, "historian": { "model": "a/b" } }', join(project, ".pi", "magic-context.jsonc"));
  await identifyProject(workspace.store, project, []);

  expect((await fieldOf("all", "protected_tags")).overrides).toMatchObject([
    { from: "Pi", value: 6 },
    { from: `Pi in ${project}`, value: 7 },
  ]);
  expect((await fieldOf("opencode", "protected_tags")).inherited).toMatchObject({ from: "All hosts", value: 5 });
  expect((await fieldOf("all", "fold")).own.isIgnored).toBe(true);
  expect((await fieldOf("pi", "fold")).inherited).toEqual({ value: "economy", isHidden: false });
  expect((await fieldOf("pi", "historian.model")).overrides).toEqual([]);
});

it("saves every kind of value, and keeps comments and short spellings' meaning", async () => {
  write('{\n  // Mine.\n  "memory": false, // For now.\n  "protected_tags": 5\n}\n');
  await save("memory.injection_budget_tokens", 900);
  await save("fold", { default: "threshold" });
  await save("dreamer.schedule", "");
  await save("embedding.api_key", "12345");
  await save("protected_tags", undefined, { was: 5 });
  expect(readFileSync(path, "utf8")).toMatch(/Mine\..*For now\./s);
  expect(readFileSync(path, "utf8")).not.toContain("protected_tags");
  expect(loadSettings({ env })).toMatchObject({
    warnings: [],
    settings: {
      memory: { enabled: false, injection_budget_tokens: 900 },
      fold: { default: "threshold" },
      dreamer: { schedule: "" },
      embedding: { api_key: "12345" },
    },
  });
});

it("leaves the file alone after a bad value, or if it does not parse", async () => {
  write("{ oops");
  await expect(save("protected_tags", "many")).rejects.toThrow("whole number");
  await expect(save("protected_tags", 7)).rejects.toThrow("syntax error");
  expect(readFileSync(path, "utf8")).toBe("{ oops");
});
