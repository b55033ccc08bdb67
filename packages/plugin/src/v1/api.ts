import type { PluginInput } from "@opencode-ai/plugin";
import type { Agent, Part, Provider, Session } from "@opencode-ai/sdk/v2";
import type { Toast } from "../toasts.ts";
import type { OpenCodeMessage } from "./dialect.ts";

type Reply = Promise<{ data?: unknown; error?: unknown; response: Response }>;

/** What went wrong, out of one of the host's error objects. */
export function errorText(error: unknown): string {
  const { name, message, data } = Object(error);
  return data?.message ?? message ?? name ?? JSON.stringify(error);
}

async function dataOf<T>(reply: Reply): Promise<T> {
  const { data, error, response } = await reply;
  if (!response.ok) throw new Error(`OpenCode answered with ${response.status}: ${errorText(error)}`);
  return data as T;
}

export type Api = ReturnType<typeof createApi>;

/** OpenCode's HTTP API. The client that plugins are given has older types than the server, hence the casts. */
export function createApi(client: PluginInput["client"]) {
  const { session, config, app, tui } = client;
  const at = (id: string, body?: object) => ({ path: { id }, body: body as never });
  /** The client has no method for these routes, so they go by its private transport. No request depends on them. */
  const atMessage = async (method: string, sessionId: string, path: string, body?: object): Promise<void> =>
    dataOf(Object(client)._client.request({ method, url: `/session/${sessionId}/message/${path}`, body }));

  return {
    agents: () => dataOf<Agent[]>(app.agents()),
    providers: () => dataOf<{ providers: Provider[] }>(config.providers()),
    showToast: (body: Toast) => dataOf(tui.showToast({ body })),
    sessions: (query: object) => dataOf<Session[]>(session.list({ query })),
    session: (id: string) => dataOf<Session>(session.get(at(id))),
    /** Undefined if the host fails to say. */
    async hasSession(id: string): Promise<boolean | undefined> {
      const { ok, status } = (await session.get(at(id))).response;
      return ok || status === 404 ? ok : undefined;
    },
    create: (body: object) => dataOf<Session>(session.create({ body })),
    remove: (id: string) => dataOf(session.delete(at(id))),
    abort: (id: string) => dataOf(session.abort(at(id))),
    prompt: (id: string, body: object) => dataOf<OpenCodeMessage>(session.prompt(at(id, body))),
    promptAsync: (id: string, body: object) => dataOf(session.promptAsync(at(id, body))),
    /** Oldest first: the newest `limit`, or all of them. */
    messages: (id: string, limit?: number) =>
      dataOf<OpenCodeMessage[]>(session.messages({ path: { id }, query: { limit } })),
    message: (id: string, messageID: string) => dataOf<OpenCodeMessage>(session.message({ path: { id, messageID } })),
    removeMessage: (id: string, messageId: string) => atMessage("DELETE", id, messageId),
    savePart: (part: Part) => atMessage("PATCH", part.sessionID, `${part.messageID}/part/${part.id}`, part),
    removePart: (part: Part) => atMessage("DELETE", part.sessionID, `${part.messageID}/part/${part.id}`),
  };
}
