// The server-sent events of the Responses API.
import type { Usage } from "@magic-context/core";
import { createParser } from "eventsource-parser";
import { type Item, parsedOr } from "../wire/items.ts";
import { newId } from "../wire/own-items.ts";

export interface ReportedUsage {
  input_tokens: number;
  input_tokens_details?: { cached_tokens?: number; cache_write_tokens?: number } | null;
  output_tokens: number;
  total_tokens: number;
}

export interface ApiEvent {
  type?: string;
  item?: Item;
  response?: { id?: string; usage?: ReportedUsage | null; error?: object | null };
}

/** An event or a comment, with the text that passes it on unchanged. */
export interface Frame {
  event: ApiEvent;
  text: string;
}

export const EVENT_STREAM = "text/event-stream";

export const written = (event: ApiEvent): string => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`;

/** Yields the frames of each chunk as soon as it has come. */
export async function* framesIn(chunks: AsyncIterable<Buffer>): AsyncGenerator<Frame> {
  const frames: Frame[] = [];
  const parser = createParser({
    onComment: (comment) => frames.push({ event: {}, text: `: ${comment}\n\n` }),
    onEvent({ id, event, data }) {
      const lines = [id && `id: ${id}`, event && `event: ${event}`, ...data.split("\n").map((line) => `data: ${line}`)];
      frames.push({ event: Object(parsedOr(data)), text: `${lines.filter(Boolean).join("\n")}\n\n` });
    },
  });
  const decoder = new TextDecoder();
  for await (const chunk of chunks) {
    parser.feed(decoder.decode(chunk, { stream: true }));
    yield* frames.splice(0);
  }
}

export const isFailure = ({ type }: ApiEvent): boolean => type === "response.failed" || type === "error";
export const isEnd = ({ type }: ApiEvent): boolean => type === "response.completed" || type === "response.incomplete";
export const failureText = (event: ApiEvent): string => JSON.stringify(event.response?.error ?? event);

export const eventsOf = (items: readonly Item[]): string =>
  items
    .flatMap((item) => [
      { type: "response.output_item.added", item: { ...item, content: [] } },
      { type: "response.output_item.done", item },
    ])
    .map(written)
    .join("");

/** A whole reply that no model wrote. */
export function replyOf(items: readonly Item[]): string {
  const response = { id: newId("resp_ctx") };
  return (
    written({ type: "response.created", response }) +
    eventsOf(items) +
    written({ type: "response.completed", response })
  );
}

export function usageOf({ input_tokens, input_tokens_details: details, output_tokens }: ReportedUsage): Usage {
  const [cacheRead, cacheWrite] = [details?.cached_tokens ?? 0, details?.cache_write_tokens ?? 0];
  return { input: input_tokens - cacheRead - cacheWrite, cacheRead, cacheWrite, output: output_tokens };
}
