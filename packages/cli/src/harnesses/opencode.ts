import { existsSync, rmSync } from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import { pathToFileURL } from "node:url";
import type { JsoncEdit } from "@magic-context/core/config/edit";
import { isRecord, type JsonObject, readJsonc } from "@magic-context/core/config/jsonc";
import { cacheDir, hostConfigDir } from "@magic-context/core/config/paths";
import type { Finding } from "../doctor/finding.ts";
import { installCopy, type PluginCopy, pluginCopy, removeCopy } from "../setup/copy.ts";
import { majorOf, run, versionOf } from "./command.ts";
import type { Catalog, Harness } from "./harness.ts";
import { modelsOfOpenCode2 } from "./opencode2.ts";
import { addTo, droppedIn, listed, oursIn, type PluginList, removeFrom } from "./plugin-list.ts";
import { checkRegistration, loadable } from "./registration.ts";

interface OpenCodeModel {
  id: string;
  providerID: string;
  capabilities?: { reasoning?: boolean };
  limit?: { context?: number };
  cost?: { input?: number; output?: number };
}

/** In the order in which OpenCode reads them. */
const SERVER_FILES = ["config.json", "opencode.json", "opencode.jsonc"];
const TUI_FILES = ["tui.json", "tui.jsonc"];

const copy = (): PluginCopy => pluginCopy("opencode", "plugin");
const usualFolder = (): string => hostConfigDir("opencode", { ...process.env, OPENCODE_CONFIG_DIR: undefined });
const userFolders = (): string[] => [...new Set([usualFolder(), hostConfigDir("opencode")])];
const asList = (file: string): PluginList => ({ file, key: "plugin" });

/** Within one folder a later file's list replaces an earlier one's, so a new list would shadow the user's. */
function listIn(folder: string, names: readonly string[]): PluginList {
  const readable = names.filter((name) => name !== "config.json" || folder === usualFolder());
  const files = readable.map((name) => join(folder, name));
  const existing = files.filter(existsSync);
  const withList = existing.findLast((file) => readJsonc(file)?.value.plugin !== undefined);
  return asList(withList ?? existing.at(-1) ?? (files.at(-2) as string));
}

const userLists = (names: readonly string[]): PluginList[] => userFolders().map((folder) => listIn(folder, names));
const projectFolders = (): string[] => [process.cwd(), join(process.cwd(), ".opencode")];
/** OpenCode 2 reads the lists of 1.x, and these too. */
const newerLists = (folders: readonly string[], names = SERVER_FILES.slice(1)): PluginList[] =>
  folders.flatMap((folder) => names.map((name) => ({ file: join(folder, name), key: "plugins" })));
const serverLists = (): PluginList[] => [
  ...newerLists([...userFolders(), ...projectFolders()]).filter((list) => listed(list).length > 0),
  ...userLists(SERVER_FILES),
  ...(process.env.OPENCODE_CONFIG ? [asList(process.env.OPENCODE_CONFIG)] : []),
  ...projectFolders().map((folder) => listIn(folder, SERVER_FILES)),
];
const userSettings = (): JsonObject =>
  Object.assign({}, ...SERVER_FILES.map((name) => readJsonc(join(hostConfigDir("opencode"), name))?.value));

/** OpenCode moves these from its main settings to a new tui.json, but not once such a file exists. */
function olderTuiSettings(): JsoncEdit[] {
  const { theme, keybinds, tui } = userSettings();
  return Object.entries({ theme, keybinds, ...(isRecord(tui) && tui) }).map(([key, value]) => ({ path: [key], value }));
}

