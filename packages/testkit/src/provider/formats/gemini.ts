/** The Gemini API, from version 3, which checks thought signatures. */
import { type Args, type Block, type Message, type ModelRequest, stringsIn, type ToolSpec } from "../request.ts";
import { type Completion, dataEvent, type Format } from "./format.ts";

interface Part {
  text?: string;
  thought?: boolean;
  thoughtSignature?: string;
  functionCall?: { name: string; args?: Args };
  functionResponse?: { name: string; response: Args };
  inlineData?: { data: string };
}

interface Body {
  systemInstruction?: { parts: Part[] };
  tools?: { functionDeclarations?: (ToolSpec & { parametersJsonSchema?: object })[] }[];
  contents: { role?: "user" | "model"; parts: Part[] }[];
  generationConfig?: { maxOutputTokens?: number };
}

/** Gemini pairs calls and responses by name and order, so their ids are made from those. */
function messagesOf(contents: Body["contents"]): Message[] {
  const counts = new Map<string, number>();
  let step = 0;
  const idOf = (side: string, name: string): string => {
    const key = `${side}/${step}/${name}`;
    counts.set(key, (counts.get(key) ?? 0) + 1);
    return `${step}/${name}/${counts.get(key)}`;
  };
  const blockOf = ({ functionCall: call, functionResponse: result, ...part }: Part): Block => {
    if (call) {
      return {
        type: "call",
        id: idOf("call", call.name),
        name: call.name,
        args: call.args ?? {},
        signature: part.thoughtSignature,
      };
    }
    if (result) {
      const { name: _name, ...output } = result.response;
      return { type: "result", id: idOf("result", result.name), text: stringsIn(output).join("\n") };
    }
    if (part.inlineData) return { type: "image", data: part.inlineData.data };
    return { type: part.thought ? "thinking" : "text", text: part.text ?? "" };
  };
  return contents.map(({ role, parts }, index) => {
    if (role === "model" && contents[index - 1]?.role !== "model") step++;
    return { role: role === "model" ? "assistant" : "user", blocks: parts.map(blockOf) };
  });
}

function read(body: Body, url: string): ModelRequest {
  return {
    model: /models\/([^:]+):/.exec(url)?.[1] ?? "",
    system: (body.systemInstruction?.parts ?? []).map(({ text = "" }) => ({ type: "text", text })),
    tools: (body.tools ?? [])
      .flatMap((tool) => tool.functionDeclarations ?? [])
      .map((tool) => ({
        name: tool.name,
        description: tool.description,
        parameters: tool.parametersJsonSchema ?? tool.parameters,
      })),
    messages: messagesOf(body.contents),
    maxOutputTokens: body.generationConfig?.maxOutputTokens,
  };
}

function whole({
  id,
  model,
  thinking,
  signature,
  text,
  calls,
  cutOff,
  usage,
  promptTokens,
  outputTokens,
}: Completion): object {
  const parts: Part[] = [];
  if (thinking) parts.push({ text: thinking, thought: true });
  if (text) parts.push({ text });
  for (const [index, { name, args }] of calls.entries()) {
    parts.push({ functionCall: { name, args }, thoughtSignature: index === 0 ? signature : undefined });
  }
  return {
    responseId: id,
    modelVersion: model,
    candidates: [{ index: 0, content: { role: "model", parts }, finishReason: cutOff ? "MAX_TOKENS" : "STOP" }],
    usageMetadata: {
      promptTokenCount: promptTokens,
      cachedContentTokenCount: usage.read,
      candidatesTokenCount: outputTokens,
      totalTokenCount: promptTokens + outputTokens,
    },
  };
}

const UNPAIRED =
  "Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.";

export const gemini: Format = {
  name: "gemini",
  path: /:(streamG|g)enerateContent/,
  cachesAtBreakpoints: false,
  read,
  whole,
  stream: (completion) => dataEvent(whole(completion)),
  error: (code, message) => ({ error: { code, message, status: code >= 500 ? "INTERNAL" : "INVALID_ARGUMENT" } }),
  overflow: (tokens, windowTokens) => ({
    message: `The input token count (${tokens}) exceeds the maximum number of tokens allowed (${windowTokens}).`,
  }),
  refusals: {
    "empty-message": "GenerateContentRequest.contents.parts: contents.parts must not be empty.",
    "first-not-user":
      "Please ensure that function call turn comes immediately after a user turn or after a function response turn.",
    "call-without-result": UNPAIRED,
    "result-without-call": UNPAIRED,
    "signature-missing": "Function call is missing a thought_signature in functionCall parts.",
  },
};
