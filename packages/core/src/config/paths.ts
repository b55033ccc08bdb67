import { existsSync, readFileSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join, resolve } from "node:path";

export type HostName = "opencode" | "pi" | "lmstudio" | "claude-code" | "codex";
export type Env = Readonly<Record<string, string | undefined>>;

export function homeDir(env: Env = process.env): string {
  // Git Bash sets HOME on Windows, but the hosts ignore it there.
  return (process.platform === "win32" ? env.USERPROFILE : env.HOME) || homedir();
}

export function expandHome(path: string, env: Env = process.env): string {
  return /^~(?:$|[/\\])/.test(path) ? join(homeDir(env), path.slice(1)) : path;
}

/** The XDG layout serves on macOS and Windows too, as it does in OpenCode. XDG says to ignore a relative path. */
function xdgDir(env: Env, variable: string, underHome: string): string {
  const chosen = env[variable];
  return chosen && isAbsolute(chosen) ? chosen : join(homeDir(env), underHome);
}

export const dataHome = (env: Env = process.env): string => xdgDir(env, "XDG_DATA_HOME", ".local/share");
const configHome = (env: Env): string => xdgDir(env, "XDG_CONFIG_HOME", ".config");

export const dataDir = (env?: Env): string => join(dataHome(env), "magic-context");

/** `doctor --live` names a folder here, which then has the store, the log and a last settings file of its session. */
export const TRIAL_VARIABLE = "MAGIC_CONTEXT_TRIAL";
export const trialDir = (env: Env = process.env): string | undefined => env[TRIAL_VARIABLE] || undefined;

export const storePath = (env?: Env): string => join(trialDir(env) ?? dataDir(env), "context.db");
export const logPath = (env?: Env): string => join(trialDir(env) ?? dataDir(env), "magic-context.log");

export function cacheDir(env: Env = process.env): string {
  return join(xdgDir(env, "XDG_CACHE_HOME", ".cache"), "magic-context");
}

export function userConfigPath(env: Env = process.env): string {
  return join(configHome(env), "magic-context", "config.jsonc");
}

/** The app notes its folder in a file, since older versions used another and users may move it. */
function lmStudioHome(env: Env): string {
  const pointer = join(homeDir(env), ".lmstudio-home-pointer");
  return (existsSync(pointer) && readFileSync(pointer, "utf8").trim()) || join(homeDir(env), ".lmstudio");
}

/** The folders from which the host reads the user's own settings, later over earlier. */
export function hostConfigDirs(host: HostName, env: Env = process.env): string[] {
  if (host === "lmstudio") return [lmStudioHome(env)];
  if (host === "pi") return [resolve(expandHome(env.PI_CODING_AGENT_DIR || "~/.pi/agent", env))];
  if (host === "claude-code") return [resolve(env.CLAUDE_CONFIG_DIR || join(homeDir(env), ".claude"))];
  if (host === "codex") return [resolve(env.CODEX_HOME || join(homeDir(env), ".codex"))];
  const usual = join(configHome(env), "opencode");
  return [...new Set([usual, resolve(env.OPENCODE_CONFIG_DIR || usual)])];
}

/** The one of those to write in. */
export const hostConfigDir = (host: HostName, env?: Env): string => hostConfigDirs(host, env).at(-1) as string;

/** A repository there holds dotfiles, and does not make one project of all that lies below. */
export const isHome = (folder: string): boolean =>
  existsSync(homeDir()) && [resolve(homeDir()), realpathSync(homeDir())].includes(resolve(folder));

/** The folders from the top of the checkout down to `folder`, found without git. Outside one, `folder` alone. */
export function foldersDownTo(folder: string): string[] {
  const folders: string[] = [];
  for (let path = resolve(folder); ; path = dirname(path)) {
    folders.unshift(path);
    if (existsSync(join(path, ".git")) && !isHome(path)) return folders;
    if (path === dirname(path)) return folders.slice(-1);
  }
}
