const FAILURES_TO_OPEN = 3;
const RETRY_MS = 5000;
const OPEN_MS = 2 * 60_000;
const LONGEST_OPEN_MS = 30 * 60_000;

/** A run of failed calls, and the wait that follows. It is stored, so that restarts and other processes wait too. */
export interface Breaker {
  failures: number;
  retryAt: number;
  error?: string;
}

export const CLOSED: Breaker = { failures: 0, retryAt: 0 };

export const isOpen = ({ failures }: Breaker): boolean => failures >= FAILURES_TO_OPEN;

/** Once the wait is over one call may try again, and its success closes the breaker. */
export function afterFailure(breaker: Breaker, error: string, now: number): Breaker {
  const failures = breaker.failures + 1;
  const waitMs = failures < FAILURES_TO_OPEN ? RETRY_MS * failures : OPEN_MS * 2 ** (failures - FAILURES_TO_OPEN);
  return { failures, error, retryAt: now + Math.min(waitMs, LONGEST_OPEN_MS) };
}
