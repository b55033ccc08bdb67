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

function gitAtOnce(root: string, ...args: string[]): string {
  const options = { cwd: root, timeout: GIT_TIMEOUT_MS, windowsHide: true, stdio: "pipe" } as const;
  return String(execFileSync("git", args, options)).trim();
}

/** The branch of the checkout whose top folder is `root`, if it is one. Requests wait for it, so git is seldom run. */
export function branchOf(root: string): string | undefined {
  try {
    const name = /^ref: refs\/heads\/(.+)/.exec(readFileSync(join(gitFolderOf(root), "HEAD"), "utf8"))?.[1];
    if (name !== IN_REFTABLE) return name ?? DETACHED;
    return gitAtOnce(root, "branch", "--show-current") || DETACHED;
  } catch {
    return undefined;
  }
}

/**
 * The newest `most` of the commits that the branch has gained since `time`, each as its hash and subject. They are
 * found by the reflog, since one that was pulled today may have been written last week.
 */
export function commitsSince(root: string, time: number, most: number): string[] {
  try {
    const range = `@{${Math.floor(time / 1000)}}..HEAD`;
    const format = ["--no-merges", "--no-show-signature", "--format=%h %s"];
    return gitAtOnce(root, "log", ...format, `--max-count=${most}`, range, "--")
      .split("\n")
      .filter(Boolean);
  } catch {
    return [];
  }
}
