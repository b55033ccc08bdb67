import { join, resolve } from "node:path";
import { dataHome, type SessionList } from "@magic-context/core";

/** Any beyond these are asked for one by one. */
const MOST_LISTED = 5000;

/** Where the host keeps its sessions, unless it is a build of another channel than the stable one. */
export const usualDatabase = (): string =>
  resolve(join(dataHome(), "opencode"), process.env.OPENCODE_DB || "opencode.db");

/** The two versions may share a file, but each has its own sessions in it. */
export const databaseName = (version: 1 | 2): string => `OpenCode ${version}: ${usualDatabase()}`;

interface HostSessions {
  list(limit: number): Promise<{ id: string }[]>;
  /** False only if the host answers that it has no such session. */
  has(id: string): Promise<boolean | undefined>;
}

export function sessionListOf(version: 1 | 2, { list, has }: HostSessions): SessionList {
  const name = databaseName(version);
  return {
    read: async () => new Map((await list(MOST_LISTED)).map(({ id }) => [id, name])),
    has: async (id, keptIn) => (keptIn === name ? has(id) : undefined),
  };
}
