/** Background replies that take some agent steps to arrive. An agent that stops stepping meanwhile is waiting. */
export class HeldReplies {
  stalls = 0;
  #held: { steps: number; send: () => void }[] = [];
  #timer: ReturnType<typeof setTimeout> | undefined;

  get count(): number {
    return this.#held.length;
  }

  /** Resolves after that many agent steps, or on release. */
  hold(steps: number): Promise<void> {
    return steps > 0 ? new Promise((send) => this.#held.push({ steps, send })) : Promise.resolve();
  }

  step(): void {
    for (const reply of this.#held) if (--reply.steps === 0) reply.send();
    this.#held = this.#held.filter((reply) => reply.steps > 0);
  }

  release(): void {
    clearTimeout(this.#timer);
    for (const reply of this.#held.splice(0)) reply.send();
  }

  /** Counts a stall, and releases all, if `isWaiting` holds after a silence. Each call starts the silence anew. */
  watch(silenceMs: number, isWaiting: () => boolean): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      if (!isWaiting()) return;
      this.stalls++;
      this.release();
    }, silenceMs).unref();
  }
}
