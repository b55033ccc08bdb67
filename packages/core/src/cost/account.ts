// Each request is priced when it is made, and again when its usage arrives. No view has to go over them again.

import { promptTokensOf, type Usage } from "../conversation/message.ts";
import { type Model, ratesOf } from "../providers/model.ts";
import type { Database } from "../store/driver.ts";
import type { Priced } from "../store/requests.ts";
import { type RequestRow, readRequests, type SentRequest, saveRequest } from "../store/requests.ts";
import { estimateBareHost } from "./bare-host.ts";

/** Providers cache in blocks, and nothing at all of a short prompt. */
const CACHE_SLACK_TOKENS = 1024;

export function priced({ input, cacheRead, cacheWrite, output }: Usage, model: Model): Priced {
  const rates = ratesOf(model);
  return {
    cost: input + cacheRead * rates.read + cacheWrite * rates.write + output * rates.output,
    price: (model.prices?.input ?? 0) / 1e6,
  };
}

/** What held when a request was made. */
export interface Terms {
  model: Model;
  limits: { windowTokens: number };
  /** `scale` is the provider's tokens for each one of ours. */
  meter?: { fixedTokens: number; scale: number };
  /** After a fold, our estimate of the records that it left as they were, and so in the cache. */
  survivingTokens?: number;
}

const leftOutOf = (request?: SentRequest): number => (request ? request.unmanagedTokens - request.tokens : 0);

export function account(sent: SentRequest, terms: Terms, previous?: RequestRow, reported?: Usage): RequestRow {
  const { tokens, cold, fold } = sent;
  const { fixedTokens = 0, scale = 1 } = terms.meter ?? {};
  const before = previous ? promptTokensOf(previous) : 0;
  const cached = fold ? fixedTokens + scale * (terms.survivingTokens ?? 0) : before;
  const expected = cold ? 0 : Math.round(Math.min(tokens, cached));
  const usage = reported ?? { input: 0, cacheRead: expected, cacheWrite: tokens - expected, output: 0 };
  const promptTokens = promptTokensOf(usage);

  const caches = Boolean(
    reported?.cacheRead || reported?.cacheWrite || (previous?.model === sent.model && previous.caches),
  );
  const uncached = reported && !caches;
  const missed = usage.cacheRead < Math.min(promptTokens, before || promptTokens) * 0.95 - CACHE_SLACK_TOKENS;
  const ourCause = cold ?? fold ?? (previous && sent.tag <= previous.tag ? "undo" : null);

  const rates = ratesOf(terms.model);
  const freshTokens = usage.input + usage.cacheWrite;
  // Not every provider bills for writing to its cache.
  const write = freshTokens ? (usage.input + usage.cacheWrite * rates.write) / freshTokens : rates.write;
  // The host alone would have hit the cache, unless we missed it for a reason other than a fold.
  const sharesMiss = !previous || uncached || (missed && (cold || !fold));
  const bare = estimateBareHost({
    wholeTokens: promptTokens + scale * leftOutOf(sent),
    previousTokens: previous?.bareTokens ?? 0,
    // Only the change is scaled, since the scale drifts.
    growthTokens: promptTokens - before + scale * (leftOutOf(sent) - leftOutOf(previous)),
    cachedTokens: sharesMiss ? usage.cacheRead : previous.bareTokens,
    outputTokens: usage.output,
    windowTokens: terms.limits.windowTokens,
    fixedTokens,
    rates: { ...rates, write },
  });
  const miss = missed ? (ourCause ?? (uncached ? null : "provider")) : null;
  return {
    ...sent,
    ...usage,
    ...priced(usage, terms.model),
    ...bare,
    miss,
    reported: reported ? 1 : 0,
    caches: Number(caches),
  };
}

export function recordRequest(db: Database, sent: SentRequest, terms: Terms, usage?: Usage): void {
  const [previous] = readRequests(db, sent.sessionId, sent.number - 1, sent.number - 1);
  saveRequest(db, account(sent, terms, previous, usage));
}

export function recordUsage(db: Database, sessionId: string, number: number, terms: Terms, usage: Usage): void {
  const [sent] = readRequests(db, sessionId, number, number);
  if (sent) recordRequest(db, sent, terms, usage);
}
