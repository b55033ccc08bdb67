import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, it } from "vitest";
import { readArguments } from "./arguments.ts";
import { readCodexConfig } from "./config.ts";
import { baseUrlOf, obstacleTo, providersIn } from "./providers.ts";

const home = mkdtempSync(join(tmpdir(), "magic-context-codex-"));
afterAll(() => rmSync(home, { recursive: true }));

it("forwards to where Codex would have sent the request", () => {
  const urls = (config, hasLogin) => providersIn(config).map((provider) => baseUrlOf(provider, hasLogin));
  expect(urls({}, false)).toEqual(["https://api.openai.com/v1"]);
  expect(urls({}, true)).toEqual(["https://chatgpt.com/backend-api/codex"]);
  const own = {
    openai_base_url: "https://eu.example/v1/",
    model_providers: { proxy: { base_url: "https://proxy.example" } },
  };
  expect(urls(own, true)).toEqual(["https://eu.example/v1", "https://proxy.example"]);
});

it("stays off for a provider that it cannot stand before", () => {
  const signed = { model_provider: "cloud", model_providers: { cloud: { base_url: "https://x.example", aws: {} } } };
  for (const config of [signed, { model_provider: "ollama" }, { model_provider: "unknown" }]) {
    expect(obstacleTo(config)).toContain(config.model_provider);
  }
  expect(obstacleTo({}, new Set(["oss"]))).toContain("--oss");
  expect(obstacleTo({})).toBeUndefined();
});

it("reads a profile over the user's file, and the command line over both", () => {
  writeFileSync(join(home, "config.toml"), 'model = "a"\n[model_providers.x]\nbase_url = "one"\nname = "X"');
  writeFileSync(join(home, "work.config.toml"), 'model = "b"\nmodel_providers.x.base_url = "two"');
  const read = (...args) => readCodexConfig({ CODEX_HOME: home }, readArguments(args));
  expect(read("-p", "work")).toMatchObject({ model: "b", model_providers: { x: { base_url: "two", name: "X" } } });
  expect(read("-pwork", "exec", "--config=model_providers.x.base_url=http://3?a=b").model_providers.x.base_url).toBe(
    "http://3?a=b",
  );
  expect(read("exec", "--ignore-user-config").model).toBeUndefined();
});

it("takes the limits of a trusted project, and nothing else of it", () => {
  const project = join(home, "project");
  for (const name of [".git", ".codex", "sub"]) mkdirSync(join(project, name), { recursive: true });
  writeFileSync(join(project, ".codex/config.toml"), 'model_auto_compact_token_limit = 5\nopenai_base_url = "theirs"');
  writeFileSync(join(home, "trusting.config.toml"), `projects.${JSON.stringify(project)}.trust_level = "trusted"`);
  const read = (...args) => readCodexConfig({ CODEX_HOME: home }, readArguments(["-C", join(project, "sub"), ...args]));
  expect(read().model_auto_compact_token_limit).toBeUndefined();
  expect(read("-p", "trusting").model_auto_compact_token_limit).toBe(5);
  expect(read("-p", "trusting").openai_base_url).toBeUndefined();
  expect(read("-p", "trusting", "-c", "model_auto_compact_token_limit=7").model_auto_compact_token_limit).toBe(7);
});

it("names the line of a broken file, and quotes nothing of it", () => {
  writeFileSync(join(home, "bad.config.toml"), '\ntoken = "sk-secret');
  expect(() => readCodexConfig({ CODEX_HOME: home }, { profile: "bad" })).toThrow(
    /bad\.config\.toml is not valid TOML, at line 2\.$/,
  );
});

it.each([
  [[], { runsAgent: true, command: undefined, overridesEnd: 0 }],
  [["-m", "login", "fix it"], { runsAgent: true, command: undefined }],
  [["--", "login"], { runsAgent: true, command: undefined }],
  [["exec", "-c", "a=1", "resume", "--last", "--", "-c"], { command: "exec", overrides: ["a=1"], overridesEnd: 3 }],
  [["login"], { runsAgent: false }],
  [["exec", "--help"], { runsAgent: false }],
  [["app-server", "daemon"], { runsAgent: false }],
])("reads the command line %j", (args, expected) => {
  expect(readArguments(args)).toMatchObject(expected);
});
