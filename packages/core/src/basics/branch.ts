import { execFileSync } from "node:child_process";
import { readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";

const DETACHED = "detached HEAD";
/** What HEAD names in a repository that keeps its references in a reftable. */
const IN_REFTABLE = ".invalid";
const GIT_TIMEOUT_MS = 1000;

/** In a worktree or submodule, `.git` is a file that names the folder. */
function gitFolderOf(root: string): string {
  const path = join(root, ".git");
  return statSync(path).isDirectory() ? path : resolve(root, readFileSync(path, "utf8").replace("gitdir:", "").trim());
}

/** The branch of the checkout whose top folder is `root`, if it is one. Requests wait for it, so git is seldom run. */
export function branchOf(root: string): string | undefined {
  try {
    const name = /^ref: refs\/heads\/(.+)/.exec(readFileSync(join(gitFolderOf(root), "HEAD"), "utf8"))?.[1];
    if (name !== IN_REFTABLE) return name ?? DETACHED;
    const options = { cwd: root, timeout: GIT_TIMEOUT_MS, windowsHide: true, stdio: "pipe" } as const;
    return String(execFileSync("git", ["branch", "--show-current"], options)).trim() || DETACHED;
  } catch {
    return undefined;
  }
}
