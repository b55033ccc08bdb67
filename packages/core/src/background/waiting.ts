import { setTimeout as sleep } from "node:timers/promises";

/** Undefined if `work` takes longer than `waitMs`. It goes on, and the wait holds no process open. */
export function ifInTime<T>(waitMs: number, work: Promise<T>): Promise<T | undefined> {
  return Promise.race([work, sleep(waitMs, undefined, { ref: false })]);
}

/** A host that ignores the signal must not hold a job for ever. */
export function untilAborted<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  signal.throwIfAborted();
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    signal.addEventListener("abort", abort);
    work()
      .then(resolve, reject)
      .finally(() => signal.removeEventListener("abort", abort));
  });
}
