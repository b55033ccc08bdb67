/** Undefined if `work` takes longer than `waitMs`. It then goes on by itself. */
export function ifInTime<T>(waitMs: number, work: Promise<T>): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(undefined), waitMs);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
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
