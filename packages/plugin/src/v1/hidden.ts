import { Cancelled, type Completion, ProviderError, retryAfterMsOf } from "@magic-context/core";
import type { Session as HostSession, Model } from "@opencode-ai/sdk/v2";
import { HIDDEN_AGENT, type HiddenSessions } from "../hidden-calls.ts";
import { type HostModel, usageOf, variantFor } from "../models.ts";
import { type Api, errorText } from "./api.ts";
import { type OpenCodeMessage, textOf } from "./dialect.ts";

const MOST_SESSIONS_LISTED = 10_000;
const ANTHROPIC_SDKS = ["@ai-sdk/anthropic", "@ai-sdk/google-vertex/anthropic"];
/** Lists leave out any session that has a parent, whether or not that exists. */
const NO_PARENT = "ses_magic_context";

/** Which of our agents a session was made for, if any. */
export const hiddenAgentOf = ({ parentID, metadata }: HostSession): unknown => parentID && metadata?.[HIDDEN_AGENT];

/** The host goes by the older field only where a model lists no tiers. */
function tiersOf({ tiers = [], experimentalOver200K: over }: Model["cost"]): HostModel["tiers"] {
  return tiers.length === 0 && over ? [{ ...over, tier: { size: 200_000 } }] : tiers;
}

const hostModelOf = ({ api, options, variants = {}, capabilities, ...model }: Model): HostModel => ({
  ...model,
  apiId: api.id,
  api: ANTHROPIC_SDKS.includes(api.npm) ? "anthropic" : undefined,
  tiers: tiersOf(model.cost),
  takesBreakpoint: ANTHROPIC_SDKS.includes(api.npm),
  cacheTtl: Object(options.cacheControl).ttl,
  variants: Object.keys(variants),
  reads: (kind) => capabilities.input[kind],
  asksToDropThinking:
    [...ANTHROPIC_SDKS, "@ai-sdk/amazon-bedrock"].includes(api.npm) &&
    api.id.includes("claude-") &&
    !/"blockBinding":false|"prefixMismatchBehavior":"error"/.test(JSON.stringify([options, variants])),
});

function completionOf(reply: OpenCodeMessage): Completion {
  const { info } = reply;
  // For a call that was cancelled, the host may return our own prompt.
  if (info.role !== "assistant" || info.error?.name === "MessageAbortedError") throw new Cancelled();
  if (info.error?.name === "APIError") {
    const { statusCode = "", message, responseHeaders } = info.error.data;
    throw new ProviderError(`${statusCode} ${message}`.trim(), retryAfterMsOf(responseHeaders));
  }
  if (info.error) throw new Error(errorText(info.error));
  if (!info.finish) throw new Error("the model gave no reply");
  return { text: textOf(reply), cutOff: info.finish === "length", usage: usageOf(info.tokens) };
}

export const hiddenSessionsOf = (api: Api): HiddenSessions => ({
  models: async () => (await api.providers()).providers.flatMap(({ models }) => Object.values(models).map(hostModelOf)),
  create: async ({ sessionId = NO_PARENT }, label) => (await api.create({ ...label, parentID: sessionId })).id,
  interrupt: api.abort,
  remove: api.remove,
  removesSafely: false,

  async ask(id, { prompt, attachments = [], thinkingLevel }, model) {
    const files = attachments.map(({ mime, name, data }) => ({
      type: "file",
      mime,
      filename: name,
      url: `data:${mime};base64,${data}`,
    }));
    const reply = await api.prompt(id, {
      agent: HIDDEN_AGENT,
      model: { providerID: model.providerID, modelID: model.id },
      variant: variantFor(model, thinkingLevel),
      parts: [...files, { type: "text", text: prompt }],
    });
    return completionOf(reply);
  },

  async list() {
    const found = await api.sessions({ scope: "project", search: HIDDEN_AGENT, limit: MOST_SESSIONS_LISTED });
    return found.map((session) => ({ id: session.id, agent: hiddenAgentOf(session), updatedAt: session.time.updated }));
  },
});

/**
 * Makes `text` the whole system prompt. No hook runs between the last plugin's and the host's use of the array, so the
 * two methods that the host reads it with are pinned. Were it read otherwise, later plugins could add to it.
 */
export function replaceSystem(system: string[], text: string): void {
  const own = text ? [text] : [];
  system.splice(0, system.length, ...own);
  Object.assign(system, { map: own.map.bind(own), join: own.join.bind(own) });
}
