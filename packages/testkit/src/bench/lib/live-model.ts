/** A real model behind an OpenAI-compatible endpoint, as the writer of summaries and the reader of a prompt. */
import { InputError, messageOf } from "@magic-context/core/display";
import type { RecordedRequest } from "../../provider/record.ts";
import { blocksOf, textOf } from "../../provider/request.ts";
import type { Step } from "../../provider/script.ts";
import type { Fact } from "../../sessions/session.ts";

export const KEY_VARIABLE = "BENCH_API_KEY";
const TIMEOUT_MS = 280_000;
const READER_RULES =
  "Answer the numbered questions from the conversation alone. Write one line for each: its number, a full stop, " +
  'and the current value only, or "unknown".';

interface ChatCompletion {
  choices?: { message?: { content?: string | null }; finish_reason?: string }[];
}

export class LiveModel {
  #url: string;
  #model: string;
  #key: string | undefined;
  #writing = new Set<Promise<Step>>();

  /** `endpoint` is the base address, such as one that ends in `/v1`. */
  constructor(endpoint: string, model: string, key?: string) {
    if (!/^https?:\/\//.test(endpoint) || !model)
      throw new InputError("A live model needs both --endpoint URL and --model NAME.");
    this.#url = endpoint.replace(/(\/chat\/completions)?\/*$/, "/chat/completions");
    this.#model = model;
    this.#key = key;
  }

  async ask(system: string, prompt: string): Promise<Step> {
    const messages = [...(system ? [{ role: "system", content: system }] : []), { role: "user", content: prompt }];
    const response = await fetch(this.#url, {
      method: "POST",
      headers: { "content-type": "application/json", ...(this.#key && { authorization: `Bearer ${this.#key}` }) },
      body: JSON.stringify({ model: this.#model, messages }),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    }).catch((error: Error) => {
      throw new Error(`The endpoint did not answer: ${messageOf(error.cause ?? error)}`);
    });
    if (!response.ok)
      throw new Error(`The endpoint answered ${response.status}: ${(await response.text()).slice(0, 300)}`);
    const [choice] = ((await response.json()) as ChatCompletion).choices ?? [];
    if (!choice) throw new Error("The endpoint's answer is not a chat completion.");
    return { text: choice.message?.content ?? "", cutOff: choice.finish_reason === "length" };
  }

  /**
   * For the provider's `respond`: writes our summaries and, to be fair, the host's own. The scripted agent waits
   * meanwhile, since it is so much faster than a real one that it would otherwise leave every summary far behind.
   */
  respond = async ({ kind, request }: RecordedRequest): Promise<Step | undefined> => {
    if (kind === "agent") await Promise.allSettled(this.#writing);
    if (kind === "agent" || kind === "title") return undefined;
    const reply = this.ask(request.system.map(textOf).join("\n"), blocksOf(request).map(textOf).join("\n"));
    this.#writing.add(reply);
    return reply.finally(() => this.#writing.delete(reply));
  };

  /** How many of the facts it states rightly, given only the prompt. */
  async countAnswered(prompt: string, facts: readonly Fact[]): Promise<number> {
    if (facts.length === 0) return 0;
    const questions = facts.map(({ query }, index) => `${index + 1}. What is the ${query}?`).join("\n");
    const { text = "" } = await this.ask(READER_RULES, `<conversation>\n${prompt}\n</conversation>\n\n${questions}`);
    const answers = new Map(
      [...text.matchAll(/^\W*(\d+)[.):](.*)/gm)].map(([, number, answer]) => [Number(number), answer]),
    );
    // A number is right whatever its unit and separators.
    const essence = (value: string): string => /^\d+/.exec(value)?.[0] ?? value;
    return facts.filter(({ value }, index) =>
      answers
        .get(index + 1)
        ?.replaceAll(",", "")
        .includes(essence(value)),
    ).length;
  }
}
