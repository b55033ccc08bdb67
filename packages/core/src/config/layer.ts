import { dirname, resolve } from "node:path";
import { distance } from "fastest-levenshtein";
import type * as z from "zod/mini";
import { isRecord, type JsonObject, readSmallFile } from "./jsonc.ts";
import { type Env, expandHome } from "./paths.ts";
import { settingsSchema } from "./schema.ts";
import { listSettings, MODEL_MAP_KEY, SETTING_INFO, type Setting, sectionShape } from "./setting.ts";

export interface Layer {
  path: string;
  /** The user's own file, as opposed to one that came with a project. */
  trusted: boolean;
  env: Env;
  warn(message: string): void;
  /** Told of each value that is taken, as the file spells it. Of a map by model, of the entries that are taken. */
  onTaken?(key: string, value: unknown): void;
}

const PLACEHOLDER = /\{(env|file):([^{}]+)\}/g;
const MAX_KEY_CHARS = 80;
/** Past this many in one object, looking for the nearest to each would hold up the host's start. */
const MOST_KEYS = 100;

/**
 * Lays one file's values over `target`. A value that is refused leaves the earlier one in place.
 * Warnings never quote a value, which could be a secret.
 */
export function applyLayer(
  target: JsonObject,
  values: JsonObject,
  layer: Layer,
  shape: z.core.$ZodShape = settingsSchema.shape,
  prefix = "",
): void {
  const entries = Object.entries(values);
  for (const [name, value] of entries) {
    const key = prefix + name;
    if (key === "$schema") continue;
    const schema = Object.hasOwn(shape, name) ? shape[name] : undefined;
    const setting = schema && SETTING_INFO.get(schema);
    if (!schema) {
      layer.warn(`${quote(key)} is not a setting. ${entries.length > MOST_KEYS ? "" : suggestKey(prefix, name)}`);
    } else if (setting) {
      target[name] = resolveSetting(setting, key, value, target[name], layer);
    } else if (isRecord(value)) {
      applyLayer(target[name] as JsonObject, value, layer, sectionShape(schema), `${key}.`);
    } else {
      const names = Object.keys(sectionShape(schema)).join(", ");
      layer.warn(`${quote(key)} must be an object with any of ${names}. It is ignored.`);
    }
  }
}

function resolveSetting(setting: Setting, key: string, value: unknown, earlier: unknown, layer: Layer): unknown {
  if (!setting.perModel || !isRecord(value)) {
    const accepted = accept(setting, key, value, earlier, layer);
    if (accepted !== undefined) layer.onTaken?.(key, value);
    return accepted ?? earlier;
  }

  const taken: JsonObject = {};
  const byModel: JsonObject = isRecord(earlier) ? { ...earlier } : {};
  if (earlier !== undefined && !isRecord(earlier)) byModel.default = earlier;
  for (const [model, entry] of Object.entries(value)) {
    if (!MODEL_MAP_KEY.test(model)) {
      layer.warn(`${quote(`${key}.${model}`)} must be named "default" or "provider/model". It is ignored.`);
      continue;
    }
    const accepted = accept({ ...setting, ...setting.perModel }, `${key}.${model}`, entry, byModel[model], layer);
    if (accepted === undefined) continue;
    byModel[model] = accepted;
    taken[model] = entry;
  }
  if (Object.keys(taken).length > 0) layer.onTaken?.(key, taken);
  return byModel;
}

/** The value to use, or undefined after a warning. */
function accept(setting: Setting, key: string, value: unknown, earlier: unknown, layer: Layer): unknown {
  try {
    const parsed = setting.schema.safeParse(expandPlaceholders(value, layer));
    if (!parsed.success) throw new Error(`must be ${setting.takes}`);
    const limit = layer.trusted ? undefined : setting.projectLimit;
    if (limit && !limit.allows(parsed.data, earlier)) {
      throw new Error(`belongs in your own settings: a project's file ${limit.rule}`);
    }
    return parsed.data;
  } catch (error) {
    layer.warn(`${quote(key)} ${(error as Error).message}. It is ignored.`);
    return undefined;
  }
}

function expandPlaceholders(value: unknown, layer: Layer): unknown {
  if (Array.isArray(value)) return value.map((item) => expandPlaceholders(item, layer));
  if (typeof value !== "string") return value;
  return value.replace(PLACEHOLDER, (_, source: string, name: string) => {
    if (!layer.trusted) throw new Error(`uses {${source}:…}, which works only in your own settings`);
    if (source === "file") return readPlaceholderFile(name.trim(), layer);
    const variable = layer.env[name.trim()];
    if (typeof variable !== "string" || !variable) throw new Error(`needs the variable ${quote(name)} to be set`);
    return variable.trim();
  });
}

function readPlaceholderFile(name: string, layer: Layer): string {
  try {
    return readSmallFile(resolve(dirname(layer.path), expandHome(name, layer.env))).trim();
  } catch (cause) {
    throw new Error(`needs the file ${quote(name)}, which cannot be read (${(cause as Error).message})`);
  }
}

/** Finds misspelt keys, and keys in the wrong section. */
function suggestKey(prefix: string, name: string): string {
  const wanted = name.slice(0, MAX_KEY_CHARS).toLowerCase();
  const keys = listSettings(settingsSchema.shape).flatMap(([key]) =>
    key.split(".").map((_, index, parts) => parts.slice(0, index + 1).join(".")),
  );
  const gap = (key: string): number =>
    Math.min(distance(prefix + wanted, key), distance(wanted, key.slice(key.lastIndexOf(".") + 1)) + 1.5);
  const nearest = keys.reduce((best, key) => (gap(key) < gap(best) ? key : best));
  if (gap(nearest) > Math.max(2, wanted.length / 2)) return "Remove it, or see CONFIGURATION.md.";
  if (nearest === name) return name.includes(".") ? "Write it as nested objects." : "Move it to the top level.";
  return `Did you mean "${nearest}"?`;
}

function quote(key: string): string {
  return JSON.stringify(key.slice(0, MAX_KEY_CHARS));
}
