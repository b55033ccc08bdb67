import { isWaiting } from "../background/breaker.ts";
import { DAY_MS } from "../config/duration.ts";
import { limitsOf } from "../prompt/budgets.ts";
import type { Model } from "../providers/model.ts";
import type { Services } from "../services.ts";
import { readValue, writeValue } from "../store/values.ts";

/** A learnt limit expires, since no error would tell us that an account or a local server now allows more. */
const LIFE_MS = { stated: 7 * DAY_MS, guessed: 3_600_000 };

export interface Learnt {
  windowTokens?: number;
  mediaBytes?: number;
  bound?: boolean;
}

export interface Lesson {
  demand: "overflow" | "thinking";
  learnt: Learnt;
  /** The error gave no figure, and may not even have been about size. */
  guessed?: boolean;
  /** The provider's own count of the request. */
  sentTokens?: number;
}

interface Kept extends Learnt {
  guessed?: boolean;
  /** The window that the host and the settings gave at the time. The lesson is dropped once they give another. */
  statedTokens?: number;
  expiresAt?: number;
}

const limitsName = ({ id }: Model): string => `model ${id}`;
/** Kept apart from the limits, whose life may be far shorter. */
const plainFormName = ({ id }: Model): string => `plain form ${id}`;

/** What providers' refusals have taught us of each model. */
export class Lessons {
  #services: Services;
  /** Only until the store has them, since another process may learn more. */
  #unsaved = new Map<string, Kept>();

  constructor(services: Services) {
    this.#services = services;
  }

  of(model: Model): Kept {
    const kept = this.#read(limitsName(model));
    return kept && kept.statedTokens === this.#statedTokens(model) ? kept : {};
  }

  learn(model: Model, { learnt, guessed }: Lesson): void {
    const expiresAt = this.#services.clock() + LIFE_MS[guessed ? "guessed" : "stated"];
    const statedTokens = this.#statedTokens(model);
    this.#keep(limitsName(model), { ...this.of(model), ...learnt, guessed, statedTokens, expiresAt });
  }

  /** Folding did not end the refusals, so what we guessed from them was wrong. */
  forgetGuesses(model: Model): void {
    if (this.of(model).guessed) this.#keep(limitsName(model), {});
  }

  needsPlainForm(model: Model): boolean {
    return this.#read(plainFormName(model)) !== undefined;
  }

  /** It refused a folded prompt, and then took the plain form of it. */
  learnPlainForm(model: Model): void {
    this.#keep(plainFormName(model), { expiresAt: this.#services.clock() + LIFE_MS.stated });
  }

  #statedTokens(model: Model): number {
    return limitsOf(model, this.#services.settings).windowTokens;
  }

  /** Undefined once it has expired. */
  #read(name: string): Kept | undefined {
    const { store, clock } = this.#services;
    const kept = this.#unsaved.get(name) ?? store.read((db) => readValue<Kept>(db, name));
    const life = { retryAt: kept?.expiresAt ?? 0, waitMs: LIFE_MS[kept?.guessed ? "guessed" : "stated"] };
    return isWaiting(life, clock()) ? kept : undefined;
  }

  #keep(name: string, kept: Kept): void {
    const { store, log } = this.#services;
    this.#unsaved.set(name, kept);
    store
      .write((db) => writeValue(db, name, kept))
      .then(() => this.#unsaved.get(name) === kept && this.#unsaved.delete(name))
      .catch((error) => log.error("saving a model's limits failed", error));
  }
}
