import type { LLM, LLMGeneratorHandle, LLMPredictionStats, LMStudioClient } from "@lmstudio/sdk";
import type { Completion, CompletionRequest, Model, Usage } from "@magic-context/core";

/** A loaded model, or another plugin that stands for one and can neither count tokens nor name its window. */
export type Source = LLM | LLMGeneratorHandle;

export const isModel = (source: Source): source is LLM => "countTokens" in source;

export const modelIdOf = (identifier: string): string => `lmstudio/${identifier}`;

export async function describeSource(source: Source): Promise<Model> {
  const id = modelIdOf(source.identifier);
  if (!isModel(source)) return { id };
  return { id, windowTokens: await source.getContextLength(), reads: source.vision ? ["image/"] : [] };
}

export const usageOf = ({ promptTokensCount = 0, predictedTokensCount = 0 }: LLMPredictionStats): Usage => ({
  input: promptTokensCount,
  output: predictedTokensCount,
  cacheRead: 0,
  cacheWrite: 0,
});

/** The app reports these as the end of a prediction, not as an error. */
export function throwIfFailed({ stopReason }: LLMPredictionStats): void {
  if (stopReason === "failed") throw new Error("The model's engine failed.");
  if (stopReason === "modelUnloaded") throw new Error("The model was unloaded.");
}

/** Never loads one, which could push the chat's model out of memory. The handle has none of a chat's own settings. */
export async function findLoaded(client: LMStudioClient, id: string): Promise<LLM | undefined> {
  const loaded = await client.llm.listLoaded();
  return loaded.find(({ identifier, modelKey }) => [identifier, modelKey].map(modelIdOf).includes(id));
}

export async function complete(client: LMStudioClient, request: CompletionRequest): Promise<Completion> {
  const { system, prompt, attachments = [], maxOutputTokens: maxTokens, signal } = request;
  const model = await findLoaded(client, request.model);
  if (!model) throw new Error(`${request.model} is not loaded`);
  const images = await Promise.all(
    attachments.map(({ name = "image", data = "" }) => client.files.prepareImageBase64(name, data)),
  );
  const { nonReasoningContent, stats } = await model.respond(
    [...(system ? [{ role: "system" as const, content: system }] : []), { role: "user", content: prompt, images }],
    { maxTokens, signal, contextOverflowPolicy: "stopAtLimit" },
  );
  signal.throwIfAborted();
  throwIfFailed(stats);
  const cutOff = ["maxPredictedTokensReached", "contextLengthReached"].includes(stats.stopReason);
  return { text: nonReasoningContent, cutOff, usage: usageOf(stats) };
}
