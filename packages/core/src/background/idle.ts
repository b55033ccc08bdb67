/** For a local model that also serves the user: runs background calls one at a time, and only while it is idle. */
export class IdleGate {
  #holders = 0;
  #pause: NodeJS.Timeout | undefined;
  #running: AbortController | undefined;
  #waiting: (() => void)[] = [];

  /** The user needs the model. Background calls go on `pauseMs` after the last holder has let go. */
  hold(): (pauseMs: number) => void {
    this.#holders++;
    this.#running?.abort();
    return (pauseMs) => {
      this.#holders--;
      clearTimeout(this.#pause);
      this.#pause = setTimeout(() => {
        this.#pause = undefined;
        this.#wake();
      }, pauseMs).unref();
    };
  }

  /** Runs `work` in idle time. If the user comes back first, its signal aborts, and later it starts anew. */
  async run<T>(cancel: AbortSignal, work: (yielded: AbortSignal) => Promise<T>): Promise<T> {
    const wake = (): void => this.#wake();
    cancel.addEventListener("abort", wake);
    try {
      for (;;) {
        cancel.throwIfAborted();
        if (this.#holders > 0 || this.#pause || this.#running) {
          await new Promise<void>((resolve) => this.#waiting.push(resolve));
          continue;
        }
        this.#running = new AbortController();
        const { signal } = this.#running;
        try {
          return await work(signal);
        } catch (error) {
          if (!signal.aborted) throw error;
        } finally {
          this.#running = undefined;
          this.#wake();
        }
      }
    } finally {
      cancel.removeEventListener("abort", wake);
    }
  }

  #wake(): void {
    for (const resolve of this.#waiting.splice(0)) resolve();
  }
}
