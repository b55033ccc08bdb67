import { catchUp, type Page, type Session, type SessionInfo, type SessionList } from "@magic-context/core";
import type { SessionInfo as HostSession, SessionMessageInfo } from "@opencode/client";
import { HIDDEN_AGENT } from "../hidden-calls.ts";
import { modelIdOf } from "../models.ts";
import type { Runtime } from "../runtime.ts";
import { databaseName, sessionListOf } from "../session-list.ts";
import type { Context } from "./api.ts";
import { type Details, detailsOf, dialect, type HostMessage, type Step, stepOf } from "./dialect.ts";
import { News } from "./news.ts";

/** What each part of this adapter is given. */
export interface Parts extends Runtime {
  context: Context;
  sessions: ReturnType<typeof followSessions>;
}

export const TURNING_POINTS = [
  "session.execution.succeeded",
  "session.execution.failed",
  "session.execution.interrupted",
  "session.revert.staged",
  "session.revert.cleared",
] as const;

const isUnderWay = (message: SessionMessageInfo | undefined): boolean =>
  message?.type === "user" || (message?.type === "assistant" && !message.time.completed);

export const listOf = ({ session, location }: Context): SessionList =>
  sessionListOf(2, {
    list: async (limit) => (await session.list({ project: location.project.id, limit })).data,
    has: (sessionID) =>
      session.get({ sessionID }).then(
        () => true,
        (error) => (/^Session\.?NotFoundError$/.test(error?._tag) ? false : undefined),
      ),
  });

/** The host's sessions, and the details of their messages. */
export function followSessions({ session: host }: Context, { engine, calls, queueCatchUp }: Runtime) {
  const known = new WeakMap<Session, Map<string, Details>>();
  const news = new Map<string, News>();

  const find = (sessionID: string): Promise<HostSession | undefined> => host.get({ sessionID }).catch(() => undefined);

  async function info(id: string): Promise<SessionInfo> {
    const { parentID, title, time, model } = await host.get({ sessionID: id });
    return {
      id,
      parentId: parentID,
      title,
      keptIn: databaseName(2),
      createdAt: time.created,
      modelId: model && modelIdOf(model),
    };
  }

  const open = async (id: string): Promise<Session> => engine.session(await info(id));

  async function* pagesOf(session: Session, reply: Step | undefined): AsyncIterable<Page> {
    const { path, newest } = session.view.history;
    if (reply?.details && newest && reply.details.time > newest.row.time) {
      const answered = path.slice(newest.tag - 1).map(({ message }) => message);
      yield { messages: [...answered, ...dialect.read(reply)], whole: false };
    }
    const { revert } = await host.get({ sessionID: session.view.id });
    const stored = await host.context({ sessionID: session.view.id });
    // An undo removes nothing until the next prompt. One that reaches behind a compaction is noticed only then.
    const end = revert ? stored.findIndex(({ id }) => id === revert.messageID) : stored.length;
    // Events may lag. If the next turn has begun, its messages are half written and its requests will show them.
    if (end < 0 || (!revert && isUnderWay(stored.at(-1)))) return;
    const shown = stored.slice(0, end);
    // Where the two meet, our own copy is the one that was sent.
    const held = Map.groupBy(path, ({ row }) => row.time);
    const index = shown.findLastIndex(({ time }) => held.has(time.created));
    const overlap = (held.get(shown[index]?.time.created ?? 0) ?? []).map(({ message }) => message);
    const messages = [...overlap, ...shown.slice(index + 1).flatMap((message) => dialect.read(stepOf(message)))];
    if (messages.length > 0 || stored[0]?.type !== "compaction") yield { messages, whole: messages.length === 0 };
  }

  async function catchUpOn(id: string, reply: Step | undefined): Promise<void> {
    const { location, metadata } = (await find(id)) ?? {};
    // It may be gone by now, or be another folder's, which has an engine of its own.
    if (location?.directory !== engine.directory || metadata?.[HIDDEN_AGENT]) return;
    const session = await open(id);
    if (session.view.state.last) await catchUp(session, pagesOf(session, reply));
  }

  return {
    info,
    open,
    isHidden: async (id: string): Promise<boolean> =>
      Boolean(calls.requestIn(id) ?? (await find(id))?.metadata?.[HIDDEN_AGENT]),

    async stepsOf(session: Session, messages: readonly HostMessage[]): Promise<Step[]> {
      let details = known.get(session);
      for (const [id, fresh] of news.get(session.view.id)?.details ?? []) details?.set(id, fresh);
      news.set(session.view.id, new News());
      if (!details || messages.some(({ id }) => id && !details?.has(id))) {
        details = new Map(
          (await host.context({ sessionID: session.view.id })).map((stored) => [stored.id, detailsOf(stored)]),
        );
        known.set(session, details);
      }
      const steps: Step[] = [];
      for (const message of messages) {
        if (message.role === "tool" && steps.length > 0) steps.at(-1)?.messages.push(message);
        else steps.push({ messages: [message], details: details.get(message.id ?? "") });
      }
      return steps;
    },

    newsOf: (id: string): News | undefined => news.get(id),

    onTurningPoint(id: string): Promise<void> {
      const heard = news.get(id);
      const reply = heard?.reply;
      // It serves the end of its own turn alone, and must not come back after an undo.
      if (heard) heard.reply = undefined;
      return queueCatchUp(() => catchUpOn(id, reply));
    },

    onDeleted(id: string): Promise<void> {
      news.delete(id);
      return engine.deleteSession(id);
    },
  };
}
