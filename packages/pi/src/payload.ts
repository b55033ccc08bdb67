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
}

interface Thinking {
  thinking?: { block_binding?: { prefix_mismatch_behavior?: string } };
}

export interface Payload extends Thinking, Block {
  tools?: Block[];
  system?: string | Block[];
  messages?: { role: string; content?: string | Block[] | null }[];
  additionalModelRequestFields?: Thinking;
}

const blocksOf = (content: unknown): Block[] => (Array.isArray(content) ? content : []);
const marked = (blocks: unknown): Block[] =>
  blocksOf(blocks).filter((block) => block.cache_control ?? block.cachePoint);

/** Puts a cache breakpoint like Pi's own after the record with this text. Where Pi sets none, neither do we. */
export function addBreakpoint(payload: Payload, recordText: string): void {
  const contents = (payload.messages ?? []).map(({ content }) => blocksOf(content));
  const records = contents.find((blocks) => blocks.some(({ text }) => text === recordText)) ?? [];
  const index = records.findIndex(({ text }) => text === recordText);
  const tools = marked(payload.tools);
  const system = marked(payload.system);
  const messages = marked(contents.flat());
  const record = records[index];
  const model = messages.at(-1);
  if (!record || !model || record.cache_control || records[index + 1]?.cachePoint) return;

  const count = [tools, system, messages, marked([payload])].flat().length;
  if (count >= MOST_BREAKPOINTS) {
    // The last system mark covers all that these do.
    const spare = system.length > 1 ? system[0] : tools[0];
    if (count > MOST_BREAKPOINTS || !spare?.cache_control) return;
    delete spare.cache_control;
  }
  if (model.cachePoint) records.splice(index + 1, 0, { ...model });
  else record.cache_control = { ...model.cache_control };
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
