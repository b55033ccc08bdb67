import { messageOf } from "../basics/errors.ts";
import type { Env } from "../config/paths.ts";
import { redact } from "../secrets/redact.ts";
import { LocalEmbedder } from "./local.ts";
import type { Embedder, EmbeddingSettings } from "./port.ts";
import { endpointEmbedder } from "./remote.ts";

/** Undefined when embeddings are off. Nothing starts until the first text. */
export function createEmbedder(settings: EmbeddingSettings, env: Env = process.env): Embedder | undefined {
  if (settings.provider === "off") return undefined;
  return settings.provider === "local" ? new LocalEmbedder(settings.model, env) : endpointEmbedder(settings);
}

/** Vectors are compared only under one such name. */
export const modelName = ({ provider, model }: EmbeddingSettings): string => `${model} (${provider})`;

export interface EmbeddingCheck {
  ok: boolean;
  /** What was found, or what went wrong and what to do about it. */
  text: string;
}

/** Really embeds one sentence. A local model that is missing is downloaded. */
export async function checkEmbedding(settings: EmbeddingSettings, env: Env = process.env): Promise<EmbeddingCheck> {
  const embedder = createEmbedder(settings, env);
  if (!embedder) return { ok: true, text: "Embeddings are off; search goes by keywords." };
  try {
    const [vector = []] = await embedder.embed(["Does search by meaning work?"]);
    return { ok: true, text: `${modelName(settings)} returned ${vector.length} dimensions.` };
  } catch (error) {
    return { ok: false, text: redact(messageOf(error)) };
  } finally {
    embedder.close();
  }
}
