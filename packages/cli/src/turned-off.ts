import { loadSettings } from "@magic-context/core/settings";

const HOSTS = ["pi", "opencode", "claude-code", "codex"] as const;
type Host = (typeof HOSTS)[number];

const isOn = (host?: Host, projectDir?: string): boolean => loadSettings({ host, projectDir }).settings.enabled;

/**
 * Whether the settings say `"enabled": false` for this folder. A project's file counts whichever host it is for, but
 * the user's file for a host counts only for that host's sessions.
 */
export const isTurnedOff = (folder: string, host?: Host): boolean =>
  !isOn(host, folder) || HOSTS.some((other) => !isOn(other, folder) && isOn(other));
