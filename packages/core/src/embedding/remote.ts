import * as z from "zod/mini";
import { messageOf } from "../basics/errors.ts";
import { REDACTED } from "../secrets/mark.ts";
import { opening } from "../text/clip.ts";
import type { Embedder, EmbeddingSettings } from "./port.ts";

const TIMEOUT_MS = 60_000;
const SHORTEST_RETRY_CHARS = 200;

/** How servers refuse a request for what it holds. Some crash on it instead, and say why. */
const REFUSED_STATUSES = [400, 413, 422];
const TOO_MUCH = /too (?:long|large|many)|context|tokens|batch/i;

/** The server may take the same texts in smaller requests. */
class TooMuch extends Error {}

const replySchema = z.object({
  data: z.array(z.object({ index: z.optional(z.number()), embedding: z.array(z.number()).check(z.minLength(1)) })),
});

/** Any server that has OpenAI's `/embeddings`. */
export function endpointEmbedder({ endpoint = "", model, api_key: key }: EmbeddingSettings): Embedder {
  const closing = new AbortController();
  /** Lowered once smaller requests have passed where a larger one did not. */
  let mostTexts = Number.POSITIVE_INFINITY;
  let shortenings = 0;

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
      const saysTooMuch = response.status !== 429 && TOO_MUCH.test(reason);
      if (input.length > 1 && (saysTooMuch || REFUSED_STATUSES.includes(response.status))) throw new TooMuch();
      // A model with a short window refuses a dense passage, which would hold up all that follow it.
      const [text = ""] = input;
      if (saysTooMuch && text.length > SHORTEST_RETRY_CHARS) {
        shortenings++;
        return request(url, [opening(text, text.length >> 1)]);
      }
      const shown = opening(key ? reason.replaceAll(key, REDACTED) : reason, 200);
      throw new Error(`it answered ${response.status}: ${shown}`);
    }
    const data = z.safeParse(replySchema, await response.json()).data?.data;
    if (data?.length !== input.length) throw new Error("its reply does not hold one embedding for each text");
    return data.sort((a, b) => (a.index ?? 0) - (b.index ?? 0)).map(({ embedding }) => embedding);
  }

  async function inBatches(url: URL, texts: readonly string[]): Promise<number[][]> {
    if (texts.length > mostTexts) return inTwo(url, texts, mostTexts);
    try {
      return await request(url, texts);
    } catch (error) {
      if (!(error instanceof TooMuch)) throw error;
      const half = Math.ceil(texts.length / 2);
      const shorteningsBefore = shortenings;
      const vectors = await inTwo(url, texts, half);
      // If a text had to be shortened, that was the cause, and not their number.
      if (shortenings === shorteningsBefore) mostTexts = Math.min(mostTexts, half);
      return vectors;
    }
  }

  async function inTwo(url: URL, texts: readonly string[], firstCount: number): Promise<number[][]> {
    const first = await inBatches(url, texts.slice(0, firstCount));
    return [...first, ...(await inBatches(url, texts.slice(firstCount)))];
  }

  return {
    ready: true,
    async embed(texts) {
      const url = new URL(endpoint);
      url.pathname = url.pathname.replace(/(?:\/embeddings)?\/*$/, "/embeddings");
      return inBatches(url, texts).catch((error) => {
        const reason = messageOf(error.cause ?? error) || messageOf(error);
        throw new Error(`Embedding at ${url.host} failed: ${reason}. Check the \`embedding\` settings.`);
      });
    },
    close: () => closing.abort(),
  };
}
