import type { Chat, LLMTool } from "@lmstudio/sdk";
import {
  described,
  estimateTokens,
  type Model,
  messageOf,
  parseOverflow,
  type Session,
  sumOf,
} from "@magic-context/core";
import { chatOf, type Messages } from "./chat.ts";
import { isModel, type Source } from "./models.ts";
import { predict, type Round } from "./prediction.ts";
import { type Controller, type Drawing, say, shortError } from "./screen.ts";
import { dialect, type Item } from "./transcript.ts";

const SHORTEST: Messages = { records: [], tail: [{ key: "", role: "user", time: 0, text: "." }] };

/** What is the same for every request of a reply. */
interface Frame {
  session: Session | undefined;
  model: Model;
  system: string;
  definitions: LLMTool[];
}

/** Gets each request of a reply through: made to fit by the model's own count, and sent again where that is safe. */
export class Requests {
  #ctl: Controller;
  #source: Source;
  #frame: Frame;
  #fixedTokens: number | undefined;
  #cannotCount = false;
  #mayRetry = true;

  constructor(ctl: Controller, source: Source, frame: Frame) {
    this.#ctl = ctl;
    this.#source = source;
    this.#frame = frame;
  }

  /** Undefined if the request cannot fit, which the user has then been told. */
  async send(items: Item[], drawing: Drawing): Promise<Round | undefined> {
    const { abortSignal } = this.#ctl;
    const { session, definitions } = this.#frame;
    for (;;) {
      try {
        const prompt = session ? await this.#prepare(session, items) : { records: [], tail: items };
        if (!prompt) return undefined;
        const round = await predict(this.#source, this.#chatOf(prompt), definitions, drawing, abortSignal);
        if (round.calls.length > 0 || !drawing.isBlank) this.#mayRetry = false;
        return round;
      } catch (error) {
        if (abortSignal.aborted || !drawing.isBlank) throw error;
        if (session?.onProviderError(messageOf(error))) continue;
        if (!this.#mayRetry || parseOverflow(messageOf(error))) throw error;
        this.#mayRetry = false;
        say(this.#ctl, `The model failed, and is asked once more: ${shortError(error)}`);
        // This loads a model again if its engine has crashed.
        this.#source = await this.#ctl.tokenSource();
      }
    }
  }

  async #prepare(session: Session, messages: Item[]): Promise<Messages | undefined> {
    const { model, system, definitions } = this.#frame;
    const fixedText = system + JSON.stringify(definitions);
    this.#fixedTokens ??= (await this.#count(SHORTEST)) ?? estimateTokens(fixedText);
    const count = (prompt: Messages): Promise<number | undefined> => this.#count(prompt);
    const prompt = await session.prepare({
      messages,
      dialect,
      model,
      fixedText,
      fixedTokens: this.#fixedTokens,
      count,
    });
    return prompt.isTooLarge ? undefined : prompt;
  }

  /** A template leaves images out, so theirs is an estimate. */
  async #count(prompt: Messages): Promise<number | undefined> {
    const source = this.#source;
    if (!isModel(source) || this.#cannotCount) return undefined;
    try {
      const text = await source.applyPromptTemplate(this.#chatOf(prompt), { toolDefinitions: this.#frame.definitions });
      const files = source.vision ? prompt.tail.flatMap(({ attachments = [] }) => attachments) : [];
      return (await source.countTokens(text)) + sumOf(files, (file) => described(file).tokens ?? 0);
    } catch (error) {
      this.#cannotCount = true;
      const why = shortError(error);
      return void say(
        this.#ctl,
        `The model's prompt template could not render this chat, so its size is estimated: ${why}`,
      );
    }
  }

  #chatOf(prompt: Messages): Chat {
    return chatOf(this.#frame.system, prompt, !isModel(this.#source) || this.#source.vision);
  }
}
