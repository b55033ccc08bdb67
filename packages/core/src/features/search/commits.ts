import { git } from "../../basics/git.ts";
import type { Settings } from "../../config/schema.ts";
import { redact } from "../../secrets/redact.ts";
import type { Commit } from "../../store/commits.ts";
import { commitHashes, deleteCommit, insertCommit } from "../../store/commits.ts";
import type { Project } from "../../store/projects.ts";
import type { Store } from "../../store/store.ts";

const COMMITS_PER_READ = 200;
const MOST_FILES = 100;

async function readCommits(root: string, hashes: readonly string[]): Promise<Commit[]> {
  const format = "--format=%x00%H%x00%at%x00%B%nAuthor: %an%x00";
  const options = ["--no-walk=unsorted", "--no-show-signature", "--no-renames", "--name-only", format];
  const log = (await git(root, "log", ...options, ...hashes, "--")) ?? "";
  return [...log.matchAll(/\0(\w+)\0(\d*)\0([^\0]*)\0([^\0]*)/g)].map(([, hash = "", seconds, message, files = ""]) => {
    const names = files.trim().split("\n", MOST_FILES).join("\n");
    return { hash, time: Number(seconds) * 1000, text: redact(`${message}\n${hash.slice(0, 7)} ${hash}\n${names}`) };
  });
}

/** Stores the recent commits that are new, and forgets those that were rewritten or have grown too old. */
export async function syncCommits(
  store: Store,
  { id, root }: Pick<Project, "id" | "root">,
  { since_days: days, max_commits: most }: Settings["memory"]["git_commit_indexing"],
): Promise<void> {
  const since = Math.max(1, Math.round(Date.now() / 1000) - days * 86_400);
  const limits = ["--no-merges", `--max-age=${since}`, `--max-count=${most}`];
  // With every local branch, the worktrees of one repository agree on the list.
  const listed = await git(root, "rev-list", ...limits, "--branches", "HEAD", "--");
  if (listed === undefined) return;
  const recent = new Set(listed.split("\n").filter(Boolean));
  const held = new Set(store.read((db) => commitHashes(db, id)));
  await Promise.all([...held.difference(recent)].map((hash) => store.write((db) => deleteCommit(db, id, hash))));
  for (const fresh = [...recent.difference(held)].reverse(); fresh.length > 0; ) {
    const commits = await readCommits(root, fresh.splice(0, COMMITS_PER_READ));
    await store.write((db) => {
      for (const commit of commits) insertCommit(db, id, commit);
    });
  }
}
