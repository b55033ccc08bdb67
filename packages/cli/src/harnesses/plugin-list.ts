import { existsSync, readdirSync } from "node:fs";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { editJsoncFile, type JsoncEdit } from "@magic-context/core/config/edit";
import { isRecord, readJsonc } from "@magic-context/core/config/jsonc";
import { expandHome, type HostName } from "@magic-context/core/config/paths";
import { Refusal } from "@magic-context/core/text/errors";
import { editRecorded } from "../setup/receipt.ts";

const OUR_PACKAGE = /^(?:magic-context|@magic-context\/[\w-]+)$/;
const OUR_NAMED_SPEC = /^(?:npm:)?(?:magic-context|@magic-context\/[\w-]+)(?:@|$)/;
const OUR_SOURCE = /(?<!cortexkit)[/\\:]magic-context(?:-opencode|-pi)?(?:\.git|-[\d.]+\.tgz)?[/\\]?(?:[#@].*)?$/;

/** An array in a host's settings file whose items name plugins: as text, `[spec, options]`, `{source}` or `{package}`. */
export interface PluginList {
  file: string;
  key: string;
}

export interface Listed {
  list: PluginList;
  index: number;
  spec: string;
  /** Where it is on disk, unless the host fetches it. */
  path?: string;
}

function pathOf(spec: string, file: string): string | undefined {
  if (spec.startsWith("file:///")) return fileURLToPath(spec);
  return /^[.~]/.test(spec) || isAbsolute(spec) ? resolve(dirname(file), expandHome(spec)) : undefined;
}

export function listed(list: PluginList): Listed[] {
  const items = readJsonc(list.file)?.value[list.key];
  return (Array.isArray(items) ? items : []).flatMap((item, index) => {
    const spec: unknown = Array.isArray(item) ? item[0] : isRecord(item) ? (item.source ?? item.package) : item;
    return typeof spec === "string" ? { list, index, spec, path: pathOf(spec, list.file) } : [];
  });
}

/** A path is judged by the manifest of its folder, or of the package whose `dist` it is in. */
function isOurs({ spec, path }: Listed): boolean {
  const folder = path?.replace(/[/\\]dist[/\\][\w-]+\.js$/, "");
  const name = folder && readJsonc(join(folder, "package.json"))?.value.name;
  return name ? OUR_PACKAGE.test(String(name)) : OUR_NAMED_SPEC.test(spec) || OUR_SOURCE.test(spec);
}

export const oursIn = (lists: readonly PluginList[]): Listed[] => lists.flatMap(listed).filter(isOurs);

/** The plugins that a host loads from a folder without being told. */
export const droppedIn = (folder: string): string[] =>
  existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : [];

/** Appends `spec`, and lets go of any entry of ours that points at nothing. */
export function addTo(host: HostName, list: PluginList, spec: string, first: JsoncEdit[] = []): string {
  const { file, key } = list;
  const items = readJsonc(file)?.value[key];
  if (items != null && !Array.isArray(items)) throw new Refusal(`${file}: "${key}" must be a list. Fix that first.`);
  const edit = items ? { path: [key, -1], value: spec } : { path: [key], value: [spec] };
  editRecorded(host, file, [...first, ...removals(oursIn([list])), edit]);
  return `Registered the plugin in ${file}`;
}

const removals = (entries: readonly Listed[]): JsoncEdit[] =>
  entries.map(({ list, index }) => ({ path: [list.key, index] })).reverse();

export function removeFrom(list: PluginList): string[] {
  const file = readJsonc(list.file);
  if (file?.error && file.text.includes("magic-context")) throw new Refusal(`${file.error}. Fix that first.`);
  const ours = oursIn([list]);
  if (ours.length === 0) return [];
  editJsoncFile(list.file, removals(ours));
  return [`Removed the plugin from ${list.file}`];
}
