import { InputError } from "../basics/errors.ts";
import { editJsoncFile, type JsoncEdit } from "./edit.ts";
import { isRecord, type JsonObject, readJsonc } from "./jsonc.ts";
import { applyLayer } from "./layer.ts";
import { upgradeSpellings, valueAt } from "./old-spellings.ts";
import type { Env } from "./paths.ts";
import { DEFAULT_SETTINGS } from "./schema.ts";

/** What a file says, in today's spelling, with no `{env:NAME}` resolved. */
export const valuesIn = (file: string): JsonObject => upgradeSpellings(readJsonc(file)?.value ?? {}).value;

/** Refuses what a host would ignore. */
function check(file: string, path: string[], value: unknown, env: Env): void {
  const nested = path.reduceRight<unknown>((child, name) => ({ [name]: child }), value) as JsonObject;
  const warn = (message: string): never => {
    throw new InputError(message.replace("It is ignored.", "Nothing was saved."));
  };
  applyLayer(structuredClone(DEFAULT_SETTINGS), nested, { path: file, trusted: true, env, warn });
}

/** A section that is no object cannot take a key. */
const mendSections = (values: JsonObject, path: string[]): JsoncEdit[] =>
  path.slice(1).flatMap((_, index) => {
    const section = valueAt(values, path.slice(0, index + 1));
    return section === undefined || isRecord(section) ? [] : { path: path.slice(0, index + 1), value: {} };
  });

/** Writes one setting in one of the user's own files, or with no value removes it. */
export function saveSetting(file: string, key: string, value: unknown, env: Env): void {
  const path = key.split(".");
  if (value !== undefined) check(file, path, value, env);
  const { value: values, edits: respellings } = upgradeSpellings(readJsonc(file)?.value ?? {});
  editJsoncFile(file, [...respellings, ...mendSections(values, path), { path, value }]);
}