/** OpenCode fetches a plugin that is named by package or URL once, and never again. */
function cachedCopies(): string[] {
  const packages = join(dirname(cacheDir()), "opencode", "packages");
  return oursIn(serverLists())
    .flatMap(({ spec, path }) => (path ? [] : [spec, `${spec}@latest`]))
    .map((spec) => join(packages, process.platform === "win32" ? spec.replace(/[<>:"|?*]/g, "_") : spec))
    .filter((folder) => folder.startsWith(packages + sep) && existsSync(folder));
}

function checkCache(folder: string): Finding {
  const repair = (): string => {
    rmSync(folder, { recursive: true, force: true });
    return `Removed ${folder}. OpenCode fetches the plugin anew when it next starts.`;
  };
  return { check: "cache", level: "note", text: `OpenCode never updates its cached copy in ${folder}.`, repair };
}

function checkSidebar(): Finding[] {
  if (loadable(userLists(SERVER_FILES)).length === 0 || loadable(userLists(TUI_FILES)).length > 0) return [];
  const text = "The sidebar is not registered in tui.json.";
  return [{ check: "sidebar", level: "warning", text, fix: "Run `magic-context setup --harness opencode`." }];
}

function checkOldestFile(): Finding[] {
  const files = oursIn(serverLists()).map(({ list }) => basename(list.file));
  if (files.length === 0 || files.some((name) => name !== "config.json")) return [];
  const fix = "Move its settings to opencode.json.";
  return [{ check: "registration", level: "error", text: "OpenCode 2 does not read config.json.", fix }];
}

/** OpenCode 2 answers to both names. */
async function installed(): Promise<{ command: string; version?: string }> {
  const version = await versionOf("opencode");
  return version ? { command: "opencode", version } : { command: "opencode2", version: await versionOf("opencode2") };
}

async function catalog(): Promise<Catalog> {
  const { command, version } = await installed();
  const usualProvider = String(userSettings().model ?? "").split("/")[0];
  if (majorOf(version) >= 2) return { usualProvider, models: await modelsOfOpenCode2(command) };
  const { stdout } = await run("opencode", ["models", "--verbose"]);
  const models = (stdout.match(/^\{[\s\S]*?^\}/gm) ?? []).map((block): OpenCodeModel => JSON.parse(block));
  return {
    usualProvider,
    models: models.map(({ id, providerID, capabilities, limit, cost }) => ({
      id: `${providerID}/${id}`,
      windowTokens: limit?.context ?? 0,
      reasons: capabilities?.reasoning ?? false,
      inputPrice: cost?.input ?? 0,
      outputPrice: cost?.output ?? 0,
    })),
  };
}

function register(): string[] {
  const { folder } = copy();
  const [present] = loadable([...userLists(SERVER_FILES), ...newerLists(userFolders())]);
  const lines = present && present.path !== folder ? [] : [installCopy(copy()) ?? []].flat();
  const spec = present?.spec ?? pathToFileURL(folder).href;
  for (const names of [SERVER_FILES, TUI_FILES]) {
    if (names === SERVER_FILES ? present : loadable(userLists(names)).length > 0) continue;
    const list = listIn(hostConfigDir("opencode"), names);
    lines.push(addTo("opencode", list, spec, names === TUI_FILES && !existsSync(list.file) ? olderTuiSettings() : []));
  }
  return lines;
}

export const opencode: Harness = {
  name: "opencode",
  title: "OpenCode",
  oldestVersions: ["1.19.5", "2.2.5"],
  version: async () => (await installed()).version,
  catalog,
  plugins: () => [
    ...serverLists().flatMap((list) => listed(list).map(({ spec }) => spec)),
    ...[...userFolders(), join(process.cwd(), ".opencode")].flatMap((folder) =>
      ["plugin", "plugins"].flatMap((name) => droppedIn(join(folder, name))),
    ),
  ],
  registeredIn: () => oursIn(serverLists())[0]?.list.file,
  check: (version) => [
    ...checkRegistration(serverLists(), copy()),
    // OpenCode 2 finds the sidebar by itself, and updates its packages.
    ...(majorOf(version) >= 2 ? checkOldestFile() : [...checkSidebar(), ...cachedCopies().map(checkCache)]),
  ],
  register,
  unregister() {
    const files = userFolders().flatMap((folder) => [...SERVER_FILES, ...TUI_FILES].map((name) => join(folder, name)));
    // OpenCode 2 copies tui.json to cli.json when it first starts.
    const lists = [...files.map(asList), ...newerLists(userFolders(), ["opencode.json", "opencode.jsonc", "cli.json"])];
    return [...lists.flatMap(removeFrom), ...removeCopy(copy())];
  },
};
