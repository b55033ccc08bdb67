/** The OpenAI Responses API, used without stored state. */
import { type Block, imagesOf, type Message, type ModelRequest, ofType, type ToolSpec, textOf } from "../request.ts";
import { type Completion, type Format, namedEvents, openAiError, partsOf } from "./format.ts";

interface Part {
  type: string;
  text?: string;
  image_url?: string;
  file_data?: string;
  prompt_cache_breakpoint?: object;
}

type Tool = ToolSpec & { type?: string; tools?: Tool[] };

type Item = { id?: string } & (
  | { type?: "message"; role: Message["role"] | "developer"; content: string | Part[] }
  | { type: "reasoning"; summary: Part[]; encrypted_content?: string }
  | { type: "function_call"; call_id: string; name: string; arguments: string }
  | { type: "custom_tool_call"; call_id: string; name: string; input: string }
  | { type: "agent_message"; content: (Part & { encrypted_content?: string })[] }
  | { type: "compaction"; encrypted_content: string }
  | { type: "compaction_trigger" }
  | { type: "configuration_update" }
  | { type: "additional_tools"; tools: Tool[] }
  | { type: "function_call_output" | "custom_tool_call_output"; call_id: string; output: string | Part[] }
);

interface Body {
  model: string;
  instructions?: string;
  max_output_tokens?: number;
  prompt_cache_options?: { mode?: string };
  tools?: Tool[];
  input: string | Item[];
}

/** Stands for the item with which Codex asks OpenAI's own provider to compact. */
const COMPACTION_TRIGGER = "You are performing a CONTEXT CHECKPOINT COMPACTION.";

const blocksIn = (content: string | Part[] | undefined): Block[] =>
  partsOf(content).map(({ text, image_url, file_data, prompt_cache_breakpoint }: Part) =>
    text === undefined
      ? { type: "image", data: image_url ?? file_data ?? "" }
      : { type: "text", text, ...(prompt_cache_breakpoint && { breakpoint: true }) },
  );

const joined = (content: string | Part[]): string => ofType(blocksIn(content), "text").map(textOf).join("\n");

function messageOf(item: Item): Message {
  switch (item.type) {
    case "reasoning":
      return {
        role: "assistant",
        blocks: [{ type: "thinking", text: joined(item.summary), signature: item.encrypted_content }],
      };
    case "agent_message":
      return {
        role: "user",
        blocks: item.content.map((part) => ({ type: "text", text: part.text ?? part.encrypted_content ?? "" })),
      };
    case "compaction":
      return { role: "user", blocks: blocksIn(item.encrypted_content) };
    case "compaction_trigger":
      return { role: "user", blocks: blocksIn(COMPACTION_TRIGGER) };
    case "configuration_update":
    case "additional_tools":
      return { role: "system", blocks: [] };
    case "custom_tool_call":
    case "function_call": {
      const args = item.type === "function_call" ? JSON.parse(item.arguments) : { input: item.input };
      return {
        role: "assistant",
        blocks: [{ type: "call", id: item.call_id, name: item.name, args, itemId: item.id }],
      };
    }
    case "custom_tool_call_output":
    case "function_call_output": {
      const images = blocksIn(item.output).flatMap(imagesOf);
      return { role: "user", blocks: [{ type: "result", id: item.call_id, text: joined(item.output), images }] };
    }
    default:
      return { role: item.role === "developer" ? "system" : item.role, blocks: blocksIn(item.content) };
  }
}

function specsOf(tools: readonly Tool[], namespace?: string): ToolSpec[] {
  return tools.flatMap((tool) => {
    if (tool.type === "namespace") return specsOf(tool.tools ?? [], tool.name === "functions" ? undefined : tool.name);
    const freeform = { isFreeform: true, parameters: { properties: { input: { type: "string" } } } };
    return { ...tool, name: tool.name ?? tool.type, namespace, ...(tool.type === "custom" && freeform) };
  });
}

/** Codex's system prompt is several messages, of which the last has the user's role. */
function isSystemPrompt({ role, blocks }: Message): boolean {
  return role === "system" || blocks.some((block) => textOf(block).startsWith("<environment_context>"));
}

