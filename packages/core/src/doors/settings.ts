// The user's settings: where they and our other files lie, and how to read, check and edit them.

export { isOlder } from "../basics/version.ts";
export { conflictWarning, takenToolsWarning } from "../config/conflicts.ts";
export { DAY_MS } from "../config/duration.ts";
export type { JsoncEdit } from "../config/edit.ts";
export { editJsoncFile, replaceFile } from "../config/edit.ts";
export type { JsonObject } from "../config/jsonc.ts";
export { countSyntaxErrors, isRecord, readJsonc, withoutBom } from "../config/jsonc.ts";
export type { LoadedSettings, TakenValue } from "../config/load.ts";
export { HOSTS_WITH_PROJECT_SETTINGS, loadSettings, SETTINGS_FILE } from "../config/load.ts";
export { upgradeSpellings, valueAt } from "../config/old-spellings.ts";
export type { Env, HostName } from "../config/paths.ts";
export {
  cacheDir,
  dataDir,
  dataHome,
  expandHome,
  foldersDownTo,
  homeDir,
  hostConfigDir,
  hostConfigDirs,
  logPath,
  storePath,
  TRIAL_VARIABLE,
  userConfigPath,
} from "../config/paths.ts";
export { settingsJsonSchema } from "../config/reference.ts";
export { saveSetting, valuesIn } from "../config/save.ts";
export type { Settings } from "../config/schema.ts";
export { AGENTS, DEFAULT_SETTINGS, settingsSchema } from "../config/schema.ts";
export { isSecret } from "../config/secret.ts";
export type { Setting } from "../config/setting.ts";
export { listSettings } from "../config/setting.ts";
export { OWN_TOOLS } from "../conversation/own-tools.ts";
