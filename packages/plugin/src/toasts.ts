import type { Notice } from "@magic-context/core";

const LEAST_MS = 6000;
const MOST_MS = 30_000;
const READING_MS_PER_CHAR = 50;

export type Toast = { title: string; message: string; variant: Notice["level"]; duration: number };

/** A toast is lost if no interface is listening yet, and replaces the one before it. So they wait, and are joined. */
export class Toasts {
  #show: (toast: Toast) => Promise<unknown>;
  #waiting: Notice[] = [];
  #userIsThere = false;

  constructor(show: (toast: Toast) => Promise<unknown>) {
    this.#show = show;
  }

  add(notice: Notice): void {
    this.#waiting.push(notice);
    if (this.#userIsThere) setImmediate(() => this.flush());
  }

  /** To be called when the user has done something, which shows that an interface is up. */
  flush(): void {
    this.#userIsThere = true;
    const notices = this.#waiting.splice(0);
    if (notices.length === 0) return;
    const message = notices.map(({ text }) => text).join("\n\n");
    const variant = notices.some(({ level }) => level === "warning") ? "warning" : "info";
    const duration = Math.min(MOST_MS, LEAST_MS + message.length * READING_MS_PER_CHAR);
    // The engine has logged each notice already.
    this.#show({ title: "Magic Context", message, variant, duration }).catch(() => {});
  }
}