function read(body: Body): ModelRequest {
  const items: Item[] = typeof body.input === "string" ? [{ role: "user", content: body.input }] : body.input;
  const messages = items.map(messageOf);
  const system = messages.splice(
    0,
    messages.findIndex((message) => !isSystemPrompt(message)),
  );
  const added = items.flatMap((item) => (item.type === "additional_tools" ? item.tools : []));
  const cachesAtBreakpoints = Number(/^gpt-(\d(?:\.\d)?)/.exec(body.model)?.[1]) >= 5.6;
  return {
    model: body.model,
    system: [...blocksIn(body.instructions), ...system.flatMap(({ blocks }) => blocks)],
    tools: specsOf([...(body.tools ?? []), ...added]),
    messages,
    maxOutputTokens: body.max_output_tokens,
    cachesAtBreakpoints,
    cachesToEnd: cachesAtBreakpoints && body.prompt_cache_options?.mode !== "explicit",
  };
}

interface Output {
  item: { id: string; type: string } & Record<string, unknown>;
  /** What the item's opening event leaves empty. */
  blank: object;
  deltas: ({ type: string } & Record<string, unknown>)[];
}

function outputsOf({ id, thinking, signature, text, calls }: Completion): Output[] {
  const outputs: Output[] = [];
  if (thinking) {
    const part = { type: "summary_text", text: thinking };
    outputs.push({
      item: { type: "reasoning", id: `rs_${id}`, summary: [part], encrypted_content: signature },
      blank: { summary: [] },
      deltas: [
        { type: "response.reasoning_summary_part.added", summary_index: 0, part: { ...part, text: "" } },
        { type: "response.reasoning_summary_text.delta", summary_index: 0, delta: thinking },
        { type: "response.reasoning_summary_part.done", summary_index: 0, part },
      ],
    });
  }
  if (text) {
    const part = { type: "output_text", text, annotations: [] };
    outputs.push({
      item: { type: "message", id: `msg_${id}`, role: "assistant", status: "completed", content: [part] },
      blank: { content: [] },
      deltas: [
        { type: "response.content_part.added", content_index: 0, part: { ...part, text: "" } },
        { type: "response.output_text.delta", content_index: 0, delta: text },
      ],
    });
  }
  for (const { id: call_id, name, args, tool: { namespace, isFreeform } = {} } of calls) {
    if (isFreeform) {
      const item = { type: "custom_tool_call", id: `ctc_${call_id}`, call_id, name, namespace, input: args.input };
      outputs.push({ item, blank: { input: "" }, deltas: [] });
      continue;
    }
    const json = JSON.stringify(args);
    outputs.push({
      item: {
        type: "function_call",
        id: `fc_${call_id}`,
        call_id,
        name,
        namespace,
        arguments: json,
        status: "completed",
      },
      blank: { arguments: "" },
      deltas: [{ type: "response.function_call_arguments.delta", delta: json }],
    });
  }
  return outputs;
}

function whole(completion: Completion) {
  const { id, model, cutOff, usage, promptTokens, outputTokens } = completion;
  return {
    id: `resp_${id}`,
    object: "response",
    created_at: 0,
    model,
    status: cutOff ? "incomplete" : "completed",
    incomplete_details: cutOff ? { reason: "max_output_tokens" } : null,
    output: outputsOf(completion).map(({ item }) => item),
    usage: {
      input_tokens: promptTokens,
      input_tokens_details: { cached_tokens: usage.read, cache_write_tokens: usage.written },
      output_tokens: outputTokens,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: promptTokens + outputTokens,
    },
  };
}

function stream(completion: Completion): string {
  const response = whole(completion);
  const events = [
    { type: "response.created", response: { ...response, status: "in_progress", output: [], usage: null } },
    ...outputsOf(completion).flatMap(({ item, blank, deltas }, output_index) => [
      { type: "response.output_item.added", output_index, item: { ...item, ...blank } },
      ...deltas.map((delta) => ({ ...delta, output_index, item_id: item.id })),
      { type: "response.output_item.done", output_index, item },
    ]),
    { type: `response.${response.status}`, response },
  ];
  return namedEvents(events.map((event, sequence_number) => ({ ...event, sequence_number })));
}

export const responses: Format = {
  name: "responses",
  path: /\/responses$/,
  cachesAtBreakpoints: false,
  read,
  whole,
  stream,
  error: openAiError,
  overflow: () => ({
    message: "Your input exceeds the context window of this model. Please adjust your input and try again.",
    code: "context_length_exceeded",
  }),
  refusals: {
    "lone-surrogate": "Invalid body: failed to parse JSON value.",
    "call-without-result": "No tool output found for function call.",
    "result-without-call": "No tool call found for function call output.",
    "duplicate-call-id": "Duplicate item found. Remove duplicate items from your input and try again.",
    "reasoning-item-missing": "Item of type 'function_call' was provided without its required 'reasoning' item.",
    "reasoning-item-alone": "Item of type 'reasoning' was provided without its required following item.",
  },
};
