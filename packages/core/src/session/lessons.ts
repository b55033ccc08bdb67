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

/** What providers' refusals have taught us of each model. */
export class Lessons {
  #services: Services;
  /** Only until the store has them, since another process may learn more. */
  #unsaved = new Map<string, Kept>();

  constructor(services: Services) {
    this.#services = services;
  }

  of(model: Model): Kept {
    const kept =
      this.#unsaved.get(model.id) ?? this.#services.store.read((db) => readValue<Kept>(db, `model ${model.id}`)) ?? {};
    const life = { retryAt: kept.expiresAt ?? 0, waitMs: LIFE_MS[kept.guessed ? "guessed" : "stated"] };
    return isWaiting(life, this.#services.clock()) && kept.statedTokens === this.#statedTokens(model) ? kept : {};
  }

  learn(model: Model, { learnt, guessed }: Lesson): void {
    const expiresAt = this.#services.clock() + LIFE_MS[guessed ? "guessed" : "stated"];
    this.#keep(model, { ...this.of(model), ...learnt, guessed, statedTokens: this.#statedTokens(model), expiresAt });
  }

  /** Folding did not end the refusals, so what we guessed from them was wrong. */
  forgetGuesses(model: Model): void {
    if (this.of(model).guessed) this.#keep(model, {});
  }

  #statedTokens(model: Model): number {
    return limitsOf(model, this.#services.settings).windowTokens;
  }

  #keep({ id }: Model, kept: Kept): void {
    const { store, log } = this.#services;
    this.#unsaved.set(id, kept);
    store
      .write((db) => writeValue(db, `model ${id}`, kept))
      .then(() => this.#unsaved.get(id) === kept && this.#unsaved.delete(id))
      .catch((error) => log.error("saving a model's limits failed", error));
  }
}
