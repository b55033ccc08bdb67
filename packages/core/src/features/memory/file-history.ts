// Worktrees share one store but each has its own copy of the team's file. Only git can tell whether a line that a copy
// lacks was taken out, or has not reached it yet.
import { basename, dirname } from "node:path";
import { InputError } from "../../basics/errors.ts";
import { git } from "../../basics/git.ts";

const MOST_COMMITS = 200;

/** Lines are named by the hash of their wording. */
export interface FileHistory {
  /** How often each line has been put in on this branch. Unlike a commit's id, that outlasts a rebase. */
  additions: Map<string, number>;
  /** The lines of the newest commit. */
  committed: Set<string>;
  /** Lines that other branches have put in. */
  elsewhere: Set<string>;
}

type HashesIn = (markdown: string) => Set<string>;

/** An old version may have been committed with conflict markers, or before it was a memory file. */
function ifReadable(markdown: string, hashesIn: HashesIn): Set<string> {
  try {
    return hashesIn(markdown);
  } catch (error) {
    if (error instanceof InputError) return new Set();
    throw error;
  }
}

/** With all of the file as context, each patch holds the whole version before its commit, and the one after. */
async function additionsIn(path: string, revisions: string[], hashesIn: HashesIn): Promise<string[]> {
  const options = ["--format=", "--patch", "--unified=1000000", "--no-color", "--no-ext-diff", "--no-textconv"];
  const file = `:(literal)${basename(path)}`;
  const log = await git(dirname(path), "log", `-n${MOST_COMMITS}`, "--follow", ...options, ...revisions, "--", file);
  return (log ?? "").split(/^diff --git /m).flatMap((patch, at, patches) => {
    const lines = patch.split("\n");
    const body = lines.slice(lines.findIndex((line) => line.startsWith("@@")) + 1);
    const version = (sign: string): Set<string> => {
      const own = body.filter((line) => line === "" || line.startsWith(" ") || line.startsWith(sign));
      return ifReadable(own.map((line) => line.slice(1)).join("\n"), hashesIn);
    };
    const before = version("-");
    const added = [...version("+").difference(before)];
    // What is older than the commits that were read counts as put in once.
    return at === patches.length - 1 ? [...added, ...before] : added;
  });
}

/** Empty for a file that git does not know. */
export async function historyOf(path: string, hashesIn: HashesIn): Promise<FileHistory> {
  const [here, elsewhere, newest] = await Promise.all([
    additionsIn(path, ["HEAD"], hashesIn),
    additionsIn(path, ["--all", "--not", "HEAD"], hashesIn),
    git(dirname(path), "show", `HEAD:./${basename(path)}`),
  ]);
  const additions = new Map<string, number>();
  for (const hash of here) additions.set(hash, (additions.get(hash) ?? 0) + 1);
  return { additions, committed: ifReadable(newest ?? "", hashesIn), elsewhere: new Set(elsewhere) };
}
