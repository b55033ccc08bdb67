// Each request is priced when it is made, and again when its usage arrives. No view has to go over them again.

import { promptTokensOf, type Usage } from "../conversation/message.ts";
import { cachedThroughFold, type Model } from "../providers/model.ts";
import { type Rates, ratesOf } from "../providers/rates.ts";
import type { Database } from "../store/driver.ts";
import type { Priced } from "../store/requests.ts";
import { type RequestRow, readRequests, type SentRequest, saveRequest } from "../store/requests.ts";
import { estimateBareHost } from "./bare-host.ts";

/** Providers cache in blocks, and nothing at all of a short prompt. */
const CACHE_SLACK_TOKENS = 1024;

export function priced(usage: Usage, model: Model): Priced {
  const { input, cacheRead, cacheWrite, output } = usage;
  const rates = ratesOf(model, promptTokensOf(usage));
  return {
    cost: input * rates.input + cacheRead * rates.read + cacheWrite * rates.write + output * rates.output,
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

/** What we add cannot be more than this share of a prompt, however small the provider says that it was. */
const MOST_ADDED_SHARE = 0.5;

/** A request's size had the host sent the whole history, and nothing of ours. */
function wholeTokensOf(request: SentRequest & Usage, scale: number): number {
  const promptTokens = promptTokensOf(request);
  return promptTokens + Math.max(scale * (request.unmanagedTokens - request.tokens), -promptTokens * MOST_ADDED_SHARE);
}

function cachedAfterFold({ model, meter, survivingTokens = 0 }: Terms): number {
  const { fixedTokens = 0, scale = 1 } = meter ?? {};
  return { history: fixedTokens + scale * survivingTokens, system: fixedTokens, nothing: 0 }[cachedThroughFold(model)];
}

/** Not every provider bills for writing to its cache, so new text is priced as it was in this request. */
function withWritesAsIn({ input, cacheWrite }: Usage, rates: Rates): Rates {
  const freshTokens = input + cacheWrite;
  return freshTokens ? { ...rates, write: (input * rates.input + cacheWrite * rates.write) / freshTokens } : rates;
}

export function account(sent: SentRequest, terms: Terms, previous?: RequestRow, reported?: Usage): RequestRow {
  const { tokens, cold, fold } = sent;
  const { fixedTokens = 0, scale = 1 } = terms.meter ?? {};
  const before = previous ? promptTokensOf(previous) : 0;
  const cached = fold ? cachedAfterFold(terms) : before;
  const expected = cold ? 0 : Math.round(Math.min(tokens, cached));
  const usage = reported ?? { input: 0, cacheRead: expected, cacheWrite: tokens - expected, output: 0 };
  const promptTokens = promptTokensOf(usage);

  const caches = Boolean(
    reported?.cacheRead || reported?.cacheWrite || (previous?.model === sent.model && previous.caches),
  );
  const uncached = reported && !caches;
  const missed = usage.cacheRead < Math.min(promptTokens, before || promptTokens) * 0.95 - CACHE_SLACK_TOKENS;
  const ourCause = cold ?? fold ?? (previous && sent.tag <= previous.tag ? "undo" : null);

  const wholeTokens = wholeTokensOf({ ...sent, ...usage }, scale);
  // The host alone would have hit the cache, unless we missed it for a reason other than a fold.
  const sharesMiss = !previous || uncached || (missed && (cold || !fold));
  const bare = estimateBareHost({
    wholeTokens,
    previousTokens: previous?.bareTokens ?? 0,
    // Only the change is scaled, since the scale drifts.
    growthTokens: wholeTokens - (previous ? wholeTokensOf(previous, scale) : 0),
    cachedTokens: sharesMiss ? usage.cacheRead : previous.bareTokens,
    outputTokens: usage.output,
    windowTokens: Math.min(terms.limits.windowTokens, terms.model.inputTokens || Infinity),
    fixedTokens,
    ratesAt: (size) => withWritesAsIn(usage, ratesOf(terms.model, size)),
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
