// What Codex knows of its models. It lists no prices.
import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expandHome, hostConfigDir, type Model } from "@magic-context/core";
import type { Env } from "./gateway/upstream.ts";
import type { CodexConfig } from "./launch/config.ts";
import { runCodex } from "./launch/run-codex.ts";
import { parsedOr } from "./wire/items.ts";

export interface Listed {
  slug: string;
  visibility?: string;
  context_window?: number;
  max_context_window?: number;
  input_modalities?: string[];
  /** The lowest comes first. */
  supported_reasoning_levels?: { effort: string }[];
}

const LISTING_LIMIT_MS = 10_000;

function modelsIn(json: string): Listed[] {
  const { models } = Object(parsedOr(json));
  return Array.isArray(models) ? models : [];
}

const modelsInFile = (path: string): Listed[] => (existsSync(path) ? modelsIn(readFileSync(path, "utf8")) : []);

/** The user's own catalog, or else the one that Codex last fetched and the one that it ships with. Nothing is fetched. */
export async function readCatalog(config: CodexConfig, env: Env): Promise<Listed[]> {
  const home = hostConfigDir("codex", env);
  if (config.model_catalog_json) return modelsInFile(resolve(home, expandHome(config.model_catalog_json, env)));
  const { stdout } = await runCodex(["debug", "models", "--bundled"], {
    env,
    signal: AbortSignal.timeout(LISTING_LIMIT_MS),
  });
  return [...modelsInFile(join(home, "models_cache.json")), ...modelsIn(stdout)];
}

/** As in Codex, the longest name that a model's begins with, perhaps behind a maker's prefix. */
export function listingOf(catalog: readonly Listed[], name: string): Listed | undefined {
  const names = [name, name.replace(/^[^/]+\//, "")];
  const matches = catalog.filter(({ slug }) => names.some((own) => own.startsWith(slug)));
  return matches.toSorted((a, b) => b.slug.length - a.slug.length)[0];
}

export function describeModel(id: string, listed: Listed | undefined, config: CodexConfig): Model {
  const chosen = config.model_context_window;
  return {
    id,
    windowTokens: chosen ? Math.min(chosen, listed?.max_context_window ?? chosen) : listed?.context_window,
    // A prompt above this would have Codex compact at every step.
    inputTokens: config.model_auto_compact_token_limit,
    reads: listed?.input_modalities?.includes("image") ? ["image/"] : [],
  };
}
