// For a host that names neither its sessions nor its messages: finds them by the keys of a `KeyChain`.
import { join } from "node:path";
import { entriesIn } from "../conversation/entry.ts";
import type { Message } from "../conversation/message.ts";
import type { SessionView } from "../session/view.ts";
import { findEntries, readMessage, readPath } from "../store/entries.ts";
import { identifyProject } from "../store/identify.ts";
import { projectsHolding, readSession, sessionHandle, sessionsByHead } from "../store/sessions.ts";
import type { Engine } from "./engine.ts";

/** The id of the session whose newest entry is among `messages`. An edited list continues none, and so becomes a fork. */
export async function continuedSession(engine: Engine, messages: readonly Message[]): Promise<string | undefined> {
  const { root } = await engine.project;
  const sessions = engine.store.read((db) => sessionsByHead(db, root, engine.hostName));
  const head = messages.findLast(({ key }) => sessions.has(key));
  return head && sessions.get(head.key);
}

/**
 * The id of a project for one session alone, whose name begins with `label`. A copy or a branch, known by its last
 * reply, stays with its origin and its summaries.
 */
export async function ownProject(
  engine: Engine,
  session: { id: string; label: string; messages: readonly Message[] },
): Promise<string> {
  const { store } = engine;
  const { root } = await engine.project;
  const stored = store.read((db) => readSession(db, session.id));
  if (stored) return stored.projectId;
  const lastReply = session.messages.findLast(({ role }) => role === "assistant");
  const [origin, ...others] = lastReply ? store.read((db) => projectsHolding(db, root, lastReply.key)) : [];
  if (origin && others.length === 0) return origin;
  return (await identifyProject(store, join(root, `${session.label} ${sessionHandle(session.id)}`))).id;
}

/** A message as the session's project first archived it, with whatever the host has since forgotten of it. */
export function archivedMessage(engine: Engine, session: SessionView, message: Message): Message | undefined {
  return engine.store.read((db) => {
    const [entry] = findEntries(db, session.projectId, message);
    return entry && readMessage(db, entry.id);
  });
}

/** The archived messages from `fromTag` to the entry `headId`, of which a host that holds the prompt has only our copies. */
export function archivedRun(engine: Engine, session: SessionView, headId: string, fromTag: number): Message[] {
  const { path } = session.history;
  // The newest entries may not have reached the store yet.
  const head = path.findLast(({ id }) => id === headId);
  if (head) return entriesIn(path, fromTag, head.tag).map(({ message }) => message);
  return engine.store.read((db) =>
    readPath(db, session.id, headId, fromTag).flatMap(
      ({ id, absent }) => (!absent && readMessage(db, id, session.id)) || [],
    ),
  );
}
