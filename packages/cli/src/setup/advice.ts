import type { Catalog, HostModel } from "../harnesses/harness.ts";

export const AGENTS = ["historian", "dreamer", "sidekick"] as const;
export type Agent = (typeof AGENTS)[number];

const ROOMY_WINDOW_TOKENS = 100_000;
const SMALL_WINDOW_TOKENS = 16_000;
/** The tiers that are cheap and still summarise well. Under a subscription, names are all there is to go by. */
const SMALL_TIER = /haiku|flash|\bmini\b|small/i;
const UNSUITABLE = /embed|image|audio|tts|realtime|\blive\b|guard|nano|lite|[:-]free\b/i;

export const providerOf = (modelId: string): string => modelId.split("/")[0] ?? "";

/** Background calls read about ten times what they write. */
const priceOf = ({ inputPrice, outputPrice }: HostModel): number => inputPrice + outputPrice / 10;

/** Best for background work first. The usual provider leads, since it sees the user's sessions already. */
export function rankModels({ models, usualProvider }: Catalog): HostModel[] {
  const drawbacks = (model: HostModel): number[] => [
    Number(providerOf(model.id) !== usualProvider),
    Number(UNSUITABLE.test(model.id)),
    Number(model.windowTokens < ROOMY_WINDOW_TOKENS),
    Number(!SMALL_TIER.test(model.id)),
    priceOf(model),
  ];
  const ranked = models.map((model) => ({ model, drawbacks: drawbacks(model) }));
  ranked.sort(
    (a, b) =>
      a.drawbacks.map((drawback, index) => drawback - (b.drawbacks[index] ?? 0)).find(Boolean) ??
      b.model.id.localeCompare(a.model.id, "en", { numeric: true }),
  );
  return ranked.map(({ model }) => model);
}

export const needsThinkingLevel = ({ id, reasons }: HostModel): boolean => reasons && /copilot/.test(providerOf(id));

/** What is likely to go wrong with this model in this job, and what to do about it. */
export function trapsOf(agent: Agent, model: HostModel, thinkingLevel?: string): { text: string; fix: string }[] {
  const { id, windowTokens } = model;
  const traps: [applies: boolean, text: string, fix: string][] = [
    [
      needsThinkingLevel(model) && !thinkingLevel,
      `Copilot may refuse calls to the reasoning model ${id} that name no thinking level.`,
      `Set "${agent}.thinking_level" to "low".`,
    ],
    [
      windowTokens > 0 && windowTokens < SMALL_WINDOW_TOKENS,
      `${id} has a window of only ${windowTokens} tokens, so the ${agent} sees little at a time.`,
      "Load it with a longer context, or choose another model.",
    ],
    [
      /[:-]free\b/.test(id),
      `${id} is a free tier: those are often rate-limited, and may keep what they are sent.`,
      "Read its terms, or choose another model.",
    ],
  ];
  return traps.filter(([applies]) => applies).map(([, text, fix]) => ({ text, fix }));
}
