import { shortHash } from "../basics/hash.ts";
import { entriesIn } from "../conversation/entry.ts";
import { PLAN_VERSION, type Plan } from "../conversation/plan.ts";
import { cutKeeping, earliestCut } from "./cuts.ts";
import type { Rung, Trial } from "./ladder.ts";
import { applyRung, ladder, lastResorts, routine, withoutBoundThinking, withoutSteps } from "./ladder.ts";
import type { Material } from "./records.ts";
import { gatherMaterial, makeRecords } from "./records.ts";
import { hiddenAttachments, renderRecords } from "./render.ts";
import type { FoldSituation, Situation } from "./situation.ts";
import { clipsFor, mediaOverflow, promptTokens } from "./sizes.ts";

export interface FoldOrder {
  /** Go down the ladder until the prompt is this small. */
  targetTokens: number;
  /** False leaves the tail as it is, unless the target needs it. */
  shed: boolean;
  /** Write the chapters afresh, rather than add one. */
  rebuild: boolean;
  /** The prompt has already changed ahead of the tail, so thinking that is bound to it must go in any case. */
  prefixChanged?: boolean;
}

/** The same for two plans only if they give the model the same bytes. */
export const viewOf = (plan: Plan): string =>
  shortHash(
    JSON.stringify([
      plan.tailStart,
      plan.stubbed,
      plan.clips,
      plan.reasoningThrough,
      plan.mediaThrough,
      renderRecords(plan),
    ]),
  );

/** Most folds move the tail, which spares rendering both plans. */
export const sameView = (a: Plan, b: Plan): boolean => a.tailStart === b.tailStart && viewOf(a) === viewOf(b);

/** Everything at its full budget, and nothing newly left out but what is too large to send. */
function firstTrial(situation: Situation, rebuild: boolean): Trial {
  const { plan } = situation;
  // Once attachments overflow, go down to half of the limit, so that the next one does not force another fold.
  const mediaThrough = mediaOverflow(situation, 1) > 0 ? mediaOverflow(situation, 0.5) : 0;
  return {
    tailStart: earliestCut(situation),
    share: 1,
    bridgeShare: 1,
    wordsShare: 1,
    filesShare: 1,
    rebuild,
    stubbed: plan.stubbed,
    clips: clipsFor(situation),
    reasoningThrough: plan.reasoningThrough,
    mediaThrough: Math.max(plan.mediaThrough, mediaThrough),
  };
}

/** A trial, and the plan that it gives. */
interface Draft {
  trial: Trial;
  plan: Plan;
}

function draftOf(material: Material, trial: Trial): Draft {
  const { path, knowledge, foldsPlainly } = material.situation;
  const inTail = (tag: number | string): boolean => Number(tag) >= trial.tailStart;
  const hidden = entriesIn(path, trial.tailStart).flatMap((entry) => hiddenAttachments(entry, trial));
  const plan: Plan = {
    ...makeRecords(material, trial),
    version: PLAN_VERSION,
    stubbed: trial.stubbed.filter(inTail),
    clips: Object.fromEntries(Object.entries(trial.clips).filter(([tag]) => inTail(tag))),
    reasoningThrough: trial.reasoningThrough,
    mediaThrough: trial.mediaThrough,
    standIns: Object.fromEntries(hidden.map((file) => [file.hash, knowledge.attachment(file)])),
    ...(foldsPlainly && { isPlain: true }),
  };
  return { trial, plan };
}

/** Takes one rung after another until the prompt is within `targetTokens`, or there are no more. */
function descend(material: Material, start: Draft, rungs: readonly Rung[], targetTokens: number): Draft {
  let draft = start;
  for (const rung of rungs) {
    if (promptTokens(draft.plan, material.situation) <= targetTokens) break;
    draft = draftOf(material, applyRung(draft.trial, rung));
  }
  return draft;
}

/** Raises a target that the newest step alone would fill: one large result is no reason to give up all of history. */
function reachableTarget(situation: Situation, plan: Plan, targetTokens: number): number {
  const { budgets } = situation;
  const newestStep = { ...plan, chapters: [], recent: [], tailStart: cutKeeping(situation, 0) };
  const leastTokens = promptTokens(newestStep, situation) + budgets.target * 0.75;
  return Math.min(budgets.most, Math.max(targetTokens, leastTokens));
}

/** Makes the next plan. Whatever the order, the result fits `budgets.most` if anything can. */
export function fold(situation: FoldSituation, order: FoldOrder): Plan {
  const material = gatherMaterial(situation);
  const makeFit = (draft: Draft): Draft => descend(material, draft, lastResorts(situation), situation.budgets.most);

  const shedding = order.shed ? routine(situation) : [];
  const shed = draftOf(material, shedding.reduce(applyRung, firstTrial(situation, order.rebuild)));
  const targetTokens = reachableTarget(situation, shed.plan, order.targetTokens);
  const { trial, plan } = makeFit(descend(material, shed, ladder(situation), targetTokens));

  const isSensitive = situation.foldsPlainly || situation.reasoning === "bound";
  if (!isSensitive || (!order.prefixChanged && sameView(plan, situation.plan))) return plan;
  const mend = situation.foldsPlainly ? withoutSteps : withoutBoundThinking;
  return makeFit(draftOf(material, applyRung(trial, mend(situation)))).plan;
}
