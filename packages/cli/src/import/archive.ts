import { History } from "@magic-context/core/history";
import {
  emptySession,
  IMPORTED,
  isMissingNow,
  type Project,
  readSession,
  type SessionRow,
  saveSession,
  undoneKeysOf,
} from "@magic-context/core/store";
import { toolsOfHost } from "../host-tools.ts";
import type { Workspace } from "../workspace.ts";
import { type Merged, merge } from "./merge.ts";
import type { PastSession } from "./past-session.ts";

interface Source {
  host: string;
  project: Pick<Project, "id" | "root">;
  /** It was read from where the host itself keeps it. */
  isOriginal: boolean;
}

const newRow = (past: PastSession, { host, project }: Source): SessionRow => ({
  id: past.id,
  host,
  projectId: project.id,
  directory: project.root,
  parentId: past.parentId ?? null,
  title: past.title ?? "",
  rootId: null,
  headId: null,
  keptIn: IMPORTED,
  state: "{}",
  updatedAt: 0,
  createdAt: past.createdAt || (past.messages[0]?.time ?? 0),
});

/** Stores a session, or brings the stored one up to date. */
export async function archive({ store, log }: Workspace, past: PastSession, source: Source): Promise<Merged> {
  const held = readSession(store.db, past.id) ?? newRow(past, source);
  const wasLive = held.state !== "{}";
  // Whoever imports a copy wants it found, whatever becomes of the host's own.
  const keptIn = source.isOriginal && !isMissingNow(store.db, held.id) ? held.keptIn : IMPORTED;
  let failure: unknown;
  const open = (row: SessionRow): History =>
    new History(row, {
      store,
      clock: Date.now,
      hostTools: toolsOfHost(source.host),
      log: { ...log, error: (_, cause) => (failure ??= cause) },
    });

  let history = open({ ...held, keptIn });
  const undone = undoneKeysOf(store.db, held.id);
  const merged = merge({ path: history.path, updatedAt: held.updatedAt, undone, wasLive }, past, source.isOriginal);
  const hasNews = merged.added + merged.changed > 0;
  if (!hasNews && keptIn === held.keptIn) return merged;

  // A new entry can only go at the end. To put it in its place we start again, if the copy has all that we would lose.
  const inCopy = new Set(past.messages);
  if (merged.inserts && !wasLive && history.chain.length === 0 && merged.messages.every((own) => inCopy.has(own))) {
    await store.write((db) => emptySession(db, held.id));
    history = open({ ...held, keptIn, rootId: null, headId: null });
  }
  if (hasNews) history.sync(merged.messages, 1);
  // A host that has the session open reads it afresh once this time has moved.
  const updatedAt = Math.max(past.changedAt, held.updatedAt + Number(wasLive), wasLive ? history.row.updatedAt : 0);
  await store.write((db) => saveSession(db, { ...history.row, updatedAt }));
  if (failure) throw failure;
  return merged;
}
