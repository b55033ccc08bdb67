import { spawnSync } from "node:child_process";
import { statSync } from "node:fs";
import { resolve } from "node:path";
import { type Files, type Found, fileText, isText, nameOf, type Uncommitted } from "./port.ts";
import { projectText, within } from "./project-file.ts";

const FILES_IN_MEMORY = 120;
/** File systems round times, so a file this fresh may change again and keep its time. */
const TIME_GRAIN_MS = { wholeSeconds: 2000, finer: 30 };
/** A fold waits for git. After a slow answer it is asked about fewer files, and after none it is not asked again. */
const GIT_MS = { slow: 250, most: 2000 };

interface Kept {
  found: Found;
  /** Empty while the file is too fresh for its times to prove anything. */
  fingerprint: string;
}

function kindOf(code: string): Uncommitted["kind"] {
  if (code === "!!") return "ignored";
  if (code === "D " || code[1] === "D") return "deleted";
  return /[?ARC]/.test(code) ? "new" : "changed";
}

/** Reads the output of `git status --porcelain -z`, in which a move is followed by the former path. */
function parseStatus(output: string, nameFor: (path: string) => string): Uncommitted[] {
  const fields = output.split("\0").filter(Boolean);
  const changes: Uncommitted[] = [];
  for (let index = 0; index < fields.length; index++) {
    const field = fields[index] as string;
    const code = field.slice(0, 2);
    const source = /[RC]/.test(code) ? fields[++index] : undefined;
    const from = source && code.includes("R") ? nameFor(source) : undefined;
    changes.push({ name: nameFor(field.slice(3)), kind: kindOf(code), from });
  }
  return changes;
}

/** The files under `root`, for an agent that works in `directory`. An unchanged file costs one `stat`. */
export class DiskFiles implements Files {
  #root: string;
  #directory: string;
  #kept = new Map<string, Kept>();
  #gitScope: "all" | "named" | "none" = "all";

  constructor(root: string, directory: string) {
    this.#root = root;
    this.#directory = directory;
  }

  look(name: string): Found {
    const kept = this.#read(resolve(this.#directory, name), this.#kept.get(name));
    // Kept in order of use, so that the first is the one to forget.
    this.#kept.delete(name);
    this.#kept.set(name, kept);
    if (this.#kept.size > FILES_IN_MEMORY) this.#kept.delete(this.#kept.keys().next().value as string);
    return kept.found;
  }

  uncommitted(names: readonly string[]): Uncommitted[] | undefined {
    if (this.#gitScope === "none") return undefined;
    const named = names.flatMap((name) => within(this.#root, resolve(this.#directory, name)) || []);
    if (this.#gitScope === "named" && named.length === 0) return undefined;
    // The first option keeps us off the index's lock, which the agent's own git commands need.
    const options = ["--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false"];
    const command = ["status", "--porcelain", "-z", "--untracked-files=all", "--ignored=matching", "--"];
    const startedAt = performance.now();
    const { status, stdout, error } = spawnSync(
      "git",
      [...options, ...command, ...(this.#gitScope === "named" ? named : [])],
      {
        cwd: this.#root,
        // A folder that is not a checkout's top must not get the answer of a repository around it.
        env: { ...process.env, GIT_CEILING_DIRECTORIES: resolve(this.#root, "..") },
        encoding: "utf8",
        timeout: GIT_MS.most,
        windowsHide: true,
      },
    );
    if (error && this.#gitScope === "named") this.#gitScope = "none";
    else if (error || performance.now() - startedAt > GIT_MS.slow) this.#gitScope = "named";
    if (status !== 0) return undefined;
    return parseStatus(stdout, (path) => nameOf(resolve(this.#root, path), this.#directory));
  }

  #read(path: string, before: Kept | undefined): Kept {
    try {
      const stats = statSync(path, { throwIfNoEntry: false });
      if (!stats) return { found: within(this.#root, path) ? "missing" : "closed", fingerprint: "" };
      const changedAt = stats.ctimeMs;
      const fingerprint = `${stats.ino} ${stats.size} ${stats.mtimeMs} ${changedAt}`;
      if (before?.fingerprint === fingerprint) return before;
      const text = projectText(this.#root, path);
      const same = before && isText(before.found) && before.found.text === text ? before.found : undefined;
      const grainMs = TIME_GRAIN_MS[changedAt % 1000 === 0 ? "wholeSeconds" : "finer"];
      if (same) same.changedAt = changedAt;
      return {
        found: text === undefined ? "closed" : (same ?? fileText(text, changedAt)),
        fingerprint: Date.now() - changedAt > grainMs ? fingerprint : "",
      };
    } catch {
      return { found: "closed", fingerprint: "" };
    }
  }
}
