// Whether a request folds, and what it will cost. These only work things out: the session acts on them.

import { modelSettings } from "../config/per-model.ts";
import type { Settings } from "../config/schema.ts";
import type { Plan, Section } from "../conversation/plan.ts";
import type { ColdCause, FoldDecision, Signals } from "../prompt/decide.ts";
import { isWorthIt } from "../prompt/decide.ts";
import { foldCostOf, prospectOf, rentOf, type Tariff } from "../prompt/economy.ts";
import { fold, sameView } from "../prompt/fold.ts";
import { measure, newMeter } from "../prompt/meter.ts";
import { recordTokens } from "../prompt/render.ts";
import type { FoldSituation, Situation } from "../prompt/situation.ts";
import { isOutdated } from "../prompt/situation.ts";
import { promptTokens } from "../prompt/sizes.ts";
import type { Model } from "../providers/model.ts";
import { cachedThroughFold, cacheTtlOf } from "../providers/model.ts";
import { ratesForFolding } from "../providers/rates.ts";
import type { SentRequest } from "../store/requests.ts";
import { formatTokens } from "../text/format.ts";
import type { LastRequest, SessionState } from "./state.ts";
import type { SessionView } from "./view.ts";

const ENTRIES_SEARCHED_FOR_HITS = 40;

/** Why the provider holds nothing of this prompt in its cache, if that is so. */
export function coldCauseOf(
  { history, state: { last }, hasPlan }: SessionView,
  { model, fixed }: Pick<LastRequest, "model" | "fixed">,
  settings: Settings,
  now: number,
): ColdCause | undefined {
  if (!hasPlan) return "start";
  if (last && last.model.id !== model.id) return "model";
  if (fixed && last?.fixed && fixed.hash !== last.fixed.hash && !model.appendsChanges) return "system";
  const ttlMs = cacheTtlOf(model, settings) ?? Number.POSITIVE_INFINITY;
  // A fork has sent nothing yet, but shares the cache of the session that it came from.
  const touchedAt = last?.at ?? history.path.findLast(({ message }) => message.role === "assistant")?.message.time;
  return now - (touchedAt ?? 0) > ttlMs ? "idle" : undefined;
}

function tariffOf({ path, plan }: Situation, { meter = newMeter(0) }: SessionState, model: Model): Tariff {
  const isSeenToCache = path.slice(-ENTRIES_SEARCHED_FOR_HITS).some(({ message }) => message.usage?.cacheRead);
  const fixedTokens = meter.fixedTokens / meter.scale;
  const historyTokens = recordTokens({ ...plan, recent: [] });
  return {
    ratesAt: (tokens) => ratesForFolding(model, measure(meter, tokens), isSeenToCache),
    fixedTokens,
    lostTokens: { history: 0, system: historyTokens, nothing: fixedTokens + historyTokens }[cachedThroughFold(model)],
  };
}

/** All that speaks for or against a fold before this request. */
export function signalsOf(situation: Situation, state: SessionState, model: Model, cold?: ColdCause): Signals {
  const tariff = tariffOf(situation, state, model);
  const tokens = promptTokens(situation.plan, situation);
  const prospect = prospectOf(situation);
  return {
    tokens,
    prospect,
    cold,
    demand: state.demand ?? (isOutdated(situation) ? "flush" : undefined),
    rent: state.rent + rentOf(prospect, tokens, tariff),
    foldCost: foldCostOf(prospect, tokens, tariff),
    economy: modelSettings(situation.settings, model.id).fold === "economy",
  };
}

/** A fold that has been worked out. */
export interface Proposal {
  plan: Plan;
  /** It changes what the model sees, and gains enough. */
  isTaken: boolean;
  /** For the log. Undefined if it changes nothing. */
  report?: string;
}

export function propose(situation: FoldSituation, decision: FoldDecision): Proposal {
  const plan = fold(situation, decision);
  if (sameView(plan, situation.plan)) return { plan, isTaken: false };
  const before = promptTokens(situation.plan, situation);
  const after = promptTokens(plan, situation);
  const isTaken = isWorthIt(decision, before, after);
  const outcome = isTaken ? "folded" : "did not fold, for too little gain";
  const sizes = `${formatTokens(before)} to ${formatTokens(after)} tokens of messages`;
  return { plan, isTaken, report: `${outcome} (${decision.reason}) at tag ${plan.madeAt}: ${sizes}` };
}

/** The tokens of the chapters that a fold has left as they were, and so in the provider's cache. */
export function survivingTokens(before: Plan, after: Plan): number {
  const textOf = (chapter: readonly Section[] = []): string => chapter.map(({ text }) => text).join("\n");
  const changed = before.chapters.findIndex((chapter, index) => textOf(chapter) !== textOf(after.chapters[index]));
  return recordTokens({ ...before, chapters: before.chapters.slice(0, changed < 0 ? undefined : changed), recent: [] });
}

/** Why a request folded, and why its cache was taken for cold. */
export interface Causes {
  fold?: string;
  cold?: string;
}

/** A request as the account records it. `ownTokens` is what our guidance and tools add to it. */
export function sentRequestOf(view: SessionView, request: LastRequest, causes: Causes, ownTokens: number): SentRequest {
  const { meter = newMeter(0), foldedFor, requests } = view.state;
  const tokens = measure(meter, request.estimated);
  return {
    sessionId: view.id,
    number: requests + 1,
    at: request.at,
    tag: request.entryTag,
    model: request.model.id,
    tokens: Math.round(tokens),
    unmanagedTokens: Math.round(tokens + view.history.tokens - request.estimated - ownTokens),
    fold: causes.fold ?? foldedFor ?? null,
    cold: causes.cold ?? null,
  };
}
