import type { Settings } from "../config/schema.ts";
import { type Entry, type Retracted, retractionsIn } from "../conversation/entry.ts";
import type { Attachment } from "../conversation/message.ts";
import { PLAN_VERSION, type Plan, type Section } from "../conversation/plan.ts";
import type { Compartment } from "../conversation/summary.ts";
import type { Files } from "../files/port.ts";
import type { ReasoningRule } from "../providers/model.ts";
import type { Budgets } from "./budgets.ts";
import type { Annotations } from "./render.ts";

/** Text that other parts of the engine put into a plan. It is read once for each fold. */
export interface Knowledge {
  /** Docs, profile and memories. The user's rules among them may take `wordsTokens`, if that is more. */
  baseline(budgetTokens: number, wordsTokens: number): Section[];
  /** Key files and the like. */
  recent(budgetTokens: number): Section[];
  /** What is remembered of an attachment. */
  attachment(file: Attachment): string | undefined;
}

/** All that the decision to fold, and the fold itself, depend on. */
export interface Situation {
  path: readonly Entry[];
  plan: Plan;
  chain: readonly Compartment[];
  /** Tags that the agent has asked to drop. */
  drops: ReadonlySet<number>;
  annotations: Annotations;
  retracted: readonly Retracted[];
  /** The first tag that the host still has. The tail cannot begin before it. */
  firstLiveTag: number;
  isSubagent: boolean;
  /** The folder that the agent's relative paths start from. */
  directory: string;
  settings: Settings;
  budgets: Budgets;
  /** The most base64 that one request may carry. */
  mediaBytes: number;
  reasoning: ReasoningRule;
  dropsStaleThinking: boolean;
  /** The provider has refused a folded prompt in words that we do not know, so folds take the plain form. */
  foldsPlainly: boolean;
}

/** What only a fold needs. */
export interface FoldSituation extends Situation {
  files: Files;
  knowledge: Knowledge;
}

export const retractedBefore = ({ retracted }: Situation, tag: number): number => retractionsIn(retracted, 1, tag - 1);

/**
 * The plan is of another version, or its records may tell of a message that has been deleted or reworded since, or
 * lack one that has come back.
 */
export const isOutdated = (situation: Situation): boolean =>
  situation.plan.version !== PLAN_VERSION ||
  retractedBefore(situation, situation.plan.tailStart) !== situation.plan.retracted;
