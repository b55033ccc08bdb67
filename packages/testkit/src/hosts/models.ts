import type { FormatName } from "../provider/formats/format.ts";
import type { HostOptions, ModelSize } from "./driver.ts";

export interface Model {
  id: string;
  windowTokens: number;
  outputTokens: number;
}

export interface Catalog extends Record<ModelSize, Model> {
  providerId: string;
  format: FormatName;
}

export const DOLLARS_PER_MILLION = { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 };

/** Hosts choose cache marks and signature handling by a model's name. */
const MODEL_IDS: Record<FormatName, string> = {
  anthropic: "claude-scripted",
  responses: "o-scripted",
  chat: "chat-scripted",
  gemini: "gemini-3-scripted",
};

export function catalogOf(options: Omit<HostOptions, "providerUrl">): Catalog {
  const { format = "anthropic", providerId = "scripted", windowTokens = 200_000 } = options;
  const model = (id: string, windowTokens: number): Model => ({
    id,
    windowTokens,
    outputTokens: Math.min(32_000, Math.floor(windowTokens / 8)),
  });
  return {
    format,
    providerId,
    large: model(options.modelId ?? MODEL_IDS[format], windowTokens),
    small: model(`${MODEL_IDS[format]}-small`, options.smallWindowTokens ?? Math.floor(windowTokens / 4)),
  };
}
