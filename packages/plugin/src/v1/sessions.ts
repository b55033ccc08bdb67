import { catchUp, type Page, type Session, type SessionInfo, type SessionList } from "@magic-context/core";
import type { Session as HostSession } from "@opencode-ai/sdk/v2";
import { modelIdOf } from "../models.ts";
import type { Runtime } from "../runtime.ts";
import { databaseName, sessionListOf } from "../session-list.ts";
import type { Api } from "./api.ts";
import { dialect, type OpenCodeMessage } from "./dialect.ts";
import { hiddenAgentOf } from "./hidden.ts";

const FIRST_PAGE_MESSAGES = 4;

/** What each part of this adapter is given. */
export interface Parts extends Runtime {
  api: Api;
  sessions: Sessions;
}

/** An undo removes nothing until the next prompt. Till then the session only names where it ends. */
export function withoutUndone(messages: OpenCodeMessage[], { revert }: HostSession): OpenCodeMessage[] {
  if (!revert) return messages;
  const index = messages.findIndex(({ info }) => info.id === revert.messageID);
  const first = messages[index];
  if (!first) return [];
  const partsKept = first.parts.findIndex(({ id }) => id === revert.partID);
  return [
    ...messages.slice(0, index),
    ...(partsKept > 0 ? [{ ...first, parts: first.parts.slice(0, partsKept) }] : []),
  ];
}

export const listOf = (api: Api): SessionList =>
  sessionListOf(1, { list: (limit) => api.sessions({ scope: "project", roots: true, limit }), has: api.hasSession });

export type Sessions = ReturnType<typeof followSessions>;

/** What the host's events have said of its sessions. It hands us each event as it makes the change. */
export function followSessions(api: Api, { engine, queueCatchUp }: Runtime) {
  const known = new Map<string, HostSession>();
  const busy = new Set<string>();

  async function get(id: string): Promise<HostSession> {
    const fetched = known.get(id) ?? (await api.session(id));
    // An event that came meanwhile is newer.
    if (!known.has(id)) known.set(id, fetched);
    return known.get(id) ?? fetched;
  }

  async function info(id: string): Promise<SessionInfo> {
    const { parentID, title, time, model } = await get(id);
    return {
      id,
      parentId: parentID,
      title,
      keptIn: databaseName(1),
      createdAt: time.created,
      modelId: model && modelIdOf(model),
    };
  }

  const open = async (id: string): Promise<Session> => engine.session(await info(id));

  async function* pagesOf(id: string, isWanted = () => true): AsyncIterable<Page> {
    const session = await get(id);
    for (let limit = FIRST_PAGE_MESSAGES, whole = false; !whole && isWanted(); limit *= 4) {
      const page = await api.messages(id, limit);
      whole = page.length < limit;
      // Either an undo ends further back than this page, or the next prompt has carried it out.
      const lacksEnd = session.revert && !page.some(({ info }) => info.id === session.revert?.messageID);
      if (!lacksEnd && isWanted()) yield { messages: withoutUndone(page, session).flatMap(dialect.read), whole };
    }
  }

  function catchUpWhileIdle(id: string): void {
    void queueCatchUp(async () => {
      if (!known.has(id) || hiddenAgentOf(await get(id))) return;
      const session = await open(id);
      // A session is taken in at its first request. During a turn its messages are half written.
      const pages = pagesOf(id, () => !busy.has(id) && known.has(id));
      if (session.view.state.last) await catchUp(session, pages);
    });
  }

  return {
    get,
    info,
    open,
    pagesOf,
    isBusy: (id: string): boolean => busy.has(id),

    hasSubagentAtWork(id: string): boolean {
      const working = [...busy].flatMap((busyId) => known.get(busyId) ?? []);
      return working.some((session) => session.parentID === id && !hiddenAgentOf(session));
    },

    onCreated: (session: HostSession): void => void known.set(session.id, session),

    onUpdated(session: HostSession): void {
      const before = known.get(session.id);
      known.set(session.id, session);
      // The first that we hear of an old session may be its redo.
      if (!before || JSON.stringify(before.revert) !== JSON.stringify(session.revert)) catchUpWhileIdle(session.id);
    },

    onStatus(id: string, isBusy: boolean): void {
      if (isBusy) busy.add(id);
      else if (busy.delete(id)) catchUpWhileIdle(id);
    },

    async onDeleted(session: HostSession): Promise<void> {
      for (const kept of [known, busy]) kept.delete(session.id);
      if (!hiddenAgentOf(session)) await engine.deleteSession(session.id);
    },
  };
}
