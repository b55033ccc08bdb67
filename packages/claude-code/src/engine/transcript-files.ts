// Finds a conversation's rows on disk, for all that happened before this process heard of it.

import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { projectsFolder } from "../places.ts";
import type { Place } from "../protocol.ts";
import type { Row } from "../rows/row.ts";
import { branchOf, parseTranscript } from "../rows/transcript.ts";

/** A fork's origin is among the sessions that were used last. */
const MOST_ORIGINS_TRIED = 40;

const pathsIn = (folder: string): Promise<string[]> =>
  readdir(folder).then(
    (names) => names.map((name) => join(folder, name)),
    () => [],
  );

/** Those that exist. */
async function newestFirst(files: readonly string[]): Promise<string[]> {
  const found = await Promise.all(
    files.map(async (file) => ({ file, stats: await stat(file).catch(() => undefined) })),
  );
  return found
    .filter(({ stats }) => stats?.isFile())
    .sort((a, b) => (b.stats?.mtimeMs ?? 0) - (a.stats?.mtimeMs ?? 0))
    .map(({ file }) => file);
}

/** How the host names a project's folder is its own affair, so every folder is tried. */
export async function ownFiles({ sessionId, agentId }: Omit<Place, "directory">): Promise<string[]> {
  const name = agentId ? join(sessionId, "subagents", `agent-${agentId}.jsonl`) : `${sessionId}.jsonl`;
  return newestFirst((await pathsIn(projectsFolder())).map((folder) => join(folder, name)));
}

async function recentFiles(): Promise<string[]> {
  const paths = await Promise.all((await pathsIn(projectsFolder())).map(pathsIn));
  const files = await newestFirst(paths.flat().filter((path) => path.endsWith(".jsonl")));
  return files.slice(0, MOST_ORIGINS_TRIED);
}

async function branchIn(files: readonly string[], uuids: readonly string[]): Promise<Row[] | undefined> {
  for (const file of files) {
    const bytes = await readFile(file).catch(() => undefined);
    const leafUuid = uuids.findLast((uuid) => bytes?.includes(`"uuid":"${uuid}"`));
    const rows = bytes && leafUuid ? branchOf(parseTranscript(bytes), leafUuid) : [];
    if (rows.length > 0) return rows;
  }
  return undefined;
}

/**
 * The branch that leads to the newest of `uuids` that has been written. A fork gets its file only once its first
 * request is under way. Until then its rows are those of its origin, which the host does not name.
 */
export async function storedBranch(place: Place, uuids: readonly string[]): Promise<Row[] | undefined> {
  const own = await branchIn(await ownFiles(place), uuids);
  return own ?? (place.agentId ? undefined : branchIn(await recentFiles(), uuids));
}
