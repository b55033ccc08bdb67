// What a provider's error says about calling it again.

import { DAY_MS } from "../config/duration.ts";

type HeaderValues = Readonly<Record<string, string>>;

/** A provider's error, with the time that it asked us to wait, if it did. */
export class ProviderError extends Error {
  readonly retryAfterMs: number | undefined;

  constructor(message: string, retryAfterMs?: number) {
    super(message);
    this.retryAfterMs = retryAfterMs;
  }
}

/** `retry-after` holds seconds or a date. Header names are in lower case. */
export function retryAfterMsOf(headers: HeaderValues = {}, now = Date.now()): number | undefined {
  const { "retry-after-ms": ms, "retry-after": after = "" } = headers;
  const waitMs = [Number(ms), Number(after) * 1000, Date.parse(after) - now].find((reading) => reading > 0);
  return waitMs && Math.min(Math.ceil(waitMs), DAY_MS);
}

/** OpenCode's free models, and subscriptions that serve only their maker's own agent. */
const GATE = /FreeTierError|free tier can only be used|only authorized for use with|third-party apps now draw/i;
const LOGIN_STATUS = /^(?:[\w -]+ error \(|\W*)40[13]\b/i;
/** Some providers give the same status to one text that they object to, or to too many requests. */
const PASSING_CAUSE = /flagged|moderation|content[ _](?:policy|filter)|safety|rate[ _-]?limit|<html/i;

/** Whether the provider takes no background calls from this login, whatever they hold. */
export const isDenial = (errorText: string): boolean =>
  GATE.test(errorText) || (LOGIN_STATUS.test(errorText) && !PASSING_CAUSE.test(errorText));
