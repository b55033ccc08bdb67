// The host's /compact can only ask a model, so it is given one that runs in this process and says our summary.
import { catchUp } from "@magic-context/core";
import type { Config } from "@opencode-ai/sdk/v2";
import { dialect, type OpenCodeMessage } from "./dialect.ts";
import type { Parts } from "./sessions.ts";

const PROVIDER = "magic-context";
const MODEL = "compaction";

/** The host's SDK puts the options of a request into its body. */
async function echoSummary(_url: unknown, { body }: RequestInit): Promise<Response> {
  const { contextSummary: content } = JSON.parse(String(body));
  if (!content) {
    const message = "Magic Context has no summary to give. Its model serves /compact alone; choose another to chat.";
    return Response.json({ error: { message } }, { status: 400 });
  }
  const chunk = { choices: [{ index: 0, delta: { role: "assistant", content }, finish_reason: "stop" }] };
  return new Response(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`, {
    headers: { "content-type": "text/event-stream" },
  });
}

export function configureCompaction(config: Config): void {
  config.compaction = { ...config.compaction, auto: false, prune: false };
  if (config.disabled_providers?.includes(PROVIDER)) return;
  const provider = {
    name: "Magic Context",
    npm: "@ai-sdk/openai-compatible",
    options: { baseURL: "http://magic-context.invalid", fetch: echoSummary },
    models: { [MODEL]: { name: "For /compact only", tool_call: false, limit: { context: 32_000, output: 4000 } } },
  };
  // With no model chosen, the host falls back on a provider that its config names. So ours leaves the config once the
  // host has loaded it, which ends with a look at its `blacklist`. Should it stay, its error says what to do.
  const leaving = {
    get blacklist(): undefined {
      return void delete config.provider?.[PROVIDER];
    },
  };
  config.provider = { ...config.provider, [PROVIDER]: Object.setPrototypeOf(provider, leaving) };
  config.enabled_providers &&= [...config.enabled_providers, PROVIDER];
  config.agent = { ...config.agent, compaction: { ...config.agent?.compaction, model: `${PROVIDER}/${MODEL}` } };
}

/** A compaction passes through three hooks, in the order of these methods. */
export function createCompaction({ sessions, calls }: Parts) {
  /** By session, the messages that its compaction replaces. */
  const replacing = new Map<string, readonly OpenCodeMessage[]>();

  return {
    async onStart(sessionId: string): Promise<void> {
      replacing.set(sessionId, []);
      await catchUp(await sessions.open(sessionId), sessions.pagesOf(sessionId));
    },

    /** True if these are the messages that are to be replaced, and no request of the agent's. */
    onMessages(sessionId: string, messages: readonly OpenCodeMessage[]): boolean {
      if (replacing.has(sessionId)) replacing.set(sessionId, messages);
      return replacing.has(sessionId);
    },

    /** `modelId` is the session's, and `providerId` that of the model which is asked. */
    async onParams(sessionId: string, modelId: string, providerId: string, options: object): Promise<void> {
      const replaced = replacing.get(sessionId);
      replacing.delete(sessionId);
      if (!replaced || providerId !== PROVIDER) return;
      const session = await sessions.open(sessionId);
      const lastKey = replaced.flatMap(dialect.read).at(-1)?.key;
      const keptFromTag = (session.view.history.path.findLast(({ row }) => row.key === lastKey)?.tag ?? 0) + 1;
      const model = (await calls.find(modelId)) ?? { id: modelId };
      Object.assign(options, { contextSummary: session.summaryForHost(model, keptFromTag).summary });
    },

    onIdle: (sessionId: string): void => void replacing.delete(sessionId),
  };
}
