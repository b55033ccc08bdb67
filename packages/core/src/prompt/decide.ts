import { formatTokens } from "../text/format.ts";
import { isMidRound, movedOnCut, turnStart } from "./cuts.ts";
import type { Prospect } from "./economy.ts";
import type { FoldOrder } from "./fold.ts";
import type { Situation } from "./situation.ts";
import { mediaOverflow } from "./sizes.ts";

/** A fold that sheds less than this is not worth the change to what the model sees. */
const LEAST_SHED = { tokens: 2000, share: 0.15 };
/** A fold that would discard the model's thinking waits for the turn to end, but not past this many entries. */
const VERY_LONG_TURN_ENTRIES = 60;
/** Each request reads the whole tail. Very short messages cost no rent, so their number alone has to end it. */
const MOST_ENTRIES_BEHIND = 1000;

/** Why the provider holds nothing of this prompt. */
export type ColdCause = "start" | "idle" | "model" | "system";

/** Why the next request must fold: the user asked for it, or the provider refused the last one. */
export type Demand = "flush" | "overflow" | "thinking" | "form";

export interface Signals {
  /** The size of the messages under the current plan. */
  tokens: number;
  prospect: Prospect;
  /** Paid since the last fold for tokens that could have left, and the price of a fold now. */
  rent: number;
  foldCost: number;
  economy: boolean;
  cold?: ColdCause;
  demand?: Demand;
  /** The host holds the prompt, so the user sees each fold as a compaction. */
  isHeld?: boolean;
}

export interface FoldDecision extends FoldOrder {
  reason: Demand | "threshold" | "compaction" | "media" | "cold" | "cost" | "length";
  /** The current plan would still do, so a fold that gains little is not taken. */
  optional?: boolean;
}

const isTailTooLong = (situation: Situation): boolean =>
  situation.settings.drop_tool_structure && movedOnCut(situation) - situation.plan.tailStart > MOST_ENTRIES_BEHIND;

/** Whether to fold before this request, and how hard. */
export function decide(situation: Situation, signals: Signals): FoldDecision | undefined {
  const { path, plan, budgets, reasoning, firstLiveTag, foldsPlainly } = situation;
  const { tokens, prospect, cold, demand } = signals;
  const prefixChanged = cold === "system" || demand === "thinking" || demand === "form";
  const decision = (reason: FoldDecision["reason"], targetTokens: number, shed = true): FoldDecision => {
    return { reason, targetTokens, shed, prefixChanged, rebuild: cold !== undefined || demand === "flush" };
  };
  // A fold that ends near the threshold would soon be followed by another.
  const roomy = budgets.threshold * 0.8;

  if (demand === "overflow") return decision(demand, budgets.target);
  const need =
    demand ?? (firstLiveTag > plan.tailStart ? "compaction" : mediaOverflow(situation, 1) ? "media" : undefined);
  if (tokens > budgets.threshold) {
    return { ...decision("threshold", budgets.target), optional: !need && !cold && tokens <= budgets.most };
  }
  if (need) return decision(need, roomy);

  const costsThinking = (reasoning === "bound" || reasoning === "lapsing") && isMidRound(path);
  const worthShedding = prospect.deadTokens >= Math.min(LEAST_SHED.tokens, budgets.target / 4);
  const shedsMuch = worthShedding && prospect.deadTokens >= tokens * LEAST_SHED.share;
  // A cold cache makes a fold free, but one that the user sees must still be of use.
  const isNeedless = signals.isHeld && cold !== "start" && !shedsMuch;
  // A plain fold takes results that are still in use too, so it is never made only to save money.
  const mayWait = cold === "idle" && (costsThinking || foldsPlainly);
  if (cold && !mayWait && !isNeedless) return decision("cold", budgets.threshold, worthShedding);
  if (costsThinking && path.length - Math.max(turnStart(situation), plan.madeAt) < VERY_LONG_TURN_ENTRIES) {
    return undefined;
  }
  if (signals.economy && isTailTooLong(situation)) return decision("length", roomy);
  const pays = shedsMuch && signals.rent >= signals.foldCost;
  return signals.economy && pays && !foldsPlainly ? { ...decision("cost", roomy), optional: true } : undefined;
}

/** The figures behind a request that does not fold, for the log. */
export function whyNoFold({ budgets }: Situation, { tokens, prospect, rent, foldCost, economy }: Signals): string {
  const size = `${formatTokens(tokens)} tokens of messages against a threshold of ${formatTokens(budgets.threshold)}`;
  if (!economy) return `${size}, and fold is "threshold"`;
  const price = `rent ${formatTokens(rent)} against a fold's cost of ${formatTokens(foldCost)}`;
  return `${size}, of which ${formatTokens(prospect.deadTokens)} could leave; ${price}`;
}

/** Turns down an optional fold that gains little, so that a prompt near the threshold does not miss the cache often. */
export function isWorthIt({ optional }: FoldDecision, tokensBefore: number, tokensAfter: number): boolean {
  return !optional || tokensAfter < tokensBefore * 0.88;
}
