// How every version of OpenCode speaks of models.
import type { Model, Prices, Usage } from "@magic-context/core";
import { parseDurationMs, reasoningRuleOf } from "@magic-context/core";

const MIME_TYPES = { image: "image/", audio: "audio/", video: "video/", pdf: "application/pdf" } as const;
type MediaKind = keyof typeof MIME_TYPES;

/** The host gives both usage and prices in this shape. */
interface Amounts {
  input: number;
  output: number;
  cache: { read: number; write: number };
}

/** A model that the user can call. */
export interface HostModel {
  providerID: string;
  id: string;
  /** The provider's name for it. */
  apiId: string;
  limit: { context: number; input?: number; output: number };
  cost?: Amounts;
  /** The prices of a request whose prompt is larger than the tier's size. */
  tiers: (Amounts & { tier: { size: number } })[];
  /** We put a cache breakpoint after the history. */
  takesBreakpoint: boolean;
  cacheTtl?: string;
  /** The names of its thinking levels. */
  variants: string[];
  reads(kind: MediaKind): boolean;
  api?: Model["api"];
  /** The host would ask its provider to discard stale thinking, should it be a model that minds. */
  asksToDropThinking: boolean;
}

const isBound = ({ apiId }: HostModel): boolean => reasoningRuleOf({ id: apiId }) === "bound";

export const modelIdOf = ({ providerID, id }: { providerID: string; id: string }): string => `${providerID}/${id}`;

function pricesOf({ input, output, cache }: Amounts): Prices {
  return { input, output, cacheRead: cache.read, cacheWrite: cache.write };
}

export function describeModel(model: HostModel): Model {
  const { limit, cost } = model;
  return {
    id: modelIdOf(model),
    api: model.api,
    // The host writes zero for a limit that it does not know.
    windowTokens: limit.context || undefined,
    inputTokens: limit.input || undefined,
    outputTokens: limit.output || undefined,
    prices: cost && pricesOf(cost),
    priceTiers: model.tiers.map((prices) => ({ ...pricesOf(prices), aboveTokens: prices.tier.size })),
    lacksBreakpoint: !model.takesBreakpoint,
    cacheTtlMs: parseDurationMs(model.cacheTtl ?? ""),
    reads: Object.entries(MIME_TYPES).flatMap(([kind, mime]) => (model.reads(kind as MediaKind) ? [mime] : [])),
    dropsStaleThinking: model.asksToDropThinking && isBound(model),
  };
}

/** The host's name for a thinking level. Without one that the model has, the least thinking that it allows. */
export function variantFor(model: HostModel, level: string | undefined): string | undefined {
  // Older Claude models do not think at all unless a variant tells them to.
  const least = !/claude/i.test(model.apiId) || isBound(model) ? ["none", "minimal", "low"] : [];
  return [level, ...least].find((name) => name && model.variants.includes(name));
}

/** Providers take an hour by this name alone, and five minutes unasked. No breakpoint may outlive an earlier one. */
export const cacheControlFor = ({ cacheTtlMs }: Model): { type: "ephemeral"; ttl?: string } => ({
  type: "ephemeral",
  ttl: cacheTtlMs === 3_600_000 ? "1h" : undefined,
});

export const usageOf = ({ input, output, reasoning, cache }: Amounts & { reasoning: number }): Usage => ({
  input,
  cacheRead: cache.read,
  cacheWrite: cache.write,
  output: output + reasoning,
});
