import type { Session } from "@magic-context/core";
import type { Config } from "@opencode-ai/sdk/v2";
import { dialect, type OpenCodeMessage } from "./dialect.ts";
import { askedModelId, lastAsked, type Parts } from "./requests.ts";

const PROVIDER = "magic-context";
const MODEL = "compaction";

/** The host's /compact can only ask a model, so it is given one that runs in this process and says our summary. */
export class HostCompaction {
  #parts: Parts;
  #starting = new Map<string, { session: Session; modelId: string }>();
  #summaries = new Map<string, string>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  configure(config: Config): void {
    config.compaction = { ...config.compaction, auto: false, prune: false };
    if (config.disabled_providers?.includes(PROVIDER)) return;
    const provider = {
      name: "Magic Context",
      npm: "@ai-sdk/openai-compatible",
      options: { baseURL: "http://magic-context.invalid", fetch: (_: unknown, init: RequestInit) => this.#reply(init) },
      models: { [MODEL]: { name: "For /compact only", tool_call: false, limit: { context: 32_000, output: 4000 } } },
    };
    // With no model chosen, the host falls back on a provider that its config names. So ours leaves the config once
    // the host has loaded it, which ends with a look at its `blacklist`.
    const leaving = {
      get blacklist(): undefined {
        return void delete config.provider?.[PROVIDER];
      },
    };
    config.provider = { ...config.provider, [PROVIDER]: Object.setPrototypeOf(provider, leaving) };
    config.enabled_providers &&= [...config.enabled_providers, PROVIDER];
    config.agent = { ...config.agent, compaction: { ...config.agent?.compaction, model: `${PROVIDER}/${MODEL}` } };
  }

  async onStart(sessionId: string): Promise<void> {
    const { api, sessions } = this.#parts;
    const [session, history] = await Promise.all([sessions.open(sessionId), api.messages(sessionId)]);
    const asked = lastAsked(history);
    session.observe(history.flatMap(dialect.read), { whole: true });
    if (asked) this.#starting.set(sessionId, { session, modelId: askedModelId(asked.info) });
    // In case the host has nothing to replace, and so does not say for which session it calls `onMessages`.
    if (asked) await this.#summarise(sessionId, 1);
  }

  /** True if these are the messages that a compaction is about to replace, and no request of the agent's. */
  async onMessages(sessionId: string, replaced: readonly OpenCodeMessage[]): Promise<boolean> {
    const path = this.#starting.get(sessionId)?.session.history.path;
    if (!path) return false;
    const lastKey = replaced.flatMap(dialect.read).at(-1)?.key;
    await this.#summarise(sessionId, (path.findLast(({ row }) => row.key === lastKey)?.tag ?? 0) + 1);
    this.#starting.delete(sessionId);
    return true;
  }

  onIdle(sessionId: string): void {
    this.#starting.delete(sessionId);
    this.#summaries.delete(sessionId);
  }

  async #summarise(sessionId: string, keptFromTag: number): Promise<void> {
    const starting = this.#starting.get(sessionId);
    if (!starting) return;
    const model = (await this.#parts.models.find(starting.modelId)) ?? { id: starting.modelId };
    this.#summaries.set(sessionId, starting.session.summaryForHost(model, keptFromTag).summary);
  }

  async #reply({ headers }: RequestInit): Promise<Response> {
    const sessionId = new Headers(headers).get("x-session-affinity") ?? "";
    const content = this.#summaries.get(sessionId);
    this.onIdle(sessionId);
    if (!content) {
      const message = "Magic Context has no summary to give. Its model serves /compact alone; choose another to chat.";
      return Response.json({ error: { message } }, { status: 400 });
    }
    const chunk = { choices: [{ index: 0, delta: { role: "assistant", content }, finish_reason: "stop" }] };
    return new Response(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`, {
      headers: { "content-type": "text/event-stream" },
    });
  }
}
