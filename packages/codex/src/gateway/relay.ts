// Sends a folded request, and streams the reply back. A refusal that a fold can mend never reaches Codex.
import type { ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { type Item, parsedOr } from "../wire/items.ts";
import { type ApiEvent, EVENT_STREAM, eventsOf, failureText, framesIn, isFailure, written } from "./events.ts";
import { type Answer, decoded, headersWithout, OF_THE_BYTES, type Passage, sendPatiently } from "./upstream.ts";

/** The thread's side of one request to the model. None of these throws. */
export interface Attempts {
  /** The body to send. It is asked again after each refusal that is worth another try. */
  next(): Promise<string | Buffer>;
  isWorthRetrying(errorText: string): boolean;
  /** What we have to show the user. Each item is given once. */
  takeOwnItems(): Item[];
  /** Gives the event itself, or another to pass on in its place. */
  onEvent(event: ApiEvent): ApiEvent;
}

const isPrelude = ({ type }: ApiEvent): boolean => /^response\.(?:created|queued|in_progress)$/.test(type ?? "");

class Relay {
  #response: ServerResponse;
  #attempts: Attempts;
  /** A second attempt goes on in the stream that the first has opened. */
  #preludeSent = new Set<string | undefined>();

  constructor(response: ServerResponse, attempts: Attempts) {
    this.#response = response;
    this.#attempts = attempts;
  }

  /** False if the request is to be sent again. */
  async passOn(answer: Answer): Promise<boolean> {
    const type = String(answer.headers["content-type"] ?? EVENT_STREAM);
    return answer.statusCode === 200 && !type.includes("json") ? this.#stream(answer) : this.#whole(answer);
  }

  async #whole({ statusCode, headers, body }: Answer): Promise<boolean> {
    const message = await text(decoded(body, headers));
    if (statusCode >= 400 && this.#attempts.isWorthRetrying(`${statusCode} ${message}`)) return false;
    const response = this.#response;
    const { error = { message } } = Object(parsedOr(message));
    // Only a stream can show our reason for giving up. Codex takes an overflow there as it takes this one.
    const own = error.code === "context_length_exceeded" ? this.#attempts.takeOwnItems() : [];
    if (own.length > 0 && !response.headersSent) response.writeHead(200, { "content-type": EVENT_STREAM });
    if (response.headersSent) response.end(eventsOf(own) + written({ type: "response.failed", response: { error } }));
    else response.writeHead(statusCode, headersWithout(headers, OF_THE_BYTES)).end(message);
    return true;
  }

  async #stream({ headers, body }: Answer): Promise<boolean> {
    const response = this.#response;
    if (!response.headersSent) response.writeHead(200, headersWithout(headers, OF_THE_BYTES)).flushHeaders();
    let hasOutput = false;
    for await (const { event, text } of framesIn(decoded(body, headers))) {
      if (isFailure(event) && !hasOutput && this.#attempts.isWorthRetrying(failureText(event))) return false;
      if (isPrelude(event) && this.#preludeSent.has(event.type)) continue;
      if (isPrelude(event)) this.#preludeSent.add(event.type);
      // Ours go first, so that the model's answer stays the turn's last message.
      const isFirstOutput: boolean =
        !hasOutput && (event.item !== undefined || /output|completed|failed/.test(event.type ?? ""));
      if (isFirstOutput) response.write(eventsOf(this.#attempts.takeOwnItems()));
      hasOutput ||= isFirstOutput;
      const passed = this.#attempts.onEvent(event);
      response.write(passed === event ? text : written(passed));
    }
    response.end();
    return true;
  }
}

export async function relay(passage: Passage, response: ServerResponse, attempts: Attempts): Promise<void> {
  const stream = new Relay(response, attempts);
  for (let isDone = false; !isDone; ) {
    isDone = await stream.passOn(await sendPatiently(passage, await attempts.next(), OF_THE_BYTES));
  }
}
