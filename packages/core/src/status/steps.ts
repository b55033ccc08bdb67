import { promptTokensOf, type Usage } from "../store/message.ts";
import type { StoredRequest } from "../store/requests.ts";
import { type BareHost, type BareRequest, type BareStep, costOf, estimateBareHost } from "./bare-host.ts";

/** Providers cache in blocks, and nothing at all of a short prompt. */
const CACHE_SLACK_TOKENS = 1024;

/** Why a request missed the cache. */
export const MISS_CAUSES = {
  start: "First request",
  idle: "Cache expired while idle",
  model: "Model changed",
  system: "System prompt or tools changed",
  cost: "Fold: cheaper than carrying on",
  ceiling: "Fold: threshold reached",
  flush: "Fold: /ctx-flush",
  fold: "Fold: to make the request acceptable",
  compaction: "The host compacted",
  undo: "Undo, branch or retry",
  provider: "Provider missed a prompt that we had not changed",
} as const;
export type MissCause = keyof typeof MISS_CAUSES;

/** One request, as sent and as a host alone would have sent it. */
export interface Step {
  number: number;
  at: number;
  tag: number;
  model: string;
  promptTokens: number;
  /** As reported, or else what a working cache would give. */
  usage: Usage;
  reported: boolean;
  folded: boolean;
  miss?: MissCause;
  /** In plain input tokens. */
  cost: number;
  bare: BareStep;
}

function causeOf({ cold, fold, tag }: StoredRequest, previousTag: number): MissCause {
  const cause = cold ?? fold ?? (tag <= previousTag ? "undo" : "provider");
  return cause in MISS_CAUSES ? (cause as MissCause) : "fold";
}

/** `scale` is the provider's tokens for each one of ours. */
export function stepsOf(rows: readonly StoredRequest[], host: BareHost, scale = 1): Step[] {
  const caching = new Set(rows.filter((row) => row.cacheRead || row.cacheWrite).map((row) => row.model));
  const bareRequests: BareRequest[] = [];
  let previous = { promptTokens: 0, tag: 0 };
  const steps = rows.map((row): Omit<Step, "bare"> => {
    const { number, at, tag, model, cold, fold, tokens } = row;
    const reported = row.input !== null;
    const expected = cold ? 0 : Math.min(tokens, fold ? host.fixedTokens : previous.promptTokens);
    const usage = {
      input: row.input ?? 0,
      cacheRead: row.cacheRead ?? expected,
      cacheWrite: row.cacheWrite ?? tokens - expected,
      output: row.output ?? 0,
    };
    const promptTokens = promptTokensOf(usage);
    const reusable = Math.min(promptTokens, previous.promptTokens || promptTokens);
    const missed = usage.cacheRead < reusable * 0.95 - CACHE_SLACK_TOKENS;
    const cause = causeOf(row, previous.tag);
    const uncached = reported && !caching.has(model);
    const freshTokens = usage.input + usage.cacheWrite;
    bareRequests.push({
      tokens: Math.max(0, promptTokens + scale * (row.unmanagedTokens - tokens)),
      outputTokens: usage.output,
      cachedTokens: uncached || number === 1 || (missed && (cold || !fold)) ? usage.cacheRead : undefined,
      freshRate: freshTokens ? (usage.input + usage.cacheWrite * host.rates.write) / freshTokens : undefined,
    });
    previous = { promptTokens, tag };
    const miss = missed && !(uncached && cause === "provider") ? cause : undefined;
    return {
      number,
      at,
      tag,
      model,
      promptTokens,
      usage,
      reported,
      folded: !!fold,
      miss,
      cost: costOf(usage, host.rates),
    };
  });
  return estimateBareHost(bareRequests, host).map((bare, index) => Object.assign(steps[index] as Step, { bare }));
}
