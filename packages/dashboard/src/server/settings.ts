import { join } from "node:path";
import { InputError } from "@magic-context/core/display";
import {
  applyLayer,
  DEFAULT_SETTINGS,
  type Env,
  editJsoncFile,
  hostConfigDir,
  isRecord,
  type JsonObject,
  listSettings,
  loadSettings,
  readJsonc,
  SETTINGS_FILE,
  settingsSchema,
  upgradeSpellings,
  userConfigPath,
  valueAt,
} from "@magic-context/core/settings";
import * as z from "zod/mini";
import { type Outcome, route } from "./route.ts";

const SETTINGS = new Map(listSettings(settingsSchema.shape));
const SCOPE = z.enum(["all", "opencode", "pi"]);
export type Scope = z.output<typeof SCOPE>;

const pathOf = (scope: Scope, env: Env): string =>
  scope === "all" ? userConfigPath(env) : join(hostConfigDir(scope, env), SETTINGS_FILE);
const sharedOr = (scope: Scope, env: Env): JsonObject => (scope === "all" ? {} : valuesIn(userConfigPath(env)));
const valuesIn = (path: string): JsonObject => upgradeSpellings(readJsonc(path)?.value ?? {}).value;

const settingIn = (values: JsonObject, key: string): unknown => valueAt(values, key.split("."));

/** An address can carry a password or a key too. */
const isSecret = (key: string, value: unknown): boolean =>
  key.endsWith("api_key") || (key.endsWith("endpoint") && /[@?]|[\w-]{24}/.test(JSON.stringify(value ?? "")));

function spell(key: string, value: unknown): string {
  if (value === undefined || isSecret(key, value)) return "";
  return value && typeof value === "string" ? value : JSON.stringify(value);
}

function parseValue(text: string, takes: z.ZodMiniType): unknown {
  if (text === "") return undefined;
  if (text !== '""' && takes.safeParse(text).success) return text;
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

export const SETTING_QUERIES = {
  /** Values are as the file spells them: `{env:NAME}` is never resolved, and a secret is never sent. */
  settings: route({ scope: SCOPE }, ({ scope }, { env }) => {
    const path = pathOf(scope, env);
    const own = valuesIn(path);
    const shared = sharedOr(scope, env);
    const fields = [...SETTINGS].map(([key, { description, takes, schema, perModel }]) => {
      const value = settingIn(own, key);
      const inherited = settingIn(shared, key) ?? settingIn(DEFAULT_SETTINGS, key);
      const { type, enum: names } = z.toJSONSchema(schema);
      const choices = type === "boolean" ? ["true", "false"] : names?.map(String);
      const hint = `Takes ${takes}${perModel ? ', or a map such as {"default": …, "provider/model": …}' : ""}.`;
      const shown = { value: spell(key, value), inherited: spell(key, inherited), isSet: value !== undefined };
      return { key, description, hint, choices, secret: isSecret(key, value ?? inherited), ...shown };
    });
    return { path, fields, warnings: loadSettings({ host: scope === "all" ? undefined : scope, env }).warnings };
  }),
};

export const SETTING_ACTIONS = {
  /** Empty text removes the key. */
  saveSetting: route({ scope: SCOPE, key: z.string(), text: z.string() }, ({ scope, key, text }, { env }): Outcome => {
    const setting = SETTINGS.get(key);
    if (!setting) throw new InputError(`"${key}" is not a setting.`);
    const file = pathOf(scope, env);
    const path = key.split(".");
    const value = parseValue(text.trim(), setting.schema);
    const nested = path.reduceRight<unknown>((child, name) => ({ [name]: child }), value) as JsonObject;
    const warn = (message: string): never => {
      throw new InputError(message.replace("It is ignored.", "Nothing was saved."));
    };
    if (value !== undefined) {
      applyLayer(structuredClone(DEFAULT_SETTINGS), nested, { path: file, trusted: true, env, warn });
    }

    const { value: values, edits } = upgradeSpellings(readJsonc(file)?.value ?? {});
    const misshapen = path.slice(1).flatMap((_, index) => {
      const section = valueAt(values, path.slice(0, index + 1));
      if (section === undefined || isRecord(section)) return [];
      return { path: path.slice(0, index + 1), value: {} };
    });
    editJsoncFile(file, [...edits, ...misshapen, { path, value }]);
    return { message: `${key} is ${value === undefined ? "reset" : "saved"}. It applies when a host next starts.` };
  }),
};
