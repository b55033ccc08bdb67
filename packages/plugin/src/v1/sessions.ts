import type { Engine, Session, SessionInfo } from "@magic-context/core";
import { ifInTime } from "@magic-context/core/background/waiting";
import type { Session as HostSession } from "@opencode-ai/sdk/v2";
import type { Api } from "./api.ts";
import { dialect, type OpenCodeMessage } from "./dialect.ts";
import { hiddenAgentOf } from "./hidden-agent.ts";

const FIRST_PAGE_MESSAGES = 4;
const CLOSING_WAIT_MS = 300;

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

/** What the host's events have said of its sessions, so that no request has to ask. */
export class Sessions {
  #api: Api;
  #engine: Engine;
  #known = new Map<string, HostSession>();
  #closed = false;
  #busy = new Set<string>();
  #catchingUp = new Map<string, Promise<void>>();

  constructor(api: Api, engine: Engine) {
    this.#api = api;
    this.#engine = engine;
  }

  async get(id: string): Promise<HostSession> {
    const session = this.#known.get(id) ?? (await this.#api.call<HostSession>("GET", `/session/${id}`));
    this.#known.set(id, session);
    return session;
  }

  async info(id: string): Promise<SessionInfo> {
    const { parentID, title, time } = await this.get(id);
    return { id, parentId: parentID, title, createdAt: time.created };
  }

  async open(id: string): Promise<Session> {
    return this.#engine.session(await this.info(id));
  }

  isBusy(id: string): boolean {
    return this.#busy.has(id);
  }

  hasSubagentAtWork(id: string): boolean {
    const working = [...this.#busy].flatMap((busyId) => this.#known.get(busyId) ?? []);
    return working.some((session) => session.parentID === id && !hiddenAgentOf(session));
  }

  /** Resolves once the engine has seen the session's last turn or undo. */
  async caughtUp(id: string): Promise<void> {
    await this.#catchingUp.get(id);
  }

  onCreated(session: HostSession): void {
    this.#known.set(session.id, session);
  }

  onUpdated(session: HostSession): void {
    const before = this.#known.get(session.id);
    this.#known.set(session.id, session);
    // The first that we hear of an old session may be its redo.
    const moved = !before || JSON.stringify(before.revert) !== JSON.stringify(session.revert);
    if (moved && !this.isBusy(session.id)) this.#catchUp(session.id);
  }

  onStatus(id: string, busy: boolean): void {
    if (!busy && this.#busy.delete(id)) this.#catchUp(id);
    if (!busy) return;
    this.#busy.add(id);
    this.#catchingUp.delete(id);
  }

  async onDeleted(session: HostSession): Promise<void> {
    for (const kept of [this.#known, this.#busy, this.#catchingUp]) kept.delete(session.id);
    if (!hiddenAgentOf(session)) await this.#engine.deleteSession(session.id);
  }

  /** The host may quit right after a turn, whose last reply belongs in the archive too. */
  async close(): Promise<void> {
    this.#closed = true;
    await ifInTime(CLOSING_WAIT_MS, Promise.all(this.#catchingUp.values()));
    this.#catchingUp.clear();
  }

  #catchUp(id: string): void {
    if (this.#closed) return;
    const work: Promise<void> = this.#observeNewest(id, () => this.#catchingUp.get(id) === work).catch((error) =>
      this.#engine.log.error(`session ${id}: reading its newest messages failed`, error),
    );
    this.#catchingUp.set(id, work);
  }

  /** Reads back only as far as it takes to meet what the engine holds. A list that events have overtaken is dropped. */
  async #observeNewest(id: string, isCurrent: () => boolean): Promise<void> {
    const hostSession = await this.get(id);
    if (hiddenAgentOf(hostSession) || !isCurrent()) return;
    const session = await this.open(id);
    const { last } = session.state;
    if (!last) return;
    for (let limit = FIRST_PAGE_MESSAGES; ; limit *= 4) {
      const page = await this.#api.messages(id, limit);
      const whole = page.length < limit;
      const entries = withoutUndone(page, hostSession).flatMap(dialect.read);
      // Events may lag. A request, or an undo whose message is gone, shows that the next prompt has come.
      const { revert } = hostSession;
      const carriedOut = whole && revert && !page.some(({ info }) => info.id === revert.messageID);
      if (!isCurrent() || session.state.last !== last || carriedOut) return;
      if (((whole || entries.length > 0) && session.observe(entries, { whole })) || whole) return;
    }
  }
}
