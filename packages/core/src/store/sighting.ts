// What the disk and git say of a folder now.
import { existsSync } from "node:fs";
import { readdir, readFile, realpath, stat, writeFile } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { git } from "../basics/git.ts";
import { shortHash } from "../basics/hash.ts";
import { foldersDownTo, isHome } from "../config/paths.ts";
import type { FolderMarks } from "./checkouts.ts";

const TOKEN_FILE = "magic-context-id";

export interface Sighting extends FolderMarks {
  /** The top folder of the worktree. */
  root: string;
  /** That of the main worktree, which all of them share. For a submodule or a bare repository, its git folder. */
  path: string;
  /** "unreadable" is a repository for which git is missing, slow or refuses. */
  kind: "repository" | "unreadable" | "folder";
  origin: string | null;
  isShallow: boolean;
  configStamp: string | null;
}

const statOf = (path: string) => stat(path, { bigint: true }).catch(() => undefined);
export const realPathOf = (path: string): Promise<string> => realpath(path).catch(() => resolve(path));

/** Git's answer, or none if it took too long. */
export const ask = (directory: string, ...args: string[]): Promise<string | undefined> =>
  git(directory, ...args).catch(() => undefined);

/** One spelling for the ssh and https forms of a remote, without credentials. */
export const normalOrigin = (url: string): string =>
  url
    .toLowerCase()
    .replace(/^\w+:\/\/(?:[^/]*@)?|^[^/]*@/, "")
    .replace(/:(\d+\/)?/, "/")
    .replace(/(\.git)?\/*$/, "");

/** To git a remote is a path unless a colon comes before any slash, and is no drive letter's. */
async function originOf(remote: string, top: string): Promise<string> {
  const address = remote.replace(/^file:\/\/(?:\/(?=\w:))?/, "");
  if (/^[^/\\]{2,}:/.test(address)) return normalOrigin(address);
  return realPathOf(resolve(top, address.replace(/[/\\]\.git[/\\]?$/, "")));
}

export async function marksOf(folder: string): Promise<FolderMarks> {
  const [own, parent] = await Promise.all([statOf(folder), statOf(dirname(folder))]);
  if (!own) return { token: null, device: null, inode: null, bornAt: null };
  // Where no time of birth is kept, Node gives zero or the time of the last change in its place.
  const keepsBirths = [own, parent].some((stats) => stats?.dev === own.dev && stats.birthtimeNs !== stats.ctimeNs);
  const bornAt = (keepsBirths && Number(own.birthtimeMs)) || null;
  return { token: null, device: String(own.dev), inode: String(own.ino), bornAt };
}

/** The folder beside `path`, or at it, that has this inode. */
export async function neighbourWithInode(path: string, inode: string): Promise<string | undefined> {
  if (String((await statOf(path))?.ino) === inode) return path;
  const entries = await readdir(dirname(path), { withFileTypes: true }).catch(() => []);
  const folders = entries.filter((entry) => entry.isDirectory()).map(({ name }) => join(dirname(path), name));
  const stats = await Promise.all(folders.map(statOf));
  return folders.find((_, index) => String(stats[index]?.ino) === inode);
}

/** Changes whenever the git config of the checkout at `path` does. Null if there is none. */
export async function configStampOf(path: string): Promise<string | null> {
  const stats = (await statOf(join(path, ".git", "config"))) ?? (await statOf(join(path, "config")));
  return stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs}` : null;
}

async function readToken(gitFolder: string): Promise<string | null> {
  return (await readFile(join(gitFolder, TOKEN_FILE), "utf8").catch(() => "")).trim() || null;
}

/** It is derived, so that two hosts that start together write the same. Null in a read-only checkout. */
function writeToken(gitFolder: string, { path, inode, bornAt, configStamp }: Sighting): Promise<string | null> {
  const token = shortHash(path, `${inode} ${bornAt} ${configStamp}`);
  return writeFile(join(gitFolder, TOKEN_FILE), `${token}\n`).then(
    () => token,
    () => null,
  );
}

/** As if it had no git. */
export async function sightFolder(path: string): Promise<Sighting> {
  const marks = await marksOf(path);
  return { ...marks, root: path, path, kind: "folder", origin: null, isShallow: false, configStamp: null };
}

async function sightRepository(directory: string): Promise<Sighting | undefined> {
  const [layout, remote] = await Promise.all([
    git(directory, "rev-parse", "--show-toplevel", "--git-common-dir", "--is-shallow-repository"),
    git(directory, "config", "--get", "remote.origin.url"),
  ]);
  if (!layout) return undefined;
  const [top = "", common = "", shallow] = layout.split("\n");
  if (isHome(top) && !isHome(directory)) return undefined;
  const gitFolder = resolve(directory, common);
  const path = basename(gitFolder) === ".git" ? dirname(gitFolder) : gitFolder;
  const [marks, configStamp, token, origin] = await Promise.all([
    marksOf(path),
    configStampOf(path),
    readToken(gitFolder),
    remote ? originOf(remote, path) : null,
  ]);
  const isShallow = shallow === "true";
  const sighting: Sighting = { ...marks, root: resolve(top), path, kind: "repository", origin, isShallow, configStamp };
  return { ...sighting, token: token ?? (await writeToken(gitFolder, sighting)) };
}

/** Looks at the checkout that `directory`, a real path, lies in. */
export async function sight(directory: string): Promise<Sighting> {
  const repository = await sightRepository(directory).catch(() => undefined);
  if (repository) return repository;
  const [root = directory] = existsSync(directory) ? foldersDownTo(directory) : [];
  const folder = await sightFolder(root);
  const gitFolder = join(root, ".git");
  return existsSync(gitFolder) ? { ...folder, kind: "unreadable", token: await readToken(gitFolder) } : folder;
}

/** It walks all of history, so it is asked for rarely. */
export async function rootCommitOf({ root, isShallow }: Sighting): Promise<string | undefined> {
  return isShallow ? undefined : ask(root, "rev-list", "--max-parents=0", "--first-parent", "HEAD");
}
