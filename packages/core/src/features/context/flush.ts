import { InputError } from "../../basics/errors.ts";
import { type Plan, type Section, sectionsOf } from "../../conversation/plan.ts";
import { isOutdated, type Situation } from "../../prompt/situation.ts";
import { promptTokens } from "../../prompt/sizes.ts";
import type { Command } from "../../session/feature.ts";
import { formatTokens } from "../../text/format.ts";

const DECLINED =
  "Not folded: it would cost a cache miss to save next to nothing, and no summary, memory or drop is waiting.";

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
function gainsAnything(situation: Situation, next: Plan): boolean {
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

export const flushCommand: Command = {
  name: "ctx-flush",
  description: "Fold the context now, as far as is safe",
  async run(input, { session, controls }) {
    const word = input.trim();
    if (word && word !== "force") throw new InputError('/ctx-flush takes nothing, or "force".');
    const before = session.promptTokens;
    let declined = false;
    const isFolded = await controls.flush((situation, next) => {
      declined = word !== "force" && !gainsAnything(situation, next);
      return !declined;
    });
    if (!session.state.last) return { text: "The context will be folded with the next request." };
    const after = session.promptTokens;
    const from = formatTokens(before);
    const to = formatTokens(after);
    if (declined) return { text: `${DECLINED} The prompt holds ${to} tokens. "/ctx-flush force" folds anyway.` };
    if (!isFolded) return { text: `Nothing more can leave yet. The prompt holds ${to} tokens.` };
    const growth = after > before ? " It grew, since new summaries, memories or files came in." : "";
    return { text: `Folded the prompt from ${from} to ${to} tokens.${growth}` };
  },
};
