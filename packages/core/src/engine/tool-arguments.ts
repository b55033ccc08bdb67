import * as z from "zod/mini";
import { InputError } from "../basics/errors.ts";
import type { Tool } from "../session/feature.ts";

const MOST_ARGUMENT_CHARS = 100_000;

export function jsonSchemaOf(tool: Tool): Record<string, unknown> {
  const { $schema: _, additionalProperties: __, ...schema } = z.toJSONSchema(tool.arguments);
  return schema;
}

/** Models send null, "" or [] for what they mean to leave out. */
export function givenArguments(input: unknown): Record<string, unknown> {
  const isBlank = (value: unknown): boolean =>
    value === null || value === "" || (Array.isArray(value) && value.length === 0);
  return Object.fromEntries(Object.entries(Object(input)).filter(([, value]) => !isBlank(value)));
}

/** Hosts do not all validate. */
export function parseArguments(tool: Tool, input: unknown): Record<string, unknown> {
  if (JSON.stringify(input ?? {}).length > MOST_ARGUMENT_CHARS) {
    throw new InputError(`The arguments are over the limit of ${MOST_ARGUMENT_CHARS} characters.`);
  }
  const parsed = z.safeParse(tool.arguments, givenArguments(input));
  if (parsed.success) return parsed.data;
  const names = new Set(parsed.error.issues.map(({ path }) => String(path[0])));
  const properties = Object(jsonSchemaOf(tool).properties);
  throw new InputError([...names].map((name) => `"${name}" must be ${JSON.stringify(properties[name])}.`).join(" "));
}
