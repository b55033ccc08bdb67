/** Hosts that list their plugins in settings files: finding, checking, adding and removing our entry. */
import { existsSync, readdirSync } from "node:fs";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { InputError } from "@magic-context/core/display";
import {
  editJsoncFile,
  expandHome,
  type HostName,
  isRecord,
  type JsoncEdit,
  readJsonc,
} from "@magic-context/core/settings";
import { type Finding, failure, warning } from "../doctor/finding.ts";
import { builtPackage, checkCopy, copyFolder, type Files, installCopy } from "../setup/copy.ts";
import { editRecorded } from "../setup/receipt.ts";

const OUR_PACKAGE = /^(?:npm:)?(?:magic-context|@magic-context\/[\w-]+)(?:@|$)/;
const OUR_SOURCE = /(?<!cortexkit)[/\\:]magic-context(?:-opencode|-pi)?(?:\.git|-[\d.]+\.tgz)?[/\\]?(?:[#@].*)?$/;

/** An array in a host's settings file whose items name plugins: as text, `[spec, options]`, `{source}` or `{package}`. */
export interface PluginList {
  file: string;
  key: string;
}

interface Listed extends PluginList {
  index: number;
  spec: string;
  /** Where it is on disk, unless the host fetches it. */
  path?: string;
}

const pluginFor = (host: HostName): Files => builtPackage(host === "opencode" ? "plugin" : host);

function pathOf(spec: string, file: string): string | undefined {
  if (spec.startsWith("file:///")) return fileURLToPath(spec);
  return /^[.~]/.test(spec) || isAbsolute(spec) ? resolve(dirname(file), expandHome(spec)) : undefined;
}

function listed({ file, key }: PluginList): Listed[] {
  const items = readJsonc(file)?.value[key];
  return (Array.isArray(items) ? items : []).flatMap((item, index) => {
    const spec: unknown = Array.isArray(item) ? item[0] : isRecord(item) ? (item.source ?? item.package) : item;
    return typeof spec === "string" ? { file, key, index, spec, path: pathOf(spec, file) } : [];
  });
}

/** A path is judged by the manifest of its folder, or of the package whose `dist` it is in. */
function isOurs({ spec, path }: Listed): boolean {
  const folder = path?.replace(/[/\\]dist[/\\][\w-]+\.js$/, "");
  const name = folder && readJsonc(join(folder, "package.json"))?.value.name;
  return name ? OUR_PACKAGE.test(String(name)) : OUR_PACKAGE.test(spec) || OUR_SOURCE.test(spec);
}

export const oursIn = (lists: readonly PluginList[]): Listed[] => lists.flatMap(listed).filter(isOurs);

/** The first entry of ours that a host can load. */
export const loadable = (lists: readonly PluginList[]): Listed | undefined =>
  oursIn(lists).find(({ path }) => !path || existsSync(path));

/** All that the lists name, and all that the host loads from these folders without being told. */
export const pluginsIn = (lists: readonly PluginList[], folders: readonly string[]): string[] => [
  ...lists.flatMap(listed).map(({ spec }) => spec),
  ...folders.filter(existsSync).flatMap((folder) => readdirSync(folder)),
];

export function checkLists(host: HostName, lists: readonly PluginList[]): Finding[] {
  const findings = [...new Set(lists.flatMap(({ file }) => readJsonc(file)?.error ?? []))].map((error) =>
    failure("registration", `${error}.`, "Correct the file: the host cannot read it either."),
  );
  const sources = new Map(oursIn(lists).map((entry) => [entry.path ?? entry.spec, entry]));
  for (const { file, spec, path } of sources.values()) {
    const entries = ["dist/index.js", "packages/cli/dist/index.js"];
    if (path === copyFolder(host)) findings.push(...checkCopy(host, pluginFor(host)));
    else if (path && !path.endsWith(".js") && !entries.some((entry) => existsSync(join(path, entry)))) {
      const fix = "Run `npm run build` there, or remove that line and run `magic-context setup`.";
      findings.push(failure("registration", `${file} names ${spec}, which holds no built plugin.`, fix));
    }
  }
  if (sources.size <= 1) return findings;
  return [
    ...findings,
    warning("registration", `It is registered as ${[...sources.keys()].join(" and ")}.`, "Keep one."),
  ];
}

/** Brings our copy up to date, unless the lists have the host load the plugin from somewhere of the user's choice. */
export function installUnlessOwn(host: HostName, lists: readonly PluginList[]): string[] {
  const present = loadable(lists);
  return present && present.path !== copyFolder(host) ? [] : installCopy(host, pluginFor(host));
}

const removalsFrom = (list: PluginList): JsoncEdit[] =>
  oursIn([list])
    .map(({ key, index }) => ({ path: [key, index] }))
    .reverse();

/** Appends `spec`, and lets go of any entry of ours that points at nothing. */
export function addTo(host: HostName, list: PluginList, spec: string, first: JsoncEdit[] = []): string {
  const { file, key } = list;
  const items = readJsonc(file)?.value[key];
  if (items != null && !Array.isArray(items)) throw new InputError(`${file}: "${key}" must be a list. Fix that first.`);
  const edit = items ? { path: [key, -1], value: spec } : { path: [key], value: [spec] };
  editRecorded(host, file, [...first, ...removalsFrom(list), edit]);
  return `Registered the plugin in ${file}`;
}

export function removeFrom(list: PluginList): string[] {
  const removals = removalsFrom(list);
  const { error, text } = readJsonc(list.file) ?? {};
  // A file that does not parse may name us past its error, and editing refuses it.
  if (removals.length === 0 && !(error && text?.includes("magic-context"))) return [];
  editJsoncFile(list.file, removals);
  return [`Removed the plugin from ${list.file}`];
}
