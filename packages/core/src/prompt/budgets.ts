import { modelSettings } from "../config/per-model.ts";
import { DEFAULT_THRESHOLD_PERCENTAGE, type Settings } from "../config/schema.ts";
import type { Model } from "../providers/model.ts";
import { dearerAbove } from "../providers/rates.ts";

/** Assumed, and said aloud, when neither the user nor the host gives a window. */
const ASSUMED_WINDOW_TOKENS = 32_000;
const MOST_OUTPUT_TOKENS = 32_000;
/** Estimates are not exact, so a prompt keeps this far from the limit. */
const SAFE_SHARE = 0.94;
/** Staying under a lower price tier would leave an agent too little room, so that only adds to the rent. */
const LEAST_TIER_TOKENS = 100_000;
/** On two recorded sessions, 600 made three times as many steps use a name that was out of view. */
const MAP_TOKENS = 1500;

/** In the provider's tokens. */
export interface Limits {
  windowTokens: number;
  source: "setting" | "host" | "learnt" | "assumed";
  /** The most that a prompt may hold. */
  usableTokens: number;
  /** The execute threshold. */
  thresholdTokens: number;
}

/** The user's threshold. The default one stops short of a tier at which every token costs more. */
function wantedThreshold(model: Model, settings: Settings, windowTokens: number): number {
  const { thresholdPercentage, thresholdTokens } = modelSettings(settings, model.id);
  const isDefault = thresholdPercentage === DEFAULT_THRESHOLD_PERCENTAGE;
  const tierTokens = (isDefault && dearerAbove(model, LEAST_TIER_TOKENS)) || Number.POSITIVE_INFINITY;
  return thresholdTokens ?? Math.min((windowTokens * thresholdPercentage) / 100, tierTokens * SAFE_SHARE);
}

export function limitsOf(model: Model, settings: Settings, learntTokens = Number.POSITIVE_INFINITY): Limits {
  const { contextLimit } = modelSettings(settings, model.id);
  const stated = contextLimit || model.windowTokens;
  const isLearnt = learntTokens < (stated || Number.POSITIVE_INFINITY);
  const windowTokens = isLearnt ? learntTokens : stated || ASSUMED_WINDOW_TOKENS;
  const outputTokens = Math.min(model.outputTokens || MOST_OUTPUT_TOKENS, MOST_OUTPUT_TOKENS, windowTokens / 4);
  const inputTokens = (!contextLimit && model.inputTokens) || windowTokens;
  const usableTokens = Math.floor(SAFE_SHARE * Math.min(inputTokens, windowTokens - outputTokens));
  return {
    windowTokens,
    source: isLearnt ? "learnt" : contextLimit ? "setting" : stated ? "host" : "assumed",
    usableTokens,
    thresholdTokens: Math.floor(Math.min(usableTokens, wantedThreshold(model, settings, windowTokens))),
  };
}

/** Room for messages, once the system prompt and tools are paid for, in our own estimate's tokens. */
export interface Budgets {
  /** No request exceeds it. */
  most: number;
  /** A prompt above `threshold` is folded down to `target`. */
  threshold: number;
  target: number;
  /** The system prompt and tools leave no way down to half of the threshold. */
  crowded: boolean;
  history: number;
  userWords: number;
  bridge: number;
  workingSet: number;
  map: number;
  /** For what the agent has fetched from the archive in this turn. */
  fetched: number;
  /** For docs, profile and memories together, and again for key files. */
  knowledge: number;
}

/** `scale` is the provider's tokens for each one of ours. */
export function budgetsOf(limits: Limits, settings: Settings, fixedTokens: number, scale: number): Budgets {
  const threshold = limits.thresholdTokens / scale;
  const fixed = fixedTokens / scale;
  // A low scale was learnt from one kind of text, and may not hold for the next.
  const most = Math.max(0, (limits.usableTokens - fixedTokens) / Math.max(1, scale));
  const target = Math.min(most * 0.6, Math.max(threshold / 2 - fixed, threshold / 5));
  return {
    most,
    threshold: Math.min(most, Math.max(threshold - fixed, target * 2)),
    target,
    crowded: fixed > threshold / 2,
    history: Math.min(threshold * settings.history_budget_percentage, target * 0.5),
    userWords: Math.min(24_000, target * 0.45),
    bridge: Math.min(16_000, target * 0.35),
    workingSet: Math.min(settings.working_set_tokens, target * 0.8),
    map: Math.min(MAP_TOKENS, target * 0.15),
    fetched: Math.min(16_000, target * 0.5),
    knowledge: target * 0.3,
  };
}
