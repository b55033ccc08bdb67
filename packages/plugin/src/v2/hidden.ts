import type { ModelInfo } from "@opencode/client";
import { HIDDEN_AGENT, type HiddenCalls, type HiddenSessions } from "../hidden-calls.ts";
import { type HostModel, modelIdOf, usageOf, variantFor } from "../models.ts";
import type { Context, HostRequest } from "./api.ts";
import { textIn } from "./dialect.ts";

const MOST_SESSIONS_LISTED = 200;
/** The host's packages for providers that can be told to discard stale thinking. */
const CLAUDE_PACKAGES = /anthropic|messages$|bedrock/;

const hostModelOf = ({ cost, settings, variants, capabilities, ...model }: ModelInfo): HostModel => ({
  ...model,
  apiId: model.modelID,
  cost: cost.find(({ tier }) => !tier),
  tiers: cost.flatMap(({ tier, ...prices }) => (tier ? { ...prices, tier } : [])),
  takesBreakpoint: /claude/i.test(modelIdOf(model)),
  cacheTtl: settings?.cache?.ttl,
  variants: variants.map(({ id }) => id),
  reads: (kind) => capabilities.input.includes(kind),
  asksToDropThinking:
    CLAUDE_PACKAGES.test(model.package ?? "") &&
    !/"prefix_mismatch_behavior":"error"/.test(JSON.stringify([settings, variants])),
});

export const hiddenSessionsOf = ({ session, model }: Context): HiddenSessions => ({
  models: async () => (await model.list()).data.map(hostModelOf),
  interrupt: (sessionID) => session.interrupt({ sessionID }),
  remove: (sessionID) => session.remove({ sessionID }),
  removesSafely: true,

  async create({ sessionId, thinkingLevel }, label, chosen) {
    const model = { providerID: chosen.providerID, id: chosen.id, variant: variantFor(chosen, thinkingLevel) };
    return (await session.create({ ...label, parentID: sessionId, model })).id;
  },

  async ask(sessionID, { agent, prompt, attachments, signal }) {
    const files = attachments?.map(({ mime, name, data }) => ({ name, uri: `data:${mime};base64,${data}` }));
    await session.prompt({ sessionID, text: prompt, files, metadata: { [HIDDEN_AGENT]: agent } });
    await session.wait({ sessionID });
    signal.throwIfAborted();
    const reply = (await session.context({ sessionID })).find((message) => message.type === "assistant");
    if (!reply?.tokens || reply.error) throw new Error(reply?.error?.message ?? "the model gave no reply");
    return { text: textIn(reply.content), cutOff: reply.finish === "length", usage: usageOf(reply.tokens) };
  },

  async list() {
    const { data } = await session.list({ search: HIDDEN_AGENT, limit: MOST_SESSIONS_LISTED });
    return data.map(({ id, metadata, time }) => ({ id, agent: metadata?.[HIDDEN_AGENT], updatedAt: time.updated }));
  },
});

/**
 * Makes the host's request the call's own. Throws to stop the host going on, as it does after a reply is cut off, and
 * after a restart with the calls that were cut short.
 */
export function shapeCall(calls: HiddenCalls, request: HostRequest): void {
  const call = calls.requestIn(request.sessionID);
  if (!call || request.messages.some(({ role }) => role === "assistant")) throw new Error("The call has ended.");
  call.signal.throwIfAborted();
  request.system = call.system ? [{ type: "text", text: call.system }] : [];
  request.messages = request.messages.filter(({ metadata }) => metadata?.[HIDDEN_AGENT]);
  request.tools = {};
  request.options.maxTokens &&= Math.min(request.options.maxTokens, call.maxOutputTokens);
}
