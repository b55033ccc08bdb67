import type { Usage } from "../billing.ts";
import type { Fault } from "../checks.ts";
import type { BlockOf, ModelRequest } from "../request.ts";

export type FormatName = "anthropic" | "responses" | "chat" | "gemini";

/** What the model says in one reply, before it is spelled in a wire format. */
export interface Completion {
  id: string;
  model: string;
  thinking: string;
  signature: string;
  text: string;
  calls: BlockOf<"call">[];
  cutOff: boolean;
  usage: Usage;
  promptTokens: number;
  outputTokens: number;
}

export interface Format {
  name: FormatName;
  path: RegExp;
  cachesAtBreakpoints: boolean;
  read(body: unknown, url: string): ModelRequest;
  /** The faults that this API refuses, in its own words. */
  refusals: Partial<Record<Fault, string>>;
  overflow(tokens: number, windowTokens: number): { message: string; code?: string };
  error(status: number, message: string, code?: string): object;
  /** The reply as one JSON body. */
  whole(completion: Completion): object;
  /** The reply as server-sent events. */
  stream(completion: Completion): string;
}

export const dataEvent = (data: object): string => `data: ${JSON.stringify(data)}\n\n`;

export const namedEvents = (events: { type: string }[]): string =>
  events.map((event) => `event: ${event.type}\n${dataEvent(event)}`).join("");

export const openAiError = (status: number, message: string, code?: string): object => ({
  error: { message, type: status >= 500 ? "server_error" : "invalid_request_error", param: null, code: code ?? null },
});

/** Message content, which most formats allow to be a bare string. */
export const partsOf = <Part>(
  content: string | Part[] | null | undefined,
): (Part | { type: "text"; text: string })[] =>
  typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);
