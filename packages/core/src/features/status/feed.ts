import type { Status } from "./status.ts";

/** Events come in bursts, and ahead of the writes that they cause. */
const FIRST_READ_MS = 200;
const SECOND_READ_MS = 1500;

export interface FeedOptions {
  read(): Promise<Status | undefined>;
  show(status: Status | undefined): void;
  /** The view keeps what it showed last. */
  onError(error: unknown): void;
}

/** Keeps a view current. Once events have stopped and the historian is done, it holds no timer. */
export class StatusFeed {
  #options: FeedOptions;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #isTouched = false;
  #isClosed = false;

  constructor(options: FeedOptions) {
    this.#options = options;
  }

  /** Something may have changed. It costs the caller nothing. */
  touch(): void {
    if (this.#isTouched) return;
    this.#isTouched = true;
    this.#readIn(FIRST_READ_MS);
  }

  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#timer);
  }

  #readIn(delayMs: number): void {
    clearTimeout(this.#timer);
    if (!this.#isClosed) this.#timer = setTimeout(() => this.#read(), delayMs).unref();
  }

  async #read(): Promise<void> {
    let readsAgain = this.#isTouched;
    this.#isTouched = false;
    try {
      const status = await this.#options.read();
      if (!this.#isClosed) this.#options.show(status);
      // No host has an event for the moment when a summary is saved.
      readsAgain ||= status?.historian.state === "running";
    } catch (error) {
      if (!this.#isClosed) this.#options.onError(error);
    }
    if (readsAgain && !this.#isTouched) this.#readIn(SECOND_READ_MS);
  }
}
