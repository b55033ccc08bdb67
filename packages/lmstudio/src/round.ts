import {
  type Chat,
  type LLMActBaseOpts,
  type LLMPredictionFragment,
  type LLMTool,
  type PredictionResult,
  type ToolCallRequest,
  unimplementedRawFunctionTool,
} from "@lmstudio/sdk";
import { stripTagEchoes } from "@magic-context/core";
import { bar } from "./commands.ts";
import { isModel, type Source, throwIfFailed } from "./models.ts";
import type { Controller } from "./runtime.ts";

type Block = ReturnType<Controller["createContentBlock"]>;

/** What the user sees of one prediction. */
export class Drawing {
  text = "";
  isBlank = true;
  #ctl: Controller;
  #answer: Block | undefined;
  #thinking: Block | undefined;
  #progress: ReturnType<Controller["createStatus"]> | undefined;

  constructor(ctl: Controller) {
    this.#ctl = ctl;
  }

  answerBlock(): Block {
    this.#endThinking();
    this.#answer ??= this.#ctl.createContentBlock();
    return this.#answer;
  }

  progress(text: string): void {
    this.#progress ??= this.#ctl.createStatus({ status: "loading", text });
    this.#progress.setText(text);
  }

  #endProgress(): void {
    this.#progress?.remove();
    this.#progress = undefined;
  }

  /** Reasoning has a block of its own, which stays out of the history. Its markers are not shown. */
  add({ content, reasoningType, isStructural, tokensCount, containsDrafted }: LLMPredictionFragment): void {
    const isThought = reasoningType === "reasoning";
    const begun = isThought ? this.#thinking : this.#answer;
    if (isStructural || !(isThought || reasoningType === "none") || !(begun || content.trim())) return;
    this.#endProgress();
    this.isBlank = false;
    if (isThought) {
      this.#thinking ??= this.#ctl.createContentBlock({ includeInContext: false, style: { type: "thinking" } });
    } else this.text += content;
    const block = isThought ? this.#thinking : this.answerBlock();
    block?.appendText(content, { tokensCount, fromDraftModel: containsDrafted });
  }

  end(): void {
    this.#endProgress();
    this.#endThinking();
    const text = stripTagEchoes(this.text);
    if (text !== this.text) this.#answer?.replaceText(text);
  }

  #endThinking(): void {
    this.#thinking?.setStyle({ type: "thinking", ended: true });
    this.#thinking = undefined;
  }
}

export interface Round {
  requests: ToolCallRequest[];
  /** Why a call could not be read as one at all. */
  malformed?: string;
  stats?: PredictionResult["stats"];
}

/**
 * One prediction. `act` would loop on its own copy of the chat, which we could not fold, but it stops after a round in
 * which a tool has no implementation, or in which no call got a result.
 */
export async function predict(
  source: Source,
  chat: Chat,
  definitions: readonly LLMTool[],
  drawing: Drawing,
  signal: AbortSignal,
): Promise<Round> {
  const round: Round = { requests: [] };
  const tools = definitions.map(({ function: { name, description = "", parameters } }) =>
    unimplementedRawFunctionTool({ name, description, parametersJsonSchema: parameters }),
  );
  let result: PredictionResult | undefined;
  const options: LLMActBaseOpts<unknown> = {
    signal,
    onPromptProcessingProgress: (_round, share) => drawing.progress(`Reading the prompt ${bar(share)}`),
    onToolCallRequestNameReceived: (_round, _call, name) => drawing.progress(`Writing a call to ${name}`),
    onPredictionFragment: (fragment) => drawing.add(fragment),
    onMessage: (message) => round.requests.push(...message.getToolCallRequests()),
    handleInvalidToolRequest(error, request) {
      if (!request) round.malformed = error.message;
    },
  };
  const acting = isModel(source)
    ? source.act(chat, tools, {
        ...options,
        // By default the app cuts the middle of a long chat, and tells nobody.
        contextOverflowPolicy: "stopAtLimit",
        onPredictionCompleted(completed) {
          result = completed;
        },
      })
    : source.act(chat, tools, options);
  await acting.finally(() => drawing.end());
  if (!result) return round;
  const { stats, modelInfo, loadConfig: loadModelConfig, predictionConfig } = result;
  throwIfFailed(stats);
  const { path: indexedModelIdentifier, identifier } = modelInfo;
  if (drawing.text || round.requests.length > 0) {
    drawing
      .answerBlock()
      .attachGenInfo({ indexedModelIdentifier, identifier, loadModelConfig, predictionConfig, stats });
  }
  return { ...round, stats };
}
