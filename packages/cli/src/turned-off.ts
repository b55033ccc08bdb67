import { HOSTS_WITH_PROJECT_SETTINGS, type HostName, loadSettings } from "@magic-context/core/settings";

const isOn = (host?: HostName, projectDir?: string): boolean => loadSettings({ host, projectDir }).settings.enabled;

/**
 * Whether the settings say `"enabled": false` for this folder. A project's file counts whichever host it is for, but
 * the user's file for a host counts only for that host's sessions.
 */
export const isTurnedOff = (folder: string, host?: HostName): boolean =>
  !isOn(host, folder) || HOSTS_WITH_PROJECT_SETTINGS.some((other) => !isOn(other, folder) && isOn(other));
