/** A model request in a form that belongs to no wire format, and how it is measured. */
import { createHash } from "node:crypto";

export type Args = Record<string, unknown>;

export type Block = { breakpoint?: boolean } & (
  | { type: "text"; text: string }
  | { type: "thinking"; text: string; signature?: string }
  /** `signature` is Gemini's thought signature; `itemId` ties an OpenAI call to its reasoning item. */
  | { type: "call"; id: string; name: string; args: Args; signature?: string; itemId?: string; tool?: ToolSpec }
  | { type: "result"; id: string; text: string; isError?: boolean; images?: Image[] }
  | ({ type: "image" } & Image)
);
export type BlockOf<Type extends Block["type"]> = Extract<Block, { type: Type }>;

/** An image or a document, as base64 or a data URL. */
export interface Image {
  data: string;
}

export interface Message {
  /** A system message stands here only if it is not the request's first. */
  role: "user" | "assistant" | "system";
  blocks: Block[];
}

export interface ToolSpec {
  name: string;
  description: string;
  parameters?: { properties?: Args };
  /** OpenAI's group of tools. */
  namespace?: string;
  /** It takes plain text, which a call gives as its argument `input`. */
  isFreeform?: boolean;
  breakpoint?: boolean;
}

export interface ModelRequest {
  model: string;
  system: Block[];
  tools: ToolSpec[];
  messages: Message[];
  maxOutputTokens?: number;
  /** The request asks for one more breakpoint, on its last block. */
  cachesToEnd?: boolean;
  /** The model caches only at breakpoints, although older ones of its format do so at any prefix. */
  cachesAtBreakpoints?: boolean;
  cachesForAnHour?: boolean;
  /** The request asks the provider to drop thinking whose prefix has changed. */
  dropsStaleThinking?: boolean;
}

/** The start of a request, up to and including one tool or block. */
export interface Prefix {
  hash: string;
  /** The hash that thinking is bound to, which leaves out thinking itself. */
  binding: string;
  tokens: number;
  breakpoint: boolean;
  /** Set where the last block is signed thinking. */
  signature?: string;
}

const BYTES_PER_TOKEN = 3.5;
const IMAGE_TOKENS = 1500;

export const tokensOf = (text: string): number => Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);
export const hashOf = (text: string): string => createHash("sha1").update(text).digest("hex");

export function ofType<Type extends Block["type"]>(blocks: readonly Block[], type: Type): BlockOf<Type>[] {
  return blocks.filter((block): block is BlockOf<Type> => block.type === type);
}

/** Every string inside a JSON value, unescaped. */
export function stringsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return value && typeof value === "object" ? Object.values(value).flatMap(stringsIn) : [];
}

export function textOf(block: Block): string {
  if (block.type === "call") return [block.name, ...stringsIn(block.args)].join("\n");
  return block.type === "image" ? "" : block.text;
}

export const imagesOf = (block: Block): Image[] =>
  block.type === "image" ? [block] : block.type === "result" ? (block.images ?? []) : [];

export const blocksOf = (request: ModelRequest): Block[] => request.messages.flatMap((message) => message.blocks);

/** All that the model can read, tool definitions aside. */
export const visibleText = (request: ModelRequest): string =>
  [...request.system, ...blocksOf(request)].map(textOf).join("\n");

/** The text blocks of the last user message. Empty while a tool loop runs. */
export function lastUserText(request: ModelRequest): string {
  const blocks = request.messages.findLast((message) => message.role === "user")?.blocks ?? [];
  return ofType(blocks, "text").map(textOf).join("\n");
}

export function prefixesOf(request: ModelRequest): Prefix[] {
  const prefixes: Prefix[] = [];
  let last: Prefix = { hash: request.model, binding: "", tokens: 0, breakpoint: false };
  const add = (identity: string, tokens: number, breakpoint = false, thinking?: BlockOf<"thinking">): void => {
    const own = hashOf(identity);
    last = {
      hash: hashOf(last.hash + own),
      binding: thinking ? last.binding : hashOf(last.binding + own),
      tokens: last.tokens + tokens,
      breakpoint,
      signature: thinking?.signature,
    };
    prefixes.push(last);
  };

  for (const tool of request.tools) {
    const text = JSON.stringify([tool.name, tool.description, tool.parameters]);
    add(text, tokensOf(text) + 3, tool.breakpoint);
  }
  for (const { role, blocks } of [{ role: "system", blocks: request.system }, ...request.messages]) {
    for (const block of blocks) {
      const text = textOf(block);
      const images = imagesOf(block).map((image) => image.data);
      const content = block.type === "call" ? block.name + JSON.stringify(block.args) : text;
      const identity = [role, block.type, "id" in block ? block.id : "", content, ...images].join("\0");
      const tokens = tokensOf(text) + ("id" in block ? 15 : 3) + images.length * IMAGE_TOKENS;
      add(identity, tokens, block.breakpoint, block.type === "thinking" ? block : undefined);
    }
  }
  if (request.cachesToEnd) last.breakpoint = true;
  return prefixes;
}

export const totalTokens = (prefixes: readonly Prefix[]): number => prefixes.at(-1)?.tokens ?? 0;

/** Whether a request begins with the whole of an earlier one. */
export const extendsRequest = (earlier: readonly Prefix[], later: readonly Prefix[]): boolean =>
  earlier.length === 0 || later[earlier.length - 1]?.hash === earlier.at(-1)?.hash;
