const FAILURES_TO_OPEN = 3;
const RETRY_MS = 5000;
const OPEN_MS = 2 * 60_000;
const LONGEST_OPEN_MS = 30 * 60_000;

export interface Wait {
  retryAt: number;
  /** Its whole length. */
  waitMs?: number;
}

/** A run of failed calls, and the wait that follows. It is stored, so that restarts and other processes wait too. */
export interface Breaker extends Wait {
  failures: number;
  error?: string;
  /** One of the failures was a login that takes no background calls. */
  wasDenied?: boolean;
}

/** What a failed call says about the next. */
export interface Setback {
  error: string;
  /** The provider asked for this long a wait. */
  retryAfterMs?: number;
  /** The provider takes no background calls from this login. */
  isDenied?: boolean;
}

export const CLOSED: Breaker = { failures: 0, retryAt: 0 };

export const isOpen = ({ failures }: Breaker): boolean => failures >= FAILURES_TO_OPEN;

/** A wait that has more left than its whole length was begun by a clock that ran ahead, and is over. */
export const isWaiting = ({ retryAt, waitMs = LONGEST_OPEN_MS }: Wait, now: number): boolean =>
  now < retryAt && retryAt - now <= waitMs;

/** Once the wait is over one call may try again, and its success closes the breaker. */
export function afterFailure(breaker: Breaker, { error, isDenied, retryAfterMs = 0 }: Setback, now: number): Breaker {
  const failures = Math.max(breaker.failures + 1, isDenied ? FAILURES_TO_OPEN : 0);
  const growingMs = failures < FAILURES_TO_OPEN ? RETRY_MS * failures : OPEN_MS * 2 ** (failures - FAILURES_TO_OPEN);
  const ownMs = isDenied ? LONGEST_OPEN_MS : Math.min(growingMs, LONGEST_OPEN_MS);
  const waitMs = Math.max(ownMs, retryAfterMs);
  return { failures, error, waitMs, retryAt: now + waitMs, wasDenied: breaker.wasDenied || isDenied };
}
