import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";

export type HostName = "opencode" | "pi" | "lmstudio";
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

export function dataHome(env: Env = process.env): string {
  return xdgDir(env, "XDG_DATA_HOME", ".local/share");
}

function configHome(env: Env = process.env): string {
  return xdgDir(env, "XDG_CONFIG_HOME", ".config");
}

export function storePath(env: Env = process.env): string {
  return join(dataHome(env), "magic-context", "context.db");
}

export function logPath(env: Env = process.env): string {
  return join(dataHome(env), "magic-context", "magic-context.log");
}

export function cacheDir(env: Env = process.env): string {
  return join(xdgDir(env, "XDG_CACHE_HOME", ".cache"), "magic-context");
}

export function userConfigPath(env: Env = process.env): string {
  return join(configHome(env), "magic-context", "config.jsonc");
}

/** The folder in which the host keeps the user's own settings. */
export function hostConfigDir(host: HostName, env: Env = process.env): string {
  switch (host) {
    case "opencode":
      return resolve(env.OPENCODE_CONFIG_DIR || join(configHome(env), "opencode"));
    case "pi":
      return resolve(expandHome(env.PI_CODING_AGENT_DIR || "~/.pi/agent", env));
    case "lmstudio":
      return join(homeDir(env), ".lmstudio");
  }
}
