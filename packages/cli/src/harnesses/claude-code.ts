import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import {
  AGENTS,
  editJsoncFile,
  hostConfigDir,
  isRecord,
  type JsoncEdit,
  loadSettings,
  readJsonc,
  withoutBom,
} from "@magic-context/core/settings";
import spawn from "cross-spawn";
import { OLDEST_CLAUDE_CODE, PLUGIN_NAME } from "../../../claude-code/src/names.ts";
import { type Finding, failure, warning } from "../doctor/finding.ts";
import { builtPackage, checkCopy, copyFolder, type Files, installCopy, removeCopy } from "../setup/copy.ts";
import { editRecorded } from "../setup/receipt.ts";
import { checkRuntime, chooseRuntime, removeRuntime } from "./claude-code-runtime.ts";
import { versionOf } from "./command.ts";
import type { Harness, HostModel } from "./harness.ts";

/** The plugin's folder is a marketplace of one, so the host reads it in place and lists it under /plugin. */
const PLUGIN_ID = `${PLUGIN_NAME}@${PLUGIN_NAME}`;
const MARKETPLACE = ["extraKnownMarketplaces", PLUGIN_NAME];
const ENABLED = ["enabledPlugins", PLUGIN_ID];
const ALIASES = ["haiku", "sonnet", "opus"];
const ASKING_LIMIT_MS = 20_000;

const userFile = (): string => join(hostConfigDir("claude-code"), "settings.json");
/** The last that names a setting decides it. */
const settingsFiles = (): string[] => [
  userFile(),
  ...["settings.json", "settings.local.json"].map((name) => join(process.cwd(), ".claude", name)),
];

const valueAt = (file: string, path: readonly string[]): unknown =>
  path.reduce<unknown>((value, key) => (isRecord(value) ? value[key] : undefined), readJsonc(file)?.value);

const deciding = (path: readonly string[]): { file: string; value: unknown } | undefined =>
  settingsFiles()
    .map((file) => ({ file, value: valueAt(file, path) }))
    .findLast(({ value }) => value !== undefined);

function pluginFiles(): Files {
  const marketplace = {
    name: PLUGIN_NAME,
    owner: { name: "Magic Context" },
    plugins: [{ name: PLUGIN_NAME, source: "./" }],
  };
  return {
    ...builtPackage("claude-code", ["package.json", ".claude-plugin/plugin.json", "hooks/hooks.json"]),
    ".claude-plugin/marketplace.json": Buffer.from(`${JSON.stringify(marketplace, null, 2)}\n`),
  };
}

/** The host's own test of whether mods can load here, which knows of its organisation's policy too. */
function whyModsAreOff(): string | undefined {
  const empty = mkdtempSync(join(tmpdir(), "magic-context-"));
  const { stderr } = spawn.sync("claude", ["plugin", "test"], {
    cwd: empty,
    encoding: "utf8",
    timeout: ASKING_LIMIT_MS,
  });
  rmSync(empty, { recursive: true, force: true });
  return /hooks modules are turned off.*/.exec(stderr ?? "")?.[0];
}

function checkMods(version: string | undefined): Finding[] {
  const switchedOff = deciding(["disableAllHooks"]);
  if (switchedOff?.value === true) {
    return [failure("mods", `Mods are off: ${switchedOff.file} sets "disableAllHooks".`, "Remove that setting.")];
  }
  const why = version && whyModsAreOff();
  return why ? [failure("mods", `Mods are off: ${why}.`, "Ask whoever manages Claude Code's settings for you.")] : [];
}

function checkCompaction(): Finding[] {
  const variable = ["DISABLE_AUTO_COMPACT", "DISABLE_COMPACT"].find((name) =>
    /^(?:1|true|yes|on)$/i.test(String(deciding(["env", name])?.value ?? process.env[name])),
  );
  const cause = variable ?? (deciding(["autoCompactEnabled"])?.value === false ? '"autoCompactEnabled"' : undefined);
  const text = `${cause} turns automatic compaction off, so folds wait for a turn's end, and need a terminal.`;
  return cause ? [warning("compaction", text, "Turn it on again. It gets our record, with no model call.")] : [];
}

