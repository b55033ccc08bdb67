import * as z from "zod/mini";
import { messageOf } from "../basics/errors.ts";
import { REDACTED } from "../secrets/mark.ts";
import { opening } from "../text/clip.ts";
import type { Embedder, EmbeddingSettings } from "./port.ts";

const TIMEOUT_MS = 60_000;
const SHORTEST_RETRY_CHARS = 200;

const replySchema = z.object({
  data: z.array(z.object({ index: z.optional(z.number()), embedding: z.array(z.number()).check(z.minLength(1)) })),
});

/** Any server that has OpenAI's `/embeddings`. */
export function endpointEmbedder({ endpoint = "", model, api_key: key }: EmbeddingSettings): Embedder {
  const closing = new AbortController();

  async function request(url: URL, input: readonly string[]): Promise<number[][]> {
    const response = await fetch(url, {
      method: "POST",
      headers: { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) },
      body: JSON.stringify({ model, input }),
      redirect: "error",
      signal: AbortSignal.any([closing.signal, AbortSignal.timeout(TIMEOUT_MS)]),
    });
    if (!response.ok) {
      const reason = await response.text();
      // A model with a short window refuses a dense passage, which would hold up all that follow it.
      const longest = Math.max(...input.map(({ length }) => length));
      const isTooLong = response.status !== 429 && /too (?:long|large)|context|tokens/i.test(reason);
      const halved = input.map((text) => opening(text, longest >> 1));
      if (isTooLong && longest > SHORTEST_RETRY_CHARS) return request(url, halved);
      const shown = opening(key ? reason.replaceAll(key, REDACTED) : reason, 200);
      throw new Error(`it answered ${response.status}: ${shown}`);
    }
    const data = z.safeParse(replySchema, await response.json()).data?.data;
    if (data?.length !== input.length) throw new Error("its reply does not hold one embedding for each text");
    return data.sort((a, b) => (a.index ?? 0) - (b.index ?? 0)).map(({ embedding }) => embedding);
  }

  return {
    ready: true,
    async embed(texts) {
      const url = new URL(endpoint);
      url.pathname = url.pathname.replace(/(?:\/embeddings)?\/*$/, "/embeddings");
      return request(url, texts).catch((error) => {
        const reason = messageOf(error.cause ?? error) || messageOf(error);
        throw new Error(`Embedding at ${url.host} failed: ${reason}. Check the \`embedding\` settings.`);
      });
    },
    close: () => closing.abort(),
  };
}
