import { existsSync, rmSync } from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import { pathToFileURL } from "node:url";
import type { JsoncEdit } from "@magic-context/core/settings";
import {
  cacheDir,
  foldersDownTo,
  homeDir,
  hostConfigDir,
  hostConfigDirs,
  isRecord,
  type JsonObject,
  readJsonc,
} from "@magic-context/core/settings";
import { type Finding, failure, note, warning } from "../doctor/finding.ts";
import { copyFolder, removeCopy } from "../setup/copy.ts";
import { majorOf, versionOf, type Where } from "./command.ts";
import type { Harness, HostModel } from "./harness.ts";
import { runOpenCode, trial } from "./opencode-runs.ts";
import {
  addTo,
  checkLists,
  installUnlessOwn,
  loadable,
  oursIn,
  type PluginList,
  pluginsIn,
  removeFrom,
} from "./plugin-list.ts";

interface ListedModel {
  id: string;
  providerID: string;
  limit?: { context?: number };
  /** OpenCode 1 has the first of these and one cost; OpenCode 2 has the second and a list of costs. */
  capabilities?: { reasoning?: boolean };
  variants?: { id: string }[] | Record<string, unknown>;
  cost?: HostModel["price"] | HostModel["price"][];
}

/** In the order in which OpenCode reads them. Only 1.x reads config.json, and only in its usual folder. */
const SERVER_FILES = ["config.json", "opencode.json", "opencode.jsonc"];
const TUI_FILES = ["tui.json", "tui.jsonc"];

const userFolders = (): string[] => [...hostConfigDirs("opencode"), join(homeDir(), ".opencode")];
const projectFolders = (): string[] => foldersDownTo(process.cwd()).map((folder) => join(folder, ".opencode"));

/** Within one folder a later file's list replaces an earlier one's, so a new list would shadow the user's. */
function listIn(folder: string, names: readonly string[], key = "plugin"): PluginList {
  const readable = names.filter((name) => name !== "config.json" || folder === userFolders()[0]);
  const files = readable.map((name) => join(folder, name));
  const existing = files.filter(existsSync);
  const withList = existing.findLast((file) => readJsonc(file)?.value[key] !== undefined);
  return { file: withList ?? existing.at(-1) ?? (files.at(-2) as string), key };
}

/** OpenCode 2 reads `plugins` as well as the `plugin` of 1.x. */
const serverLists = (folders: readonly string[]): PluginList[] =>
  folders.flatMap((folder) => ["plugin", "plugins"].map((key) => listIn(folder, SERVER_FILES, key)));
const tuiLists = (): PluginList[] => userFolders().map((folder) => listIn(folder, TUI_FILES));
const allLists = (): PluginList[] => [
  ...serverLists([...userFolders(), ...projectFolders().flatMap((folder) => [dirname(folder), folder])]),
  ...(process.env.OPENCODE_CONFIG ? [{ file: process.env.OPENCODE_CONFIG, key: "plugin" }] : []),
];
const userSettings = (): JsonObject =>
  Object.assign({}, ...SERVER_FILES.map((name) => readJsonc(join(hostConfigDir("opencode"), name))?.value));

/** OpenCode moves these from its main settings to a new tui.json, but not once such a file exists. */
function olderTuiSettings(): JsoncEdit[] {
  const { theme, keybinds, tui } = userSettings();
  return Object.entries({ theme, keybinds, ...(isRecord(tui) && tui) }).map(([key, value]) => ({ path: [key], value }));
}

