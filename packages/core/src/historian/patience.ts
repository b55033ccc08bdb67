// A host that answers one prompt and exits cancels the historian's call, which is paid for all the same.

import type { Services } from "../services.ts";
import { cutShortName, deleteValue, readValue, writeValue } from "../store/values.ts";

const LEAST_WAIT_MS = 30_000;
/** A host that ran for longer was left open or asleep, which says nothing of the next. */
const LONGEST_LIFE_MS = 10 * 60_000;

/** The hosts that have ended, one after another, before their first call for a session did. */
interface CutShort {
  times: number;
  /** How long the last of them ran once there was work for the historian. */
  livedMs: number;
  /** The last of them served a single turn. */
  wasOneTurn: boolean;
}

/** When this process first had work for the historian, and what it knew then. */
interface Beginning {
  at: number;
  earlier: CutShort | undefined;
}

/** Holds a session's first call back until this host has clearly outlived those that could not finish it. */
export class Patience {
  #services: Pick<Services, "store" | "clock">;
  #key: string;
  #beginning: Beginning | undefined;
  #hasFinished = false;
  #turnTags = new Set<number>();

  constructor(services: Pick<Services, "store" | "clock">, sessionId: string) {
    this.#services = services;
    this.#key = cutShortName(sessionId);
  }

  /** `tag` is that of the user's newest message. */
  noteTurn(tag: number): void {
    this.#turnTags.add(tag);
  }

  /** Asked whenever there is work. */
  holdsBack(): boolean {
    const { store, clock } = this.#services;
    this.#beginning ??= { at: clock(), earlier: store.read((db) => readValue<CutShort>(db, this.#key)) };
    const { at, earlier } = this.#beginning;
    if (!earlier || this.#hasFinished) return false;
    // One early exit may have been chance, if that host or this one has shown that it stays for a second turn.
    if (earlier.times === 1 && (!earlier.wasOneTurn || this.#turnTags.size > 1)) return false;
    return Math.abs(clock() - at) < Math.max(LEAST_WAIT_MS, 2 * earlier.livedMs);
  }

  /** Said when a call begins, since a host may be killed without warning, and again if it is cancelled. */
  noteUnfinished(): void {
    if (!this.#beginning || this.#hasFinished) return;
    const { store, clock } = this.#services;
    const { at, earlier } = this.#beginning;
    const cutShort: CutShort = {
      times: (earlier?.times ?? 0) + 1,
      livedMs: Math.min(clock() - at, LONGEST_LIFE_MS),
      wasOneTurn: this.#turnTags.size <= 1,
    };
    store.write((db) => writeValue(db, this.#key, cutShort)).catch(() => {});
  }

  /** A call has run to its end, well or badly. */
  noteFinished(): void {
    if (this.#hasFinished) return;
    this.#hasFinished = true;
    this.#services.store.write((db) => deleteValue(db, this.#key)).catch(() => {});
  }
}
