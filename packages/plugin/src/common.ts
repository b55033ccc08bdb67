// What holds for every version of OpenCode.

import { copiedPlaceholder, type Engine, type Model, type Usage } from "@magic-context/core";
import { reasoningRuleOf } from "@magic-context/core/providers/model";

/** In the title of a background call's session, and the key of its metadata. */
export const HIDDEN_AGENT = "magic-context";

/** The explore agent is denied any tool that the host does not know, yet must be able to get back what a fold took. */
export const EXPLORE_TOOLS = ["ctx_reduce", "ctx_expand", "ctx_search"];

const MIME_TYPES = { image: "image/", audio: "audio/", video: "video/", pdf: "application/pdf" } as const;

export const mimeTypesOf = (reads: (kind: keyof typeof MIME_TYPES) => boolean): Model["reads"] =>
  Object.entries(MIME_TYPES).flatMap(([kind, mime]) => (reads(kind as keyof typeof MIME_TYPES) ? [mime] : []));

/** The host's name for a thinking level. Without one that the model has, the least thinking that it allows. */
export function variantFor(apiId: string, variants: readonly string[], level: string | undefined): string | undefined {
  // Older Claude models do not think at all unless a variant tells them to.
  const thinksUnasked = !/claude/i.test(apiId) || reasoningRuleOf({ id: apiId }) === "bound";
  return [level, ...(thinksUnasked ? ["none", "minimal", "low"] : [])].find((name) => name && variants.includes(name));
}

/** Providers take an hour by this name alone, and five minutes unasked. No breakpoint may outlive an earlier one. */
export const cacheControlFor = ({ cacheTtlMs }: Model): { type: "ephemeral"; ttl?: string } => ({
  type: "ephemeral",
  ttl: cacheTtlMs === 3_600_000 ? "1h" : undefined,
});

/** The host hands the model what is thrown here as the call's result. */
export function checkToolCall(engine: Engine, tool: string, input: unknown): void {
  const refusal = engine.guarded("checking a call", () => copiedPlaceholder(tool, input));
  if (refusal) throw new Error(refusal);
}

/** The host gives both usage and prices in this shape. */
interface HostTokens {
  input: number;
  output: number;
  reasoning: number;
  cache: { read: number; write: number };
}

export const usageOf = ({ input, output, reasoning, cache }: HostTokens): Usage => ({
  input,
  cacheRead: cache.read,
  cacheWrite: cache.write,
  output: output + reasoning,
});

export const pricesOf = ({ input, output, cache }: Omit<HostTokens, "reasoning">): Model["prices"] => ({
  input,
  output,
  cacheRead: cache.read,
  cacheWrite: cache.write,
});

export const modelIdOf = ({ providerID, id }: { providerID: string; id: string }): string => `${providerID}/${id}`;

export const unknownModel = (id: string): Error =>
  new Error(`OpenCode has no model ${id}. Check its name, and that you are logged in.`);
