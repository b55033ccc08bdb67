import type { Model } from "@magic-context/core";
import { parseDurationMs } from "@magic-context/core/config/duration";
import { reasoningRuleOf } from "@magic-context/core/providers/model";
import type { Model as HostModel, Provider } from "@opencode-ai/sdk/v2";
import { mimeTypesOf, modelIdOf, pricesOf } from "../common.ts";
import type { Api } from "./api.ts";

const ANTHROPIC_SDKS = ["@ai-sdk/anthropic", "@ai-sdk/google-vertex/anthropic"];

/** The host itself sends `drop_block` for such a Claude, through these SDKs, unless its config says otherwise. */
function dropsStaleThinking({ api, options, variants }: HostModel): boolean {
  return (
    (ANTHROPIC_SDKS.includes(api.npm) || api.npm === "@ai-sdk/amazon-bedrock") &&
    api.id.includes("claude-") &&
    reasoningRuleOf({ id: api.id }) === "bound" &&
    !/"blockBinding":false|"prefixMismatchBehavior":"error"/.test(JSON.stringify([options, variants]))
  );
}

export function modelOf(model: HostModel): Model {
  const { limit, cost, capabilities, options } = model;
  const { ttl } = Object(options.cacheControl);
  return {
    id: modelIdOf(model),
    api: ANTHROPIC_SDKS.includes(model.api.npm) ? "anthropic" : undefined,
    // The host writes zero for a limit that it does not know.
    windowTokens: limit.context || undefined,
    inputTokens: limit.input || undefined,
    outputTokens: limit.output || undefined,
    prices: pricesOf(cost),
    cacheTtlMs: ttl ? parseDurationMs(ttl) : undefined,
    reads: mimeTypesOf((kind) => capabilities.input[kind]),
    dropsStaleThinking: dropsStaleThinking(model),
  };
}

/** The models that the user can call. The host loads its plugins afresh when they change. */
export class Catalog {
  #api: Api;
  #models = new Map<string, HostModel>();

  constructor(api: Api) {
    this.#api = api;
  }

  async find(id: string): Promise<HostModel | undefined> {
    if (!this.#models.has(id)) {
      const { providers } = await this.#api.call<{ providers: Provider[] }>("GET", "/config/providers");
      for (const provider of providers) {
        for (const [name, model] of Object.entries(provider.models)) this.#models.set(`${provider.id}/${name}`, model);
      }
    }
    return this.#models.get(id);
  }
}
