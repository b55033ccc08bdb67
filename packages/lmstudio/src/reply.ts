import type { Chat, LLMTool } from "@lmstudio/sdk";
import { type Model, messageOf, type Prompt, type Session } from "@magic-context/core";
import { promptSize } from "@magic-context/core/commands/flush";
import { prepareExactly } from "@magic-context/core/engine/exact-fit";
import { type Offer, offerWithin } from "@magic-context/core/engine/offer";
import { described } from "@magic-context/core/history/entry";
import { parseOverflow } from "@magic-context/core/providers/overflow";
import { opening } from "@magic-context/core/text/clip";
import { formatTokens, plural } from "@magic-context/core/text/format";
import { sumOf } from "@magic-context/core/text/numbers";
import { estimateTokens } from "@magic-context/core/text/tokens";
import { usageTool } from "@magic-context/core/tools/usage";
import { chatOf } from "./chat.ts";
import { bar } from "./commands.ts";
import { describeSource, isModel, type Source, usageOf } from "./models.ts";
import { Drawing, predict, type Round } from "./round.ts";
import { type Controller, say } from "./runtime.ts";
import { CHAT_FORM } from "./settings.ts";
import { type RemoteTool, Toolbox } from "./tools.ts";
import { dialect, type Item, type Transcript } from "./transcript.ts";

const MOST_MALFORMED_CALLS = 3;
const ERROR_CHARS = 400;

/** What goes with every request of a reply. */
interface Frame {
  model: Model;
  system: string;
  definitions: LLMTool[];
}

/** One reply. It drives the tool rounds itself, so that the prompt can fold between any two. */
export class Reply {
  #ctl: Controller;
  #source: Source;
  #transcript: Transcript;
  /** Undefined where the settings turn us off, and the chat is sent whole. */
  #session: Session | undefined;
  #fixedTokens: number | undefined;
  #cannotCount = false;
  #mayRetry = true;

  constructor(ctl: Controller, source: Source, transcript: Transcript, session: Session | undefined) {
    this.#ctl = ctl;
    this.#source = source;
    this.#transcript = transcript;
    this.#session = session;
  }

  async write(): Promise<void> {
    const [ctl, source, session] = [this.#ctl, this.#source, this.#session];
    const model = await describeSource(source);
    const usesTools = !isModel(source) || source.trainedForToolUse;
    if (!usesTools) this.#sayOnce("tools", "is not trained for tools, so it gets none. Long chats still fold.");
    const others = usesTools ? await this.#startTools() : undefined;
    try {
      const windowTokens = session?.planner.limits(model).windowTokens ?? 0;
      const { guidance, tools } = offerWithin(this.#fullOffer(), usesTools ? windowTokens : 0);
      const toolbox = new Toolbox(ctl, session, tools, others?.tools ?? []);
      const system = [this.#transcript.system, guidance].filter(Boolean).join("\n\n");
      session?.noteSystemPrompt(system);
      await this.#rounds({ model, system, definitions: toolbox.definitions }, toolbox);
      if (session?.state.last && ctl.getPluginConfig(CHAT_FORM).get("meter")) {
        const tokens = promptSize(session);
        say(
          ctl,
          `Prompt ${bar(tokens / windowTokens)} ${formatTokens(tokens)} of ${formatTokens(windowTokens)} tokens`,
          "info",
        );
      }
    } finally {
      others?.[Symbol.dispose]();
    }
  }

  #fullOffer(): Offer {
    const engine = this.#session?.engine;
    return { guidance: engine?.guidance ?? "", tools: engine ? [...engine.tools, usageTool] : [] };
  }

  async #startTools(): Promise<({ tools: RemoteTool[] } & Disposable) | undefined> {
    return this.#ctl.startToolUseSession().catch((error) => {
      say(this.#ctl, `Other plugins' tools failed to start, so this reply goes without: ${messageOf(error)}`);
      return undefined;
    });
  }

