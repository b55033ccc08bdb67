import { type Plan, type Section, sectionsOf } from "../conversation/plan.ts";
import { isOutdated, type Situation } from "./situation.ts";
import { promptTokens } from "./sizes.ts";

/** A flush pays to write the cache again. One that saves only this share takes some 200 requests to repay that. */
const LEAST_SAVED_SHARE = 0.05;

const isKnowledge = ({ part, text }: Section): boolean =>
  part === "docs" || part === "profile" || part === "memories" || text.startsWith("<ctx-key-file");

const knowledgeIn = (plan: Plan): string =>
  sectionsOf(plan)
    .filter(isKnowledge)
    .map(({ text }) => text)
    .join("\n");

/** Whether `next` saves room, or does one of the other things that users flush for. */
export function gainsAnything(situation: Situation, next: Plan): boolean {
  const { plan, drops } = situation;
  const shownIds = new Set(plan.shown.map(({ id }) => id));
  const shows = ({ tailStart, stubbed }: Plan, tag: number): boolean => tag >= tailStart && !stubbed.includes(tag);
  return (
    promptTokens(next, situation) <= promptTokens(plan, situation) * (1 - LEAST_SAVED_SHARE) ||
    next.shown.some(({ id }) => id !== undefined && !shownIds.has(id)) ||
    [...drops].some((tag) => shows(plan, tag) && !shows(next, tag)) ||
    knowledgeIn(next) !== knowledgeIn(plan) ||
    isOutdated(situation)
  );
}
