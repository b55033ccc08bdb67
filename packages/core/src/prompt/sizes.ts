// How large a prompt is, and what must go when its attachments or its newest step are too large to send.
import { levelCap, sumOf } from "../basics/numbers.ts";
import { entriesIn } from "../conversation/entry.ts";
import type { Plan, TailEdits } from "../conversation/plan.ts";
import { cutKeeping } from "./cuts.ts";
import { recordTokens, tokensInTail } from "./render.ts";
import type { Situation } from "./situation.ts";

/** With more, Anthropic refuses large images. */
const MOST_ATTACHMENTS = 20;
const LEAST_CLIP_TOKENS = 100;
/** The share of the threshold that a clipped prompt may fill, which leaves room for the next step. */
const CLIPPED_SHARE = 0.85;

export const promptTokens = (plan: Plan, { path, annotations }: Pick<Situation, "path" | "annotations">): number =>
  recordTokens(plan) + sumOf(entriesIn(path, plan.tailStart), (entry) => tokensInTail(entry, plan, annotations));

/** The tag up to which attachments must go, for the rest to stay within `share` of what one request may carry. */
export function mediaOverflow({ path, plan, mediaBytes }: Situation, share: number): number {
  let count = 0;
  let bytes = 0;
  const withMedia = entriesIn(path, Math.max(plan.tailStart, plan.mediaThrough + 1));
  for (const { tag, message } of withMedia.toReversed()) {
    if (!message.attachments?.length || plan.stubbed.includes(tag)) continue;
    // The newest attachments may use the whole allowance.
    const allowed = count === 0 ? 1 : share;
    count += message.attachments.length;
    bytes += sumOf(message.attachments, (file) => file.bytes ?? 0);
    if (count > MOST_ATTACHMENTS * allowed || bytes > mediaBytes * allowed) return tag;
  }
  return 0;
}

/** Leaves the newest step whole if it can fit; else takes the middle out of its largest entries. */
export function clipsFor(situation: Situation): TailEdits["clips"] {
  const { path, plan, budgets, annotations } = situation;
  const step = entriesIn(path, cutKeeping(situation, 0));
  const stepTokens = sumOf(step, (entry) => tokensInTail(entry, plan, annotations));
  const historyTokens = budgets.target / 2;
  const restTokens = Math.min(historyTokens, promptTokens(plan, situation) - stepTokens);
  if (stepTokens + restTokens <= budgets.most) return plan.clips;

  const clippable = step.filter(({ message }) => message.role !== "assistant");
  const textTokens = clippable.map((entry) => entry.saidTokens);
  const unclippableTokens = sumOf(step, (entry) => entry.tokens) - sumOf(clippable, (entry) => entry.saidTokens);
  const roomTokens = budgets.threshold * CLIPPED_SHARE - historyTokens - unclippableTokens;
  const capTokens = Math.max(LEAST_CLIP_TOKENS, levelCap(textTokens, roomTokens));
  const clips = clippable.filter((entry) => entry.saidTokens > capTokens).map(({ tag }) => [tag, capTokens]);
  return { ...plan.clips, ...Object.fromEntries(clips) };
}
