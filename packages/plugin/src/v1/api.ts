import type { PluginInput } from "@opencode-ai/plugin";
import type { OpenCodeMessage } from "./dialect.ts";

type Method = "GET" | "POST" | "PATCH" | "DELETE";

/** The client that plugins are given has no method for several of the server's routes, but its transport has. */
interface Transport {
  request(options: { method: Method; url: string; body?: object }): Promise<{
    data?: unknown;
    error?: unknown;
    response: Response;
  }>;
}

/** What went wrong, out of one of the host's error objects. */
export function errorText(error: unknown): string {
  const { name, message, data } = Object(error);
  return data?.message ?? message ?? name ?? JSON.stringify(error);
}

/** OpenCode's HTTP API, for the folder that the plugin was loaded in. */
export class Api {
  #transport: Transport;

  constructor(client: PluginInput["client"]) {
    this.#transport = (client as unknown as { _client: Transport })._client;
  }

  /** Rejects unless the host reports success. */
  async call<T>(method: Method, url: string, body?: object): Promise<T> {
    const { data, error, response } = await this.#transport.request({ method, url, body });
    if (!response.ok) {
      throw new Error(`OpenCode answered ${method} ${url} with ${response.status}: ${errorText(error)}`);
    }
    return data as T;
  }

  /** Oldest first: the newest `limit`, or all of them. */
  messages(sessionId: string, limit?: number): Promise<OpenCodeMessage[]> {
    return this.call("GET", `/session/${sessionId}/message${limit ? `?limit=${limit}` : ""}`);
  }
}
