import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { InputError } from "../../basics/errors.ts";
import { git } from "../../basics/git.ts";
import { findProjectFile, openProjectFile } from "../../files/project-file.ts";
import { redact } from "../../secrets/redact.ts";
import { listMemories } from "../../store/memories.ts";
import { opening } from "../../text/clip.ts";
import { outline } from "../memory/shown.ts";
import { formatHits } from "../search/format.ts";
import { searchOf } from "../search/search.ts";
import type { Agent, AgentTool } from "./agent.ts";
import { fetchPublic, urlsIn } from "./fetch.ts";

const MOST_MATCHES = 150;
const TIMEOUT_MS = 20_000;

const GIT_QUERIES: Record<string, string[]> = {
  log: ["log", "-n30", "--date=short", "--format=%h %ad %s"],
  status: ["--no-optional-locks", "status", "--short", "--branch"],
  tags: ["for-each-ref", "--count=30", "--sort=-creatordate", "--format=%(refname:short)", "refs/tags"],
  branches: ["for-each-ref", "--count=50", "--format=%(refname:short) %(subject)", "refs/heads", "refs/remotes"],
};
const GH_QUERIES: Record<string, string[]> = {
  pr: ["pr", "view", "--json=title,state,mergedAt,reviewDecision"],
  issue: ["issue", "view", "--json=title,state,stateReason,closedAt"],
  prs: ["pr", "list", "--state=all", "--limit=20"],
  releases: ["release", "list", "--limit=10"],
  runs: ["run", "list", "--limit=10"],
};

async function outputOf(program: string, args: string[], cwd: string, signal?: AbortSignal): Promise<string> {
  const options = { cwd, signal, timeout: TIMEOUT_MS, windowsHide: true, maxBuffer: 64 << 20 };
  return (await promisify(execFile)(program, args, options)).stdout;
}

function queryOf(queries: Record<string, string[]>, name: string): string[] {
  if (!Object.hasOwn(queries, name)) throw new InputError(`the queries are: ${Object.keys(queries).join(", ")}.`);
  return queries[name] as string[];
}

/** Git's grep honours .gitignore, follows no link, needs no repository, and runs a pattern outside this process. */
async function gitGrep(root: string, glob: string, ...args: string[]): Promise<string> {
  if (/^[/\\]|\.\./.test(glob)) throw new InputError("a pattern must stay inside the project.");
  const pattern = glob.includes("/") ? glob.replace(/^\.\/|\/$/g, "") : `**/${glob}`;
  const paths = [`:(glob)${pattern}`, `:(glob)${pattern}/**`, ":(exclude,glob)**/node_modules/**"];
  const command = ["grep", "--no-index", "--exclude-standard", "--no-color", "-Iz", ...args, "--", ...paths];
  // Only status 1 means no match. A failure reported as "Nothing" would be taken as proof that a thing is gone.
  return outputOf("git", command, root).catch((error) => (error.code === 1 ? "" : Promise.reject(error)));
}

/** What the dreamer may do in a project. None of it changes anything. */
export const projectTools = (root: string): AgentTool[] => [
  {
    name: "read",
    usage: '<call tool="read" from="1">src/app.ts</call> a file, from a line on',
    async run(path, { from }) {
      // Redacted whole, since a line in the middle of a key does not look like one.
      const lines = redact(openProjectFile(root, path).read()).split("\n");
      return lines.slice(Math.max(0, (Number(from) || 1) - 1)).join("\n");
    },
  },
  {
    name: "grep",
    usage: '<call tool="grep" in="src/**">retry|backoff</call> matching lines, in any case; "in" is optional',
    async run(pattern, { in: where }) {
      const rows = (await gitGrep(root, where || "*", "-niE", "--no-column", "-e", pattern)).split("\n", MOST_MATCHES);
      const allowed = rows.map((row) => row.split("\0")).filter(([path = ""]) => findProjectFile(root, path));
      const lines = allowed.map(([path, line, text = ""]) => `${path}:${line}: ${text.slice(0, 2000)}`);
      return redact(lines.join("\n")).replace(/.{240,}/g, (line) => opening(line, 240));
    },
  },
  {
    name: "glob",
    usage: '<call tool="glob">src/**/*.ts</call> file names',
    async run(glob) {
      const paths = (await gitGrep(root, glob, "-l", "-e", "")).split("\0", MOST_MATCHES);
      return paths.filter((path) => findProjectFile(root, path)).join("\n");
    },
  },
  {
    name: "git",
    usage: '<call tool="git" path="src/app.ts">log</call> or status, tags, branches; "path" is optional',
    async run(query, { path }) {
      const paths = path && query === "log" ? ["--", `:(literal)${path}`] : [];
      return (await git(root, ...queryOf(GIT_QUERIES, query), ...paths)) ?? "Git gave no answer.";
    },
  },
];

/** For checking smart notes. Only what their conditions spell out can be reached, so a model cannot send data away. */
export const outsideTools = (root: string, conditions: string, signal: AbortSignal): AgentTool[] => [
  {
    name: "gh",
    usage:
      '<call tool="gh" number="12" repo="owner/name">pr</call> or issue; with no number: prs, releases, runs; "repo" is optional',
    async run(query, { number = "", repo }) {
      const args = [...queryOf(GH_QUERIES, query)];
      if (args[1] === "view" && !/^\d+$/.test(number)) throw new InputError("it needs a number.");
      if (args[1] === "view") args.push(number);
      if (repo && !(/^\w[\w-]*\/[\w.-]+$/.test(repo) && conditions.includes(repo))) {
        throw new InputError("no condition names that repository.");
      }
      if (repo) args.push(`--repo=${repo}`);
      return outputOf("gh", args, root, signal);
    },
  },
  {
    name: "get",
    usage: '<call tool="get">https://…</call> a page, only at an address that a condition spells out',
    run(url) {
      if (!urlsIn(conditions).includes(url)) throw new InputError("no condition spells out that address.");
      return fetchPublic(url, signal);
    },
  },
];

/** The sidekick's only tools, and the dreamer's too. */
export function recallTools({ owner, projectId, session }: Agent): AgentTool[] {
  const search: AgentTool = {
    name: "search",
    usage: '<call tool="search">words or a question</call> earlier sessions, notes and memories of the project',
    async run(query) {
      const { hits } = await searchOf(owner).find(projectId, { query, limit: 8 });
      return formatHits(hits, { sessionId: session?.id ?? "", budgetTokens: 1400 });
    },
  };
  const memories: AgentTool = {
    name: "memories",
    usage: '<call tool="memories"></call> the main memories of the project',
    run: () => outline(owner.store.read((db) => listMemories(db, projectId, { limit: 60 }))),
  };
  return owner.settings.memory.enabled ? [search, memories] : [search];
}
