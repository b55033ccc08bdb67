// Codex's own settings. A project's file cannot name a provider, so none is read.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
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

/** The machine's file, the user's, a profile and the command line, later over earlier. */
export function readCodexConfig(env: Env, { profile, overrides = [], flags }: Partial<Invocation> = {}): CodexConfig {
  const home = hostConfigDir("codex", env);
  const files = [
    join(systemFolder(env), "config.toml"),
    ...(flags?.has("ignore-user-config") ? [] : [join(home, "config.toml")]),
    ...(profile ? [join(home, `${profile}.config.toml`)] : []),
  ];
  return [...files.map(readLayer), ...overrides.map(layerOf)].reduce<unknown>(merged, {}) as CodexConfig;
}
