// Which file gives each setting its value: the one being edited, those read before it, and those read after it.

import { devNull } from "node:os";
import { dirname, join } from "node:path";
import {
  type Env,
  type HostName,
  hostConfigDir,
  isRecord,
  loadSettings,
  SETTINGS_FILE,
  type Settings,
  type TakenValue,
  userConfigPath,
} from "@magic-context/core/settings";
import { HOST_TITLES } from "../words.ts";

export type Scope = "all" | HostName;
export const HOST_NAMES = Object.keys(HOST_TITLES) as HostName[];
export const SCOPES: Record<Scope, string> = { all: "All hosts", ...HOST_TITLES };

/** A value that a host takes from a file. `from` names the file for the user. */
export interface Source extends TakenValue {
  from: string;
}

export const fileOf = (scope: Scope, env: Env): string =>
  scope === "all" ? userConfigPath(env) : join(hostConfigDir(scope, env), SETTINGS_FILE);

export const hostOf = (scope: Scope): HostName | undefined => (scope === "all" ? undefined : scope);

/** A host may have defaults of its own. They are what it loads from a home that can hold no file. */
export const defaultsOf = (scope: Scope): Settings =>
  loadSettings({ host: hostOf(scope), env: { HOME: devNull, USERPROFILE: devNull } }).settings;

function takenBy(scope: Scope, env: Env, projectDir?: string): TakenValue[] {
  const taken: TakenValue[] = [];
  loadSettings({ host: hostOf(scope), projectDir, env, onTaken: (own) => taken.push(own) });
  return taken;
}

/** The values that apply where the scope's own file says nothing, earliest first. */
export const inheritedBy = (scope: Scope, env: Env): Source[] =>
  takenBy(scope, env)
    .filter(({ file }) => file !== fileOf(scope, env))
    .map((taken) => ({ ...taken, from: taken.file === userConfigPath(env) ? SCOPES.all : taken.file }));

/** The values that win over the scope's own: those of single hosts, and those of the projects in these folders. */
export function overridesOf(scope: Scope, env: Env, folders: readonly string[]): Source[] {
  return (scope === "all" ? HOST_NAMES : [scope]).flatMap((host) => {
    const ofUser = takenBy(host, env);
    const userFiles = new Set(ofUser.map(({ file }) => file));
    const ofHost = ofUser.filter(({ file }) => scope === "all" && file !== userConfigPath(env));
    const ofProjects = folders
      .flatMap((folder) => takenBy(host, env, folder))
      .filter(({ file }) => !userFiles.has(file));
    // The folders of one repository share the file at its top.
    const distinct = new Map(ofProjects.map((taken) => [`${taken.key} ${taken.file}`, taken]));
    return [
      ...ofHost.map((taken) => ({ ...taken, from: SCOPES[host] })),
      ...[...distinct.values()].map((taken) => ({
        ...taken,
        from: `${SCOPES[host]} in ${dirname(dirname(taken.file))}`,
      })),
    ];
  });
}

/** One setting's values as one: a map by model adds to what came before it, and anything else replaces that. */
export const combined = (values: readonly unknown[]): unknown =>
  values.reduce((earlier, later) => {
    if (!isRecord(later) || earlier === undefined) return later;
    return { ...(isRecord(earlier) ? earlier : { default: earlier }), ...later };
  });