/** OpenCode 1 fetches a plugin that is named by package or URL once, and never again. */
function checkCache(): Finding[] {
  const packages = join(dirname(cacheDir()), "opencode", "packages");
  return oursIn(allLists())
    .flatMap(({ spec, path }) => (path ? [] : [spec, `${spec}@latest`]))
    .map((spec) => join(packages, process.platform === "win32" ? spec.replace(/[<>:"|?*]/g, "_") : spec))
    .filter((folder) => folder.startsWith(packages + sep) && existsSync(folder))
    .map((folder) =>
      note("cache", `OpenCode never updates its cached copy in ${folder}.`, () => {
        rmSync(folder, { recursive: true, force: true });
        return `Removed ${folder}. OpenCode fetches the plugin anew when it next starts.`;
      }),
    );
}

function check(version?: string): Finding[] {
  const findings = checkLists("opencode", allLists());
  // OpenCode 2 finds the sidebar by itself, and updates its packages.
  if (majorOf(version) >= 2) {
    const names = new Set(oursIn(allLists()).map(({ file }) => basename(file)));
    if (names.size !== 1 || !names.has("config.json")) return findings;
    return [...findings, failure("registration", "OpenCode 2 does not read config.json.", "Rename it opencode.json.")];
  }
  if (loadable(serverLists(userFolders())) && !loadable(tuiLists())) {
    findings.push(warning("sidebar", "The sidebar is not registered in tui.json.", "Run `magic-context setup`."));
  }
  return [...findings, ...checkCache()];
}

async function listModels(version?: string, where?: Where): Promise<ListedModel[]> {
  if (majorOf(version) < 2) {
    const { stdout } = await runOpenCode(version, ["models", "--verbose"], "", where);
    return (stdout.match(/^\{[\s\S]*?^\}/gm) ?? []).map((block) => JSON.parse(block));
  }
  return JSON.parse((await runOpenCode(version, ["api", "GET", "/api/model"], "", where)).stdout).data;
}

function describeModel({ id, providerID, limit, capabilities, variants = [], cost }: ListedModel): HostModel {
  const levels = Array.isArray(variants) ? variants.map((variant) => variant.id) : Object.keys(variants);
  return {
    id: `${providerID}/${id}`,
    windowTokens: limit?.context,
    reasons: capabilities?.reasoning ?? levels.length > 0,
    mildThinking: ["low", "medium", "high"].find((level) => levels.includes(level)),
    price: [cost].flat()[0],
  };
}

function usualModel(): string | undefined {
  const { model } = userSettings();
  return typeof model === "string" ? model : undefined;
}

function register(): string[] {
  const lines = installUnlessOwn("opencode", serverLists(userFolders()));
  const present = loadable(serverLists(userFolders()));
  const spec = present?.spec ?? pathToFileURL(copyFolder("opencode")).href;
  if (!present) lines.push(addTo("opencode", listIn(hostConfigDir("opencode"), SERVER_FILES), spec));
  if (loadable(tuiLists())) return lines;
  const tui = listIn(present ? dirname(present.file) : hostConfigDir("opencode"), TUI_FILES);
  return [...lines, addTo("opencode", tui, spec, existsSync(tui.file) ? [] : olderTuiSettings())];
}

export const opencode: Harness = {
  name: "opencode",
  title: "OpenCode",
  oldestVersions: ["1.19.5", "2.2.5"],
  findVersion: async () => (await versionOf("opencode")) ?? versionOf("opencode2"),
  models: async (version, where) => (await listModels(version, where)).map(describeModel),
  usualProvider: () => String(userSettings().model).split("/")[0],
  usualModel,
  trial,
  plugins() {
    const folders = [...userFolders(), ...projectFolders()];
    const dropped = folders.flatMap((folder) => [join(folder, "plugin"), join(folder, "plugins")]);
    return pluginsIn(allLists(), dropped);
  },
  registeredIn: () => oursIn(allLists())[0]?.file,
  check,
  register,
  unregister() {
    // OpenCode 2 copies tui.json to cli.json when it first starts.
    const names = [...SERVER_FILES, ...TUI_FILES, "cli.json"];
    const files = userFolders().flatMap((folder) => names.map((name) => join(folder, name)));
    const lists = files.flatMap((file) => ["plugin", "plugins"].map((key) => ({ file, key })));
    return [...lists.flatMap(removeFrom), ...removeCopy("opencode")];
  },
};
