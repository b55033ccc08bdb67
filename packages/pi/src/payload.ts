// Reads and edits a request as Pi has built it for the provider.

const MOST_BREAKPOINTS = 4;
const OUTPUT_LIMITS = ["max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens", "maxTokens"];
/** Where Gemini, its Interactions API, Bedrock and Pi's own API keep the limit. */
const OUTPUT_SECTIONS = ["config", "generation_config", "inferenceConfig", "options"];

interface Block {
  text?: string;
  cache_control?: object;
  /** Bedrock's breakpoint, which is a block of its own. */
  cachePoint?: object;
  prompt_cache_breakpoint?: { mode: "explicit" };
}

interface Thinking {
  thinking?: { block_binding?: { prefix_mismatch_behavior?: string } };
}

export interface Payload extends Thinking, Block {
  tools?: Block[];
  system?: string | Block[];
  messages?: { role: string; content?: string | Block[] | null }[];
  additionalModelRequestFields?: Thinking;
  /** OpenAI's Responses API. */
  input?: { content?: string | Block[] }[];
  max_output_tokens?: number;
}

const blocksOf = (content: unknown): Block[] => (Array.isArray(content) ? content : []);
const marked = (blocks: unknown): Block[] =>
  blocksOf(blocks).filter((block) => block.cache_control ?? block.cachePoint);

/**
 * Puts a cache breakpoint like Pi's own after the record with this text. Where Pi sets none, neither do we.
 * Returns whether the record has one.
 */
export function addBreakpoint(payload: Payload, recordText: string): boolean {
  const contents = (payload.messages ?? []).map(({ content }) => blocksOf(content));
  const records = contents.find((blocks) => blocks.some(({ text }) => text === recordText)) ?? [];
  const index = records.findIndex(({ text }) => text === recordText);
  const tools = marked(payload.tools);
  const system = marked(payload.system);
  const messages = marked(contents.flat());
  const record = records[index];
  const model = messages.at(-1);
  if (!record || !model) return false;
  if (record.cache_control || records[index + 1]?.cachePoint) return true;

  const count = [tools, system, messages, marked([payload])].flat().length;
  if (count >= MOST_BREAKPOINTS) {
    // The last system mark covers all that these do.
    const spare = system.length > 1 ? system[0] : tools[0];
    if (count > MOST_BREAKPOINTS || !spare?.cache_control) return false;
    delete spare.cache_control;
  }
  if (model.cachePoint) records.splice(index + 1, 0, { ...model });
  else record.cache_control = { ...model.cache_control };
  return true;
}

/**
 * The same for GPT from 5.6, given all the stable records. The one before the last keeps its breakpoint, so that
 * the request that adds a record finds the others in the cache.
 */
export function addOpenAiBreakpoints(payload: Payload, recordTexts: readonly string[]): boolean {
  // A ChatGPT login refuses cache options. It shows in that Pi leaves out the output limit too.
  if (payload.max_output_tokens === undefined) return false;
  const texts = recordTexts.slice(-2);
  const isRecord = ({ text = "" }: Block): boolean => texts.includes(text);
  const contents = blocksOf(payload.input).map((item) => blocksOf(Object(item).content));
  const records = contents.find((blocks) => blocks.some(isRecord))?.filter(isRecord) ?? [];
  for (const record of records) record.prompt_cache_breakpoint = { mode: "explicit" };
  return records.length > 0;
}

export const dropsStaleThinking = (payload: Payload): boolean =>
  (payload.additionalModelRequestFields ?? payload).thinking?.block_binding?.prefix_mismatch_behavior === "drop_block";

/** Pi keeps 4,096 tokens of any window unused, which in a small one can leave the reply a single token. */
export function ensureOutputRoom(payload: object, tokens: number): void {
  for (const holder of [payload, ...OUTPUT_SECTIONS.map((name) => Object(payload)[name] ?? {})]) {
    for (const name of OUTPUT_LIMITS) {
      if (typeof holder[name] === "number") holder[name] = Math.max(holder[name], Math.floor(tokens));
    }
  }
}
