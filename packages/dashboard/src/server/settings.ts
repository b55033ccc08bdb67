import { isDeepStrictEqual } from "node:util";
import { InputError } from "@magic-context/core/display";
import {
  type Env,
  isSecret,
  listSettings,
  loadSettings,
  type Setting,
  saveSetting,
  settingsSchema,
  valueAt,
  valuesIn,
} from "@magic-context/core/settings";
import { listFolders } from "@magic-context/core/store";
import * as z from "zod/mini";
import { type Outcome, route } from "./route.ts";
import { GROUPS } from "./setting-labels.ts";
import {
  combined,
  defaultsOf,
  fileOf,
  HOST_NAMES,
  hostOf,
  inheritedBy,
  overridesOf,
  SCOPES,
  type Scope,
} from "./setting-sources.ts";

const SETTINGS = new Map(listSettings(settingsSchema.shape));
const SCOPE = z.enum(["all", ...HOST_NAMES]);
const ANYTHING = z.optional(z.unknown());

/** The control that a value is edited with. */
export type Form =
  | { type: "switch" | "text" }
  | { type: "number"; isWhole: boolean }
  | { type: "choice"; names: string[] }
  | { type: "list"; of: Form };

/** As its file spells it, so `{env:NAME}` is never resolved. A secret is never sent. */
export interface Shown {
  value?: unknown;
  isHidden: boolean;
}

export interface Field {
  key: string;
  group: string;
  label: string;
  description: string;
  takes: string;
  takesEmpty: boolean;
  form: Form;
  isPerModel: boolean;
  /** What is typed for it is masked. */
  isMasked: boolean;
  /** What the file being edited says, and whether a host would pass that over. */
  own?: Shown & { isIgnored: boolean };
  /** What applies otherwise. Without `from`, it is the default. */
  inherited: Shown & { from?: string };
  overrides: (Shown & { from: string })[];
}

function formOf({ type, enum: names, items }: z.core.JSONSchema.JSONSchema): Form {
  if (names) return { type: "choice", names: names.map(String) };
  if (type === "array") return { type: "list", of: formOf(items as z.core.JSONSchema.JSONSchema) };
  if (type === "integer" || type === "number") return { type: "number", isWhole: type === "integer" };
  return { type: type === "boolean" ? "switch" : "text" };
}

const settingIn = (values: unknown, key: string): unknown => valueAt(values, key.split("."));
const shown = (key: string, value: unknown): Shown =>
  isSecret(key, value) ? { isHidden: true } : { value, isHidden: false };

/** A section that is named for a host means nothing to the others. */
const appliesTo = (scope: Scope, key: string): boolean =>
  scope === "all" || !HOST_NAMES.some((host) => host !== scope && key.startsWith(`${host}.`));

/** In the order of the page. */
function labelledSettings(scope: Scope): { key: string; group: string; label: string }[] {
  const listed = Object.entries(GROUPS).flatMap(([group, labels]) =>
    Object.entries(labels).map(([key, label]) => ({ key, group, label })),
  );
  const others = [...SETTINGS.keys()].filter((key) => !listed.some((own) => own.key === key));
  const unlisted = others.map((key) => ({ key, group: "Other", label: key }));
  return [...listed, ...unlisted].filter(({ key }) => appliesTo(scope, key));
}

function settingsOf(scope: Scope, env: Env, folders: string[]): { fields: Field[]; warnings: string[] } {
  const file = fileOf(scope, env);
  const values = valuesIn(file);
  const takenKeys = new Set<string>();
  const { warnings } = loadSettings({
    host: hostOf(scope),
    env,
    onTaken: (taken) => taken.file === file && takenKeys.add(taken.key),
  });
  const defaults = defaultsOf(scope);
  const allInherited = Map.groupBy(inheritedBy(scope, env), ({ key }) => key);
  const allOverrides = Map.groupBy(overridesOf(scope, env, folders), ({ key }) => key);

  const fields = labelledSettings(scope).map(({ key, group, label }): Field => {
    const { description, takes, schema, perModel } = SETTINGS.get(key) as Setting;
    const own = settingIn(values, key);
    const earlier = allInherited.get(key) ?? [];
    const inherited = combined([settingIn(defaults, key), ...earlier.map(({ value }) => value)]);
    return {
      key,
      group,
      label,
      description,
      takes,
      takesEmpty: schema.safeParse("").success,
      form: formOf(z.toJSONSchema(perModel?.schema ?? schema)),
      isPerModel: perModel !== undefined,
      isMasked: isSecret(key, "any text"),
      own: own === undefined ? undefined : { ...shown(key, own), isIgnored: !takenKeys.has(key) },
      inherited: { ...shown(key, inherited), from: earlier.at(-1)?.from },
      overrides: (allOverrides.get(key) ?? []).map(({ value, from }) => ({ ...shown(key, value), from })),
    };
  });
  return { fields, warnings };
}

export const SETTING_QUERIES = {
  settings: route({ scope: SCOPE }, ({ scope }, { env, store }) => {
    const folders = listFolders(store.db).map(({ path }) => path);
    return { path: fileOf(scope, env), scopes: SCOPES, ...settingsOf(scope, env, folders) };
  }),
};

export const SETTING_ACTIONS = {
  /** With no `value`, removes the key. `was` and `wasHidden` are what the page showed of the file's own value. */
  saveSetting: route(
    { scope: SCOPE, key: z.string(), value: ANYTHING, was: ANYTHING, wasHidden: z._default(z.boolean(), false) },
    ({ scope, key, value, was, wasHidden }, { env }): Outcome => {
      if (!SETTINGS.has(key)) throw new InputError(`"${key}" is not a setting.`);
      const file = fileOf(scope, env);
      const current = shown(key, settingIn(valuesIn(file), key));
      // A parsed file's objects have no prototype, and their clones have.
      const isAsShown = current.isHidden ? wasHidden : isDeepStrictEqual(structuredClone(current.value), was);
      if (!isAsShown)
        throw new InputError("Nothing was saved: the file has changed meanwhile. This is what it says now.");
      if (isSecret(key, value) && String(value).trim() === "")
        throw new InputError("Nothing was saved: that is blank.");
      saveSetting(file, key, value, env);
      const hosts = scope === "all" ? "each running host" : SCOPES[scope];
      return { message: `${key} is ${value === undefined ? "reset" : "saved"}. Restart ${hosts} to apply it.` };
    },
  ),
};
