import { readFileSync, realpathSync, statSync } from "node:fs";
import { isAbsolute, relative, resolve, sep } from "node:path";
import { InputError } from "../basics/errors.ts";
import { mayHoldSecrets } from "../secrets/files.ts";

const MOST_FILE_BYTES = 1 << 20;
const GIT_FOLDER = /(^|\/)\.git(\/|$)/i;

/** Git's own folder holds the credentials of remotes. */
const holdsSecrets = (path: string): boolean => mayHoldSecrets(path) || GIT_FOLDER.test(path);

/** The path from `root`, with forward slashes. Undefined if it lies outside. */
export function within(root: string, absolute: string): string | undefined {
  const path = relative(root, absolute);
  return isAbsolute(path) || path.split(sep)[0] === ".." ? undefined : path.replaceAll(sep, "/");
}

export interface ProjectFile {
  /** From the project's top folder, with links resolved and forward slashes. */
  path: string;
  read(): string;
}

/** Throws an InputError unless `name` leads, links and all, to a file of the project that holds no secrets. */
export function openProjectFile(root: string, name: string): ProjectFile {
  const stats = unlessFailed(() => statSync(resolve(root, name)));
  const real = stats && realpathSync.native(resolve(root, name));
  const path = real && within(realpathSync.native(root), real);
  if (!stats?.isFile() || !real || !path) throw new InputError(`${name} is not a file in the project.`);
  if (holdsSecrets(path) || holdsSecrets(within(root, resolve(root, name)) ?? "")) {
    throw new InputError(`${name} may hold secrets.`);
  }
  const read = (): string => {
    if (stats.size > MOST_FILE_BYTES) throw new InputError(`${name} is larger than 1 MB.`);
    const text = new TextDecoder().decode(readFileSync(real));
    if (text.includes("\0")) throw new InputError(`${name} is not UTF-8 text.`);
    return text.replaceAll("\r\n", "\n");
  };
  return { path, read };
}

function unlessFailed<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/** These two are undefined for a file that is refused or cannot be read. */
export const findProjectFile = (root: string, name: string): ProjectFile | undefined =>
  unlessFailed(() => openProjectFile(root, name));

export const projectText = (root: string, name: string): string | undefined =>
  unlessFailed(() => openProjectFile(root, name).read());