  async #rounds(frame: Frame, toolbox: Toolbox): Promise<void> {
    const [ctl, transcript] = [this.#ctl, this.#transcript];
    const mostRounds = ctl.getPluginConfig(CHAT_FORM).get("rounds");
    let malformedInARow = 0;
    for (let count = 0; count < mostRounds; count++) {
      const drawing = new Drawing(ctl);
      const round = await this.#predict(frame, drawing).catch((error) => {
        transcript.addAssistant(drawing.text, []);
        throw error;
      });
      if (!round) return;
      const { requests, malformed, stats } = round;
      const calls = requests.length > 0 && !ctl.abortSignal.aborted ? await toolbox.run(requests, drawing) : [];
      transcript.addAssistant(drawing.text, calls, stats && usageOf(stats));
      for (const { id, content } of calls) transcript.addResult({ toolCallId: id, content });
      ctl.guardAbort();
      if (calls.length > 0 || !drawing.isBlank) this.#mayRetry = false;
      if (stats?.stopReason === "contextLengthReached" && calls.length === 0) {
        return say(ctl, 'The reply reached the end of the window. Say "continue", and room is made for the rest.');
      }
      if (calls.length === 0 && !malformed) return;

      malformedInARow = malformed ? malformedInARow + 1 : 0;
      if (!malformed) continue;
      const why = opening(malformed, ERROR_CHARS);
      if (malformedInARow === MOST_MALFORMED_CALLS) {
        return say(ctl, `Stopped after ${malformedInARow} tool calls in a row that could not be read: ${why}`);
      }
      transcript.addNote(
        `Your tool call could not be read, and did not run: ${why} Write it again, with its arguments as valid JSON.`,
      );
    }
    say(ctl, `Stopped at the limit of ${plural(mostRounds, "tool round")}. Say "continue" to go on.`);
  }

  /** Undefined if the request cannot fit, which the user has then been told. */
  async #predict(frame: Frame, drawing: Drawing): Promise<Round | undefined> {
    const { abortSignal } = this.#ctl;
    for (;;) {
      try {
        const prompt = await this.#prepare(frame);
        if (!prompt) return undefined;
        const round = await predict(this.#source, this.#chatOf(frame, prompt), frame.definitions, drawing, abortSignal);
        if (round.stats?.stopReason !== "contextLengthReached" || round.stats.predictedTokensCount) return round;
        throw new Error("The prompt is greater than the context length.");
      } catch (error) {
        if (abortSignal.aborted || !drawing.isBlank) throw error;
        if (this.#session?.onProviderError(messageOf(error))) continue;
        if (!this.#mayRetry || parseOverflow(messageOf(error))) throw error;
        this.#mayRetry = false;
        say(this.#ctl, `The model failed, and is asked once more: ${opening(messageOf(error), ERROR_CHARS)}`);
        // This loads a model again if its engine has crashed.
        this.#source = await this.#ctl.tokenSource();
      }
    }
  }

  async #prepare(frame: Frame): Promise<Prompt<Item> | undefined> {
    const { items } = this.#transcript;
    if (!this.#session) return { records: [], tail: items, folded: false };
    const fixedText = frame.system + JSON.stringify(frame.definitions);
    const shortest: Item = { key: "", role: "user", time: 0, text: "." };
    this.#fixedTokens ??= await this.#count(frame, { records: [], tail: [shortest], folded: false });
    return prepareExactly(
      this.#session,
      { messages: items, dialect, model: frame.model, fixedText },
      { fixedTokens: this.#fixedTokens ?? estimateTokens(fixedText), count: (prompt) => this.#count(frame, prompt) },
    );
  }

  /** A template leaves images out, so theirs is an estimate. */
  async #count(frame: Frame, prompt: Prompt<Item>): Promise<number | undefined> {
    const source = this.#source;
    if (!isModel(source) || this.#cannotCount) return undefined;
    try {
      const text = await source.applyPromptTemplate(this.#chatOf(frame, prompt), {
        toolDefinitions: frame.definitions,
      });
      const files = source.vision ? prompt.tail.flatMap(({ attachments = [] }) => attachments) : [];
      return (await source.countTokens(text)) + sumOf(files, (file) => described(file).tokens ?? 0);
    } catch (error) {
      this.#cannotCount = true;
      const why = opening(messageOf(error), ERROR_CHARS);
      say(this.#ctl, `The model's prompt template could not render this chat, so its size is estimated: ${why}`);
      return undefined;
    }
  }

  #chatOf({ system }: Frame, prompt: Prompt<Item>): Chat {
    return chatOf(system, prompt, !isModel(this.#source) || this.#source.vision);
  }

  #sayOnce(subject: string, text: string): void {
    const { identifier } = this.#source;
    const sessionId = this.#session?.id;
    const notice = { level: "info" as const, sessionId, text: `${identifier} ${text}` };
    this.#session?.engine.notifyOnce(`${subject} ${identifier} ${sessionId}`, notice);
  }
}
