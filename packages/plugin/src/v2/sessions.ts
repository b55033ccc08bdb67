import type { Engine, Session, SessionInfo } from "@magic-context/core";
import type { SessionMessageInfo, SessionStepEnded, SessionStepStarted } from "@opencode/client";
import { HIDDEN_AGENT, modelIdOf, usageOf } from "../common.ts";
import type { Context } from "./api.ts";
import { dialect, type Facts, factsOf, type HostMessage, type Step, stepOf } from "./dialect.ts";

/** The host's sessions, and the facts of their messages. Events supply those of steps, so a tool loop reads nothing. */
export class Sessions {
  #host: Context["session"];
  #engine: Engine;
  #facts = new WeakMap<Session, Map<string, Facts>>();
  /** By session: its newest step, which is complete once it has usage. */
  #newest = new Map<string, Facts & { id: string }>();
  #catchingUp = new Map<string, Promise<void>>();

  constructor(host: Context["session"], engine: Engine) {
    this.#host = host;
    this.#engine = engine;
  }

  async info(id: string): Promise<SessionInfo> {
    const { parentID, title, time, model } = await this.#host.get({ sessionID: id });
    return { id, parentId: parentID, title, createdAt: time.created, modelId: model && modelIdOf(model) };
  }

  async open(id: string): Promise<Session> {
    return this.#engine.session(await this.info(id));
  }

  async stepsOf(session: Session, messages: readonly HostMessage[]): Promise<Step[]> {
    let known = this.#facts.get(session);
    const { id: newestId, ...newest } = this.#newest.get(session.id) ?? { id: "", time: 0 };
    if (newest.usage && !known?.has(newestId)) known?.set(newestId, newest);
    if (!known || messages.some(({ id }) => id && !known?.has(id))) {
      await this.#read(session);
      known = this.#facts.get(session);
    }
    const steps: Step[] = [];
    for (const message of messages) {
      if (message.role === "tool" && steps.length > 0) steps.at(-1)?.messages.push(message);
      else steps.push({ messages: [message], facts: known?.get(message.id ?? "") });
    }
    return steps;
  }

  onStep(event: SessionStepStarted | SessionStepEnded): void {
    const { sessionID, assistantMessageID: id } = event.data;
    const newest = this.#newest.get(sessionID);
    if (event.type === "session.step.ended") {
      if (newest?.id === id) newest.usage = usageOf(event.data.tokens);
    } else {
      // A step that is tried again is left for the host to date.
      this.#newest.set(sessionID, { id: newest?.id === id ? "" : id, time: event.data.started });
    }
  }

  /** Lets the engine see a turn's last reply, an undo or a redo, none of which a request shows. */
  catchUp(id: string): Promise<void> {
    this.#newest.delete(id);
    const work: Promise<void> = this.#observe(id, () => this.#catchingUp.get(id) === work).finally(() => {
      if (this.#catchingUp.get(id) === work) this.#catchingUp.delete(id);
    });
    this.#catchingUp.set(id, work);
    return work;
  }

  /** What is being read would be older than the request that is now under way. */
  onRequest(id: string): void {
    this.#catchingUp.delete(id);
  }

  caughtUp(): Promise<unknown> {
    return Promise.allSettled(this.#catchingUp.values());
  }

  async #read(session: Session): Promise<readonly SessionMessageInfo[]> {
    const stored = await this.#host.context({ sessionID: session.id });
    this.#facts.set(session, new Map(stored.map((message) => [message.id, factsOf(message)])));
    return stored;
  }

  async #observe(id: string, isCurrent: () => boolean): Promise<void> {
    const { revert, location, metadata } = (await this.#host.get({ sessionID: id }).catch(() => undefined)) ?? {};
    // It may be gone by now, or be another folder's, which has an engine of its own.
    if (location?.directory !== this.#engine.directory || metadata?.[HIDDEN_AGENT]) return;
    const session = await this.open(id);
    if (!session.state.last) return;
    const stored = await this.#read(session);
    // An undo removes nothing until the next prompt. One that reaches behind a compaction is noticed only then.
    const end = revert ? stored.findIndex(({ id }) => id === revert.messageID) : stored.length;
    if (end < 0 || !isCurrent()) return;
    const shown = stored.slice(0, end);
    const held = Map.groupBy(session.history.path, ({ row }) => row.time);
    const index = shown.findLastIndex(({ time }) => held.has(time.created));
    const overlap = (held.get(shown[index]?.time.created ?? 0) ?? []).map(({ message }) => message);
    const entries = [
      ...overlap,
      ...shown
        .slice(index + 1)
        .map(stepOf)
        .flatMap(dialect.read),
    ];
    if (entries.length > 0 || stored[0]?.type !== "compaction") {
      session.observe(entries, { whole: entries.length === 0 });
    }
  }
}