function checkSettingsFile(): Finding[] {
  const { text = "{}" } = readJsonc(userFile()) ?? {};
  try {
    JSON.parse(withoutBom(text).trim() || "{}");
    return [];
  } catch {
    const fix = "Save it as JSON, without comments or trailing commas.";
    return [failure("registration", `${userFile()} is not plain JSON, so Claude Code may ignore it.`, fix)];
  }
}

function check(version?: string): Finding[] {
  const enabled = deciding(ENABLED);
  const findings = [...checkSettingsFile(), ...checkMods(version), ...checkCompaction()];
  if (!enabled) return findings;
  if (enabled.value === false) {
    findings.push(failure("registration", `${enabled.file} turns the plugin off.`, "Enable it under /plugin."));
  }
  return [...findings, ...checkCopy("claude-code", pluginFiles()), ...checkRuntime()];
}

/** The host takes any full model id too, and lists none without starting a session. */
async function models(): Promise<HostModel[]> {
  const { settings } = loadSettings({ host: "claude-code" });
  const named = AGENTS.flatMap((agent) => [settings[agent].model ?? [], settings[agent].fallback_models].flat());
  const ids = [...ALIASES.map((alias) => `anthropic/${alias}`), ...named.filter((id) => id.startsWith("anthropic/"))];
  return [...new Set(ids)].map((id) => ({ id }));
}

function register(): string[] {
  const lines = [...installCopy("claude-code", pluginFiles()), ...chooseRuntime()];
  const source = { source: "directory", path: copyFolder("claude-code") };
  const wanted: JsoncEdit[] = [
    { path: MARKETPLACE, value: { source } },
    { path: ENABLED, value: true },
  ];
  const isDone =
    valueAt(userFile(), [...MARKETPLACE, "source", "path"]) === source.path && valueAt(userFile(), ENABLED);
  if (!isDone && editRecorded("claude-code", userFile(), wanted)) lines.push(`Registered the plugin in ${userFile()}`);
  return lines;
}

function removeKeys(file: string, paths: readonly string[][]): string[] {
  const edits = paths.filter((path) => valueAt(file, path) !== undefined).map((path) => ({ path }));
  if (edits.length === 0) return [];
  editJsoncFile(file, edits);
  return [`Removed the plugin from ${file}`];
}

/** The host notes each plugin that it has loaded, and would report ours as missing. */
function unregister(): string[] {
  const plugins = join(hostConfigDir("claude-code"), "plugins");
  rmSync(join(plugins, "cache", PLUGIN_NAME), { recursive: true, force: true });
  return [
    ...removeKeys(userFile(), [MARKETPLACE, ENABLED]),
    ...removeKeys(join(plugins, "known_marketplaces.json"), [[PLUGIN_NAME]]),
    ...removeKeys(join(plugins, "installed_plugins.json"), [["plugins", PLUGIN_ID]]),
    ...removeCopy("claude-code"),
    ...removeRuntime(),
  ];
}

export const claudeCode: Harness = {
  name: "claude-code",
  title: "Claude Code",
  oldestVersions: [OLDEST_CLAUDE_CODE],
  staysOffInOlder: true,
  notice:
    "Summaries are written in the background through Claude Code, on Haiku unless you choose another model. They spend your plan or API key like any other request.",
  findVersion: () => versionOf("claude"),
  models,
  usualProvider: () => "anthropic",
  plugins: () =>
    settingsFiles().flatMap((file) => [
      ...Object.entries(Object(valueAt(file, ["enabledPlugins"]))).flatMap(([id, isOn]) => (isOn ? id : [])),
      ...String(valueAt(file, ["env", "CLAUDE_CODE_PLUGIN_DIRS"]) ?? "").split(delimiter),
    ]),
  registeredIn: () => deciding(ENABLED)?.file,
  check,
  register,
  unregister,
};
