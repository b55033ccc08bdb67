import { join } from "node:path";
import { messageOf } from "../basics/errors.ts";
import { readJsonc } from "./jsonc.ts";
import { applyLayer } from "./layer.ts";
import { upgradeSpellings } from "./old-spellings.ts";
import { type Env, foldersDownTo, type HostName, hostConfigDirs, trialDir, userConfigPath } from "./paths.ts";
import { DEFAULT_SETTINGS, type Settings } from "./schema.ts";

export interface LoadOptions {
  /** Without a host, only the file that all hosts share is read. */
  host?: HostName;
  projectDir?: string;
  env?: Env;
  /** Told of each value that is taken from a file, earliest first. */
  onTaken?(taken: TakenValue): void;
}

export interface TakenValue {
  file: string;
  key: string;
  /** As the file spells it, with no `{env:NAME}` resolved. */
  value: unknown;
}

export interface LoadedSettings {
  settings: Settings;
  warnings: string[];
  /** The files that exist, earliest first. */
  files: string[];
}

export const SETTINGS_FILE = "magic-context.jsonc";
/** Where in a project each host keeps its settings. */
const PROJECT_FOLDERS: Partial<Record<HostName, string>> = {
  opencode: ".opencode",
  pi: ".pi",
  "claude-code": ".claude",
  codex: ".codex",
};
export const HOSTS_WITH_PROJECT_SETTINGS = Object.keys(PROJECT_FOLDERS) as HostName[];
/** A host with one provider has a cheap model that every login can call. */
const CHEAP_MODELS: Partial<Record<HostName, string>> = { "claude-code": "anthropic/haiku" };
const WARNINGS_SHOWN = 30;

/** The user has not chosen a host's cheap model, so it reads no session that ran at another provider. */
export const mayReadSession = (model: string, sessionModel = ""): boolean =>
  !Object.values(CHEAP_MODELS).includes(model) || model.split("/")[0] === sessionModel.split("/")[0];

/** Never throws: whatever cannot be used becomes a warning. */
export function loadSettings({ host, projectDir, env = process.env, onTaken }: LoadOptions = {}): LoadedSettings {
  const hostDirs = host ? hostConfigDirs(host, env) : [];
  const ownDirs = [...hostDirs, trialDir(env) ?? []].flat();
  const ownPaths = [userConfigPath(env), ...ownDirs.map((folder) => join(folder, SETTINGS_FILE))];
  const hostFolder = host && PROJECT_FOLDERS[host];
  const projectPaths =
    projectDir && hostFolder ? foldersDownTo(projectDir).map((folder) => join(folder, hostFolder, SETTINGS_FILE)) : [];

  const settings = structuredClone(DEFAULT_SETTINGS);
  const cheapModel = host && CHEAP_MODELS[host];
  if (cheapModel) settings.historian.model = settings.sidekick.model = cheapModel;
  const [warnings, files]: [string[], string[]] = [[], []];
  for (const path of new Set([...ownPaths, ...projectPaths])) {
    const file = readJsonc(path);
    if (!file) continue;
    files.push(path);
    if (file.error) warnings.push(`${file.error}. Settings from there on may be ignored until this is fixed.`);
    const warn = (message: string): void => void warnings.push(`${path}: ${message}`);
    try {
      const upgraded = upgradeSpellings(file.value);
      upgraded.warnings.forEach(warn);
      const tell = (key: string, value: unknown): void => onTaken?.({ file: path, key, value });
      applyLayer(settings, upgraded.value, { path, trusted: ownPaths.includes(path), env, warn, onTaken: tell });
    } catch (error) {
      warn(`${messageOf(error)}. The rest of the file is ignored.`);
    }
  }

  if (settings.embedding.provider === "openai-compatible" && !settings.embedding.endpoint) {
    settings.embedding.provider = "off";
    const own = files.filter((path) => ownPaths.includes(path)).join(", ");
    warnings.push(`${own}: "openai-compatible" needs "embedding.endpoint". Until then search uses keywords.`);
  }
  const hidden = warnings.splice(WARNINGS_SHOWN);
  if (hidden.length > 0) warnings.push(`The settings have ${hidden.length} more such problems.`);
  return { settings, warnings, files };
}
