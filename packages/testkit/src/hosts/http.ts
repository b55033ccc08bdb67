import { type IncomingMessage, type RequestOptions, request } from "node:http";
import { text } from "node:stream/consumers";

export interface HttpReply {
  ok: boolean;
  status: number;
  text: string;
}

/** Waits for the reply however long it takes. `fetch` gives up after five minutes, and a turn can take longer. */
export async function sendPatiently(url: string, options: RequestOptions, body?: string): Promise<HttpReply> {
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    request(url, options, resolve).on("error", reject).end(body);
  });
  const status = response.statusCode ?? 0;
  return { ok: status >= 200 && status < 300, status, text: await text(response) };
}
