// When the ends of sessions are summarised.

import { DAY_MS } from "../../config/duration.ts";
import type { Entry } from "../../conversation/entry.ts";
import { mayCallFor } from "../../historian/ending.ts";
import type { Services } from "../../services.ts";
import type { OpenSession } from "../../session/feature.ts";
import { type RecentSession, recentSessions } from "../../store/sessions.ts";
import { endsTurn } from "./past.ts";

const MOST_SESSIONS = 3;
const OLDEST_MS = 7 * DAY_MS;
const IDLE_MS = 15 * 60_000;
/** After an opening, and from then on. Timers stand still while a machine sleeps, so each look reads the clock. */
const FIRST_LOOK_MS = 10_000;
const EVERY_MS = 60_000;
/** A host that answers one prompt exits with its first turn, and would cancel a call. It gets this long to do so. */
const FIRST_TURN_MS = 45_000;

/** The only sessions whose ends are worth a call, newest first. An imported one has made no request. */
export const sessionsToCarry = (recent: readonly RecentSession[], now: number): RecentSession[] =>
  recent.filter(({ requests, activeAt }) => requests > 0 && now - activeAt <= OLDEST_MS).slice(0, MOST_SESSIONS);

/** Has the end of a session summarised once it is idle, or once the project has been opened after it. */
export class EndWatch {
  #services: Services;
  #open: OpenSession;
  #startedAt: number;
  /** When the host started, or the user last began a new session in it. */
  #openedAt: number;
  /** The sessions that have gone on in this host since then. */
  #usedSince = new Set<string>();
  #firstTurn: "awaited" | "running" | "over" = "awaited";
  #timer: ReturnType<typeof setTimeout> | undefined;
  #looking: Promise<void> = Promise.resolve();
  #isClosed = false;

  constructor(services: Services, open: OpenSession) {
    this.#services = services;
    this.#open = open;
    this.#startedAt = services.clock();
    this.#openedAt = this.#startedAt;
    this.#lookIn(FIRST_LOOK_MS);
  }

  /** Entries have joined a session that is not a subagent's. */
  onEntries(sessionId: string, added: readonly Entry[]): void {
    if (added[0]?.tag === 1) {
      this.#openedAt = this.#services.clock();
      this.#usedSince.clear();
      this.#lookIn(FIRST_LOOK_MS);
    }
    this.#usedSince.add(sessionId);
    if (this.#firstTurn === "over") return;
    const newest = added.findLast(({ message }) => !message.foreign);
    this.#firstTurn = newest && endsTurn(newest) ? "over" : "running";
    if (this.#firstTurn === "over") this.#lookIn(FIRST_LOOK_MS);
  }

  /** A running call is the session's historian's, which the engine cancels. */
  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#timer);
  }

  #lookIn(delayMs: number): void {
    clearTimeout(this.#timer);
    if (!this.#isClosed) this.#timer = setTimeout(() => this.#look(), delayMs).unref();
  }

  #look(): void {
    const { clock, log } = this.#services;
    const waitMs = this.#firstTurn === "running" ? this.#startedAt + FIRST_TURN_MS - clock() : 0;
    this.#lookIn(waitMs > 0 ? Math.min(waitMs, FIRST_TURN_MS) : EVERY_MS);
    if (waitMs > 0) return;
    this.#looking = this.#looking
      .then(() => this.#summariseDue())
      .catch((error) => {
        if (!this.#isClosed) log.error("summarising the end of a session failed", error);
      });
  }

  async #summariseDue(): Promise<void> {
    const project = await this.#services.project;
    const tried = new Set<string>();
    while (!this.#isClosed) {
      // The oldest first, so that the historian meets a correction after what it corrects.
      const next = this.#due(project.id).findLast(({ id }) => !tried.has(id));
      if (!next) return;
      tried.add(next.id);
      await (await this.#open(next.id)).controls.historian.summariseEnd();
    }
  }

  #due(projectId: string): RecentSession[] {
    const { store, clock } = this.#services;
    const hasEnded = ({ id, activeAt }: RecentSession): boolean =>
      clock() - activeAt >= IDLE_MS || (activeAt <= this.#openedAt && !this.#usedSince.has(id));
    return store.read((db) =>
      sessionsToCarry(recentSessions(db, projectId), clock()).filter((row) => hasEnded(row) && mayCallFor(db, row)),
    );
  }
}
