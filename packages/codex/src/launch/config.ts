// Codex's own settings. A project's file cannot name a provider, so only its limits are read.
import { existsSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { hostConfigDir } from "@magic-context/core";
import { parse, TomlError } from "smol-toml";
import type { Env } from "../gateway/upstream.ts";
import type { Invocation } from "./arguments.ts";

export interface CodexConfig {
  model?: string;
  model_provider?: string;
  openai_base_url?: string;
  model_providers?: Record<
    string,
    { base_url?: string; query_params?: Record<string, string>; aws?: object; project_id?: string }
  >;
  model_catalog_json?: string;
  model_context_window?: number;
  model_auto_compact_token_limit?: number;
  mcp_servers?: Record<string, object>;
  projects?: Record<string, { trust_level?: string }>;
}

const isTable = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

function merged(under: unknown, over: unknown): unknown {
  if (!isTable(under) || !isTable(over)) return over;
  return { ...under, ...Object.fromEntries(Object.entries(over).map(([key, own]) => [key, merged(under[key], own)])) };
}

function readLayer(path: string): object {
  try {
    return existsSync(path) ? parse(readFileSync(path, "utf8").replace(/^\uFEFF/, "")) : {};
  } catch (error) {
    // The parser's own words would quote the line, which may hold a key.
    throw error instanceof TomlError ? new Error(`${path} is not valid TOML, at line ${error.line}.`) : error;
  }
}

/** As in Codex, a value that is not TOML is a string. */
function layerOf(override: string): object {
  const [, key = "", text = ""] = /^([^=]*)=(.*)$/s.exec(override) ?? [];
  let value: unknown;
  try {
    value = parse(`value = ${text}`).value;
  } catch {
    value = text.trim().replace(/^["']+|["']+$/g, "");
  }
  return Object(
    key
      .trim()
      .split(".")
      .reduceRight((inner, name) => ({ [name]: inner }), value),
  );
}

const systemFolder = (env: Env): string =>
  process.platform === "win32" ? join(env.ProgramData ?? "C:\\ProgramData", "OpenAI", "Codex") : "/etc/codex";

/** From the repository's root down to `folder`. Undefined outside a repository. */
function foldersDownTo(folder: string): string[] | undefined {
  if (existsSync(join(folder, ".git"))) return [folder];
  return dirname(folder) === folder ? undefined : foldersDownTo(dirname(folder))?.concat(folder);
}

const LIMITS = ["model_context_window", "model_auto_compact_token_limit"];

/** Were we to fold to a larger size than these allow, Codex would compact at every step. */
function projectLimits(folder: string, home: string, { projects = {} }: CodexConfig): object[] {
  const folders = foldersDownTo(folder) ?? [folder];
  return folders.flatMap((own) => {
    const trust = [own, folders[0] ?? own].map((path) => projects[path]?.trust_level).find(Boolean);
    if (trust !== "trusted" || join(own, ".codex") === home) return [];
    const entries = Object.entries(readLayer(join(own, ".codex", "config.toml")));
    return Object.fromEntries(entries.filter(([key]) => LIMITS.includes(key)));
  });
}

const layered = (layers: readonly object[]): CodexConfig => layers.reduce<unknown>(merged, {}) as CodexConfig;

/** The machine's file, the user's, a profile, a trusted project's and the command line, later over earlier. */
export function readCodexConfig(env: Env, invocation: Partial<Invocation> = {}): CodexConfig {
  const { profile, overrides = [], flags, folder = "." } = invocation;
  const home = hostConfigDir("codex", env);
  const files = [
    join(systemFolder(env), "config.toml"),
    ...(flags?.has("ignore-user-config") ? [] : [join(home, "config.toml")]),
    ...(profile ? [join(home, `${profile}.config.toml`)] : []),
  ];
  const [own, given] = [layered(files.map(readLayer)), layered(overrides.map(layerOf))];
  return layered([own, ...projectLimits(resolve(folder), home, layered([own, given])), given]);
}
