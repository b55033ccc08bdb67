/** What lies behind the SDK's socket for a model: its messages, answered by an OpenAI-compatible server. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { ChatHistoryData, ChatMessageData, KVConfig, LLMTool } from "@lmstudio/sdk";
import { chat } from "../provider/formats/chat.ts";
import { prefixesOf, totalTokens } from "../provider/request.ts";
import { type AppOptions, type Conditions, MALFORMED_CALL } from "./lmstudio-protocol.ts";

interface Parameters {
  history: ChatHistoryData;
  /** A generator gets `tools`, and a model this. */
  predictionConfigStack?: { layers: { config: KVConfig }[] };
  ignoreServerSessionConfig?: boolean;
  tools?: LLMTool[];
  opts: { toolDefinitions: LLMTool[] };
  inputString: string;
}

interface Completion {
  choices: {
    finish_reason: string;
    message: {
      content?: string;
      reasoning_content?: string;
      tool_calls?: { id: string; function: { name: string; arguments: string } }[];
    };
  }[];
  usage: { prompt_tokens: number; completion_tokens: number };
}

type Send = (message: object) => void;

export class Backend {
  conditions: Conditions = {};
  #options: AppOptions;
  #report: Send;
  #predictions = 0;

  constructor(options: AppOptions, report: Send) {
    this.#options = options;
    this.#report = report;
  }

  get isBusy(): boolean {
    return this.#predictions > 0;
  }

  async post<T>(path: string, body: object, signal?: AbortSignal): Promise<T> {
    const response = await fetch(this.#options.providerUrl + path, {
      method: "POST",
      body: JSON.stringify(body),
      signal,
    });
    if (!response.ok) throw new Error(await response.text());
    return (await response.json()) as T;
  }

  portOf(model: string): object {
    return {
      callRpc: (name: string, parameters: Parameters) => this.#call(model, name, parameters),
      createChannel: (_name: string, parameters: Parameters, send: Send) => {
        const cancel = new AbortController();
        this.#predictions++;
        const ended = this.#predict(model, parameters, send, cancel.signal).finally(() => this.#predictions--);
        return { send: () => cancel.abort(), onError: { subscribeOnce: (fail: () => void) => ended.catch(fail) } };
      },
    };
  }

  async #call(model: string, name: string, { history, opts, inputString }: Parameters): Promise<object> {
    const { llama, templateFails, tokenScale = 1 } = this.conditions;
    if (name === "getLoadConfig") {
      const value = this.#options.models.find(({ id }) => id === model)?.windowTokens;
      return { fields: [{ key: "llm.load.contextLength", value }] };
    }
    if (name === "countTokens") {
      if (llama)
        return { tokenCount: (await this.post<{ tokens: [] }>("/tokenize", { content: inputString })).tokens.length };
      return { tokenCount: Math.round(tokenScale * totalTokens(prefixesOf(chat.read(JSON.parse(inputString), "")))) };
    }
    if (templateFails) throw new Error("Error rendering prompt with jinja template: unknown filter");
    const body = this.#bodyOf(model, history, opts.toolDefinitions);
    return {
      formatted: llama ? (await this.post<{ prompt: string }>("/apply-template", body)).prompt : JSON.stringify(body),
    };
  }

  /** As strict as the strictest chat templates. */
  #bodyOf(model: string, { messages }: ChatHistoryData, tools: LLMTool[] = []): object {
    const roles = messages.map(({ role }) => role[0]).join("");
    if (!/^s?u(at*(?=a|$)|au)*$/.test(roles)) throw new Error(`Conversation roles must alternate: ${roles}`);
    return {
      model,
      tools: tools.length > 0 ? tools : undefined,
      messages: messages.flatMap((message) => this.#wire(message)),
    };
  }

  #wire({ role, content: parts }: ChatMessageData): object[] {
    if (role === "tool") return parts.map(({ toolCallId, content }) => ({ role, tool_call_id: toolCallId, content }));
    const content = parts.flatMap((part): object[] => {
      if (part.type !== "file") return part.type === "text" && part.text ? [part] : [];
      return [
        {
          type: "image_url",
          image_url: { url: readFileSync(join(this.#options.filesFolder, part.identifier), "base64") },
        },
      ];
    });
    const calls = parts
      .flatMap((part) => (part.type === "toolCallRequest" ? part.toolCallRequest : []))
      .map(({ id, name, arguments: input }) => ({ id, function: { name, arguments: JSON.stringify(input) } }));
    return [{ role, content, tool_calls: calls.length > 0 ? calls : undefined }];
  }

  async #predict(model: string, parameters: Parameters, send: Send, signal: AbortSignal): Promise<void> {
    const { history, predictionConfigStack: stack, ignoreServerSessionConfig: isChat } = parameters;
    const config = Object.fromEntries(
      stack?.layers.flatMap(({ config }) => config.fields).map(({ key, value }) => [key, value]) ?? [],
    );
    if (stack && config["llm.prediction.contextOverflowPolicy"] !== "stopAtLimit")
      throw new Error("The app would cut this chat silently.");
    const body = {
      ...this.#bodyOf(model, history, parameters.tools ?? config["llm.prediction.tools"]?.tools),
      max_tokens: config["llm.prediction.maxPredictedTokens"]?.value ?? this.conditions.maxTokens,
    };
    const finish = (stats: object): void => {
      this.#report({ type: "predicted", stats, isBackground: !isChat });
      const blank = { fields: [] };
      send({
        type: "success",
        stats,
        modelInfo: { path: model, identifier: model },
        loadModelConfig: blank,
        predictionConfig: blank,
      });
    };
    const completion = await this.post<Completion>("/v1/chat/completions", body, signal).catch((error) => {
      if (!signal.aborted) throw error;
    });
    const choice = completion?.choices[0];
    if (!completion || !choice) return finish({ stopReason: "userStopped" });

    const { content, reasoning_content: thought, tool_calls: calls = [] } = choice.message;
    const emit = (content: string, reasoningType: string, isStructural = false): void =>
      send({
        type: "fragment",
        fragment: { content, reasoningType, isStructural, tokensCount: 1, containsDrafted: false },
      });
    send({ type: "promptProcessingProgress", progress: 0.5 });
    if (thought) {
      emit("<think>", "reasoningStartTag", true);
      emit(thought, "reasoning");
      emit("</think>", "reasoningEndTag", true);
    }
    if (content === MALFORMED_CALL) {
      send({ type: "toolCallGenerationStart" });
      send({
        type: "toolCallGenerationFailed",
        error: { title: "Failed to parse tool call: Unexpected token" },
        rawContent: content,
      });
    } else for (const piece of content?.match(/[\s\S]{1,200}/g) ?? []) emit(piece, "none");
    for (const { id, function: call } of calls) {
      const toolCallRequest = { id, type: "function", name: call.name, arguments: JSON.parse(call.arguments) };
      send({ type: "toolCallGenerationStart", toolCallId: id });
      send({ type: "toolCallGenerationEnd", toolCallRequest });
    }
    const cutOff = body.max_tokens ? "maxPredictedTokensReached" : "contextLengthReached";
    finish({
      stopReason: { length: cutOff, tool_calls: "toolCalls" }[choice.finish_reason] ?? "eosFound",
      promptTokensCount: Math.round(completion.usage.prompt_tokens * (this.conditions.tokenScale ?? 1)),
      predictedTokensCount: completion.usage.completion_tokens,
    });
  }
}
