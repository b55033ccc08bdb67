// What the user sees in the chat.
import type { LLMPredictionFragment, PredictionLoopHandlerController } from "@lmstudio/sdk";
import { messageOf, type Notice, opening, stripTagEchoes } from "@magic-context/core";

export type Controller = PredictionLoopHandlerController;
type Block = ReturnType<Controller["createContentBlock"]>;

const BAR_CELLS = 12;
const ERROR_CHARS = 400;

export const shortError = (error: unknown): string => opening(messageOf(error), ERROR_CHARS);

/** A status line is never part of the chat's history. */
export function say(ctl: Controller, text: string, level: Notice["level"] = "warning"): void {
  ctl.createStatus({ status: level === "warning" ? "error" : "done", text });
}

export function bar(share: number): string {
  return "█".repeat(Math.round(Math.min(1, share || 0) * BAR_CELLS)).padEnd(BAR_CELLS, "░");
}

/** One prediction, as it arrives. */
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
