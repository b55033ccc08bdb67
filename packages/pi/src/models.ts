import { randomUUID } from "node:crypto";
import type { Model as AiModel, Api, ThinkingLevel } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ModelRegistry } from "@earendil-works/pi-coding-agent";
import {
  type Completion,
  type CompletionRequest,
  type Model,
  ProviderError,
  retryAfterMsOf,
} from "@magic-context/core";
import { textOf, usageOf } from "./dialect.ts";
import { ensureOutputRoom } from "./payload.ts";

type PiModel = AiModel<Api>;

const LONG_CLAUDE_CACHE_SECONDS = 3600;

export const idOf = ({ provider, id }: PiModel): string => `${provider}/${id}`;

export function describeModel(model: PiModel): Model {
  const isLong = process.env.PI_CACHE_RETENTION === "long";
  // Pi asks for the long lifetime even for a model whose entry lists none, as in a user's own models.json.
  const cacheSeconds =
    model.promptCache?.[isLong ? "long" : "short"] ??
    (isLong && /claude/i.test(model.id) ? LONG_CLAUDE_CACHE_SECONDS : undefined);
  const { tiers = [], ...prices } = model.cost;
  return {
    id: idOf(model),
    windowTokens: model.contextWindow || undefined,
    outputTokens: model.maxTokens || undefined,
    prices,
    priceTiers: tiers.map(({ inputTokensAbove, ...tier }) => ({ ...tier, aboveTokens: inputTokensAbove })),
    cacheTtlMs: cacheSeconds && cacheSeconds * 1000,
    reads: model.input.includes("image") ? ["image/"] : [],
  };
}

export function findModel(registry: ModelRegistry, id: string): PiModel | undefined {
  const [provider = "", ...name] = id.split("/");
  return registry.find(provider, name.join("/"));
}

/** One call in this process, with the user's own auth. */
export async function complete(
  registry: ModelRegistry,
  request: CompletionRequest,
  onUsage: ExtensionAPI["appendUsage"],
): Promise<Completion> {
  const model = findModel(registry, request.model);
  if (!model) throw new Error(`Pi has no model ${request.model}. \`pi --list-models\` shows those that it has.`);
  const images = (request.attachments ?? []).map(({ mime, data = "" }) => ({
    type: "image" as const,
    mimeType: mime,
    data,
  }));
  const content = [...images, { type: "text" as const, text: request.prompt }];
  const maxTokens = Math.min(request.maxOutputTokens, model.maxTokens || request.maxOutputTokens);
  let retryAfterMs: number | undefined;
  const reply = await registry
    .streamSimple(
      model,
      { systemPrompt: request.system || undefined, messages: [{ role: "user", content, timestamp: Date.now() }] },
      {
        maxTokens,
        reasoning: request.thinkingLevel === "off" ? undefined : (request.thinkingLevel as ThinkingLevel | undefined),
        cacheRetention: "none",
        // Some providers refuse a request that names no session.
        sessionId: randomUUID(),
        // Pi takes a call that ends with a user's message for the user's own prompt, which Copilot counts.
        headers: model.provider === "github-copilot" ? { "X-Initiator": "agent" } : undefined,
        signal: request.signal,
        onResponse: ({ status, headers }) => {
          retryAfterMs = status >= 400 ? retryAfterMsOf(headers) : undefined;
        },
        onPayload: (payload) => ensureOutputRoom(payload as object, maxTokens),
      },
    )
    .result();
  const { stopReason, usage } = reply;
  if (stopReason === "error" || stopReason === "aborted") {
    throw new ProviderError(reply.errorMessage ?? stopReason, retryAfterMs);
  }
  onUsage({ kind: "magic-context", note: request.agent, provider: reply.provider, model: reply.model, usage });
  return { text: textOf(reply.content), cutOff: stopReason === "length", usage: usageOf(usage) };
}
