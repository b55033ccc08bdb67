import * as z from "zod/mini";

/** What a setting accepts, as a schema and in the words that warnings and the manual use. */
export interface Kind<Schema extends z.ZodMiniType = z.ZodMiniType> {
  schema: Schema;
  takes: string;
  /** For a setting that also takes a map by model: the kind of one value. */
  perModel?: Kind;
}

/** Limits what a project's file, which may come from a stranger, can do with a setting. */
export interface ProjectLimit {
  /** Completes "A project's file …". */
  rule: string;
  allows(value: unknown, earlier: unknown): boolean;
}

export interface Setting extends Kind {
  description: string;
  projectLimit?: ProjectLimit;
}

/** Holds every leaf of the settings schema. Anything else in that schema is a section. */
export const SETTING_INFO = new Map<z.core.$ZodType, Setting>();

export function setting<Schema extends z.ZodMiniType>(
  kind: Kind<Schema>,
  fallback: z.util.NoUndefined<z.output<Schema>>,
  description: string,
  projectLimit?: ProjectLimit,
): z.ZodMiniDefault<Schema> {
  const schema = z._default(kind.schema, () => structuredClone(fallback));
  SETTING_INFO.set(schema, { ...kind, description, projectLimit });
  return schema;
}

export function optionalSetting<Schema extends z.ZodMiniType>(
  kind: Kind<Schema>,
  description: string,
  projectLimit?: ProjectLimit,
): z.ZodMiniOptional<Schema> {
  const schema = z.optional(kind.schema);
  SETTING_INFO.set(schema, { ...kind, description, projectLimit });
  return schema;
}

/** A group of settings whose defaults are filled in when the group is left out. */
export function section<Shape extends z.core.$ZodShape>(
  shape: Shape,
): z.ZodMiniPrefault<z.ZodMiniObject<Shape, z.core.$strict>> {
  return z.prefault(z.strictObject(shape), {} as never);
}

export function sectionShape(schema: z.core.$ZodType): z.core.$ZodShape {
  return (schema as ReturnType<typeof section>).def.innerType.shape;
}

/** Every setting under a shape, by its dotted key. */
export function listSettings(shape: z.core.$ZodShape, prefix = ""): [key: string, setting: Setting][] {
  return Object.entries(shape).flatMap(([name, schema]): [string, Setting][] => {
    const info = SETTING_INFO.get(schema);
    return info ? [[prefix + name, info]] : listSettings(sectionShape(schema), `${prefix}${name}.`);
  });
}

export const BOOLEAN = { schema: z.boolean(), takes: "true or false" };

export function wholeNumber(min: number, max: number): Kind<z.ZodMiniNumberFormat> {
  return { schema: z.int().check(z.gte(min), z.lte(max)), takes: `a whole number from ${min} to ${max}` };
}

export function number(min: number, max: number): Kind<z.ZodMiniNumber<number>> {
  return { schema: z.number().check(z.gte(min), z.lte(max)), takes: `a number from ${min} to ${max}` };
}

export function text(pattern: RegExp, takes: string): Kind<z.ZodMiniString<string>> {
  return { schema: z.string().check(z.regex(pattern)), takes };
}

export function oneOf<const Names extends readonly string[]>(names: Names): Kind<z.ZodMiniType<Names[number]>> {
  return { schema: z.enum(names), takes: `one of ${names.map((name) => `"${name}"`).join(", ")}` };
}

export function listOf<Value>(item: Kind<z.ZodMiniType<Value>>): Kind<z.ZodMiniType<Value[]>> {
  return { schema: z.array(item.schema), takes: `a list, each item ${item.takes}` };
}

/** One value for all models, or a map keyed by "provider/model" and "default". */
export type PerModel<Value> = Value | Record<string, Value>;

export const MODEL_MAP_KEY = /^(?:default|[^/\s]+\/\S.*)$/;

export function perModel<Value>(kind: Kind<z.ZodMiniType<Value>>): Kind<z.ZodMiniType<PerModel<Value>>> {
  const map = z.record(z.string().check(z.regex(MODEL_MAP_KEY)), kind.schema);
  return { schema: z.union([kind.schema, map]), takes: kind.takes, perModel: kind };
}

export const USER_ONLY: ProjectLimit = { rule: "may not set it", allows: () => false };

export const ONLY_LOWER: ProjectLimit = {
  rule: "may only lower it",
  allows: (value, earlier) => Number(value) <= Number(earlier),
};

export const ONLY_FEWER: ProjectLimit = {
  rule: "may only remove items",
  allows: (value, earlier) => (value as unknown[]).every((item) => (earlier as unknown[]).includes(item)),
};

export function onlyTo(safeValue: string | boolean): ProjectLimit {
  return {
    rule: `may only change it to ${JSON.stringify(safeValue)}`,
    allows: (value, earlier) => value === safeValue || value === earlier,
  };
}
