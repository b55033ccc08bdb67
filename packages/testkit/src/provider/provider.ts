/** A loopback stand-in for model providers that plays a script, and checks and bills each request. */
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { PromptCache, type Usage } from "./billing.ts";
import { type Fault, faultsOf, type Rules, sign } from "./checks.ts";
import { inClaudeCode, isClaudeCode } from "./claude-code-tools.ts";
import type { Completion, Format } from "./formats/format.ts";
import { FORMATS } from "./formats/index.ts";
import { HeldReplies } from "./held.ts";
import { filler, standInSummary, type TranscriptRange, transcriptRange } from "./historian.ts";
import { asksForCheckpoint, kindOf, RecordedRequest, type RequestKind } from "./record.ts";
import {
  type BlockOf,
  extendsRequest,
  lastUserText,
  type ModelRequest,
  type Prefix,
  prefixesOf,
  textOf,
  tokensOf,
  totalTokens,
  visibleText,
} from "./request.ts";
import {
  type Call,
  hostOffering,
  type Reply,
  type Script,
  type Spell,
  type Step,
  StepQueue,
  spellArgs,
  wouldRun,
} from "./script.ts";

export type HistorianFault = "garbage" | "500" | "hang" | "cut-off";
/** Returning nothing leaves the request to the usual answer. */
type Answer = Reply | undefined | Promise<Reply | undefined>;

/** What a real server made of a request. */
export interface UpstreamReply {
  status: number;
  body: string;
  usage: Usage;
  outputTokens: number;
  /** The reply is fit to end a turn. */
  isWhole: boolean;
}

/** All of these may be changed while the provider runs. */
export interface ProviderOptions extends Rules {
  /** The real window, whatever the host has been told. Unlimited by default. */
  windowTokens?: number | ((model: string) => number);
  maxBodyBytes?: number;
  /** Is asked first about every accepted request, of any kind. `closed` aborts when the connection ends. */
  respond?: (request: RecordedRequest, closed: AbortSignal) => Answer;
  /** A real server sees each request first. Its refusals and counts replace ours, and so may its words at a turn's end. */
  upstream?: (request: RecordedRequest) => Promise<UpstreamReply>;
  /** Sends a sign of life this often while `respond` is at work, so that no host's idle timeout ends the request. */
  heartbeatMs?: number;
  /** The host has its own tools, so a call's arguments are sent as they are given. */
  realTools?: boolean;
  spell?: Spell;
  /** Replaces the stand-in historian. */
  historian?: (request: RecordedRequest, range: TranscriptRange) => Answer;
  historianFault?: HistorianFault;
  /** Agent steps that pass before a historian's reply arrives. None by default. */
  holdSteps?: number;
  /** The silence, with a reply outstanding and steps left to play, that counts as a stall. */
  stallMs?: number;
  /** How many of the newest requests keep their bodies. All by default. */
  keepBodies?: number;
}

interface Exchange {
  format: Format;
  record: RecordedRequest;
  request: ModelRequest;
  prefixes: Prefix[];
  streams: boolean;
  real?: UpstreamReply;
}

const DEFAULT_STALL_MS = 4000;

export class ScriptedProvider {
  readonly options: ProviderOptions;
  readonly requests: RecordedRequest[] = [];
  /** The visible text of each historian call that was answered without a fault, and not cancelled. */
  readonly summarised: string[] = [];
  url = "";
  #queue = new StepQueue();
  /** Where agent steps come from. */
  script: Script = this.#queue;
  #cache = new PromptCache();
  #held = new HeldReplies();
  #hung = new Set<ServerResponse>();
  #outputs: (Call & { id: string })[] = [];
  #thoughtsByModel = new Map<string, Map<string, string>>();
  #previous: Prefix[] = [];
  #repliedAtMs: number | undefined;
  #userIsAway = false;
  #replies = 0;
  #server = createServer((incoming, response) => {
    this.#route(incoming, response).catch((error: Error) => {
      this.errors.push(error);
      sendJson(response, 400, { error: { message: `The scripted provider failed: ${error.message}` } });
    });
  });
  /** Unreadable requests, and errors thrown by the functions in `options`. */
  readonly errors: Error[] = [];

  constructor(options: ProviderOptions = {}) {
    this.options = options;
  }

  static async start(options?: ProviderOptions): Promise<ScriptedProvider> {
    const provider = new ScriptedProvider(options);
    await once(provider.#server.listen(0, "127.0.0.1"), "listening");
    provider.url = `http://127.0.0.1:${(provider.#server.address() as AddressInfo).port}`;
    return provider;
  }

  async close(): Promise<void> {
    this.release();
    this.#server.closeAllConnections();
    await new Promise((resolve) => this.#server.close(resolve));
  }

  /** Sets the agent's next replies, in place of any that are left. When they run out it says "Done." */
  queue(...replies: Reply[]): void {
    this.#queue.replies = replies;
    this.play(this.#queue);
  }

  /** Takes agent steps from `script`, for a turn that is about to begin. */
  play(script: Script): void {
    this.script = script;
    this.#repliedAtMs = undefined;
    this.#watchForStall();
  }

  ofKind(kind: RequestKind): RecordedRequest[] {
    return this.requests.filter((request) => request.kind === kind);
  }

  /** The newest request of a kind. Throws if there is none. */
  last(kind: RequestKind = "agent"): RecordedRequest {
    const request = this.requests.findLast((request) => request.kind === kind);
    if (!request) throw new Error(`No ${kind} request has arrived.`);
    return request;
  }

  get faults(): Fault[] {
    return this.requests.flatMap((request) => request.faults);
  }

  get overflows(): number {
    return this.requests.filter((request) => request.overflow).length;
  }

  get stalls(): number {
    return this.#held.stalls;
  }

  expireCache(): void {
    this.#cache.expire();
  }

  /** Lets every held reply arrive. */
  release(): void {
    this.#held.release();
  }

  /** The user is away: summaries arrive at once, and afterwards the cache is cold. */
  async pause(ms: number): Promise<void> {
    this.#userIsAway = true;
    this.release();
    await sleep(ms);
    this.#userIsAway = false;
    this.expireCache();
  }

  async #route(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const arrivedAtMs = performance.now();
    const url = incoming.url ?? "";
    // A killed host leaves its request unfinished.
    const bytes = await buffer(incoming).catch(() => undefined);
    if (!bytes) return;
    if (url === "/tool") return sendJson(response, 200, this.#outputFor(JSON.parse(bytes.toString())));
    const format = Object.values(FORMATS).find(({ path }) => path.test(url));
    if (!format) return sendJson(response, 404, { error: { message: `No such endpoint: ${url}` } });

    const record = new RecordedRequest(format, url, incoming.headers, bytes);
    const { body } = record;
    const request = format.read(body, url);
    const prefixes = prefixesOf(request);
    Object.assign(record, { kind: kindOf(request), model: request.model, tokens: totalTokens(prefixes) });
    if (record.kind === "agent") record.gapMs = this.#repliedAtMs && arrivedAtMs - this.#repliedAtMs;
    this.requests.push(record);
    this.requests[this.requests.length - 1 - (this.options.keepBodies ?? Infinity)]?.forgetBody();

    const exchange = { format, record, request, prefixes, streams: body.stream === true || url.includes(":stream") };
    const refusal = this.#refusalOf(exchange, bytes.length);
    if (refusal) return refuse(response, exchange, refusal);
    const real = await this.options.upstream?.(record);
    if (real && real.status !== 200) return relay(response, record, real);
    await this.#answer({ ...exchange, real }, response);
  }

  #refusalOf({ format, record, request, prefixes }: Exchange, bodyBytes: number): Refusal | undefined {
    const { windowTokens = Infinity, maxBodyBytes = Infinity } = this.options;
    const limit = typeof windowTokens === "number" ? windowTokens : windowTokens(request.model);
    record.overflow = bodyBytes > maxBodyBytes || record.tokens > limit;
    if (bodyBytes > maxBodyBytes)
      return { status: 413, message: "Request exceeds the maximum size", code: "request_too_large" };
    if (record.tokens > limit) return { status: 400, ...format.overflow(record.tokens, limit) };

    const faults = faultsOf(request, this.options, this.#thoughtsByModel.get(request.model), prefixes);
    record.faults = faults.filter((fault) => format.refusals[fault]);
    const message = record.faults[0] && format.refusals[record.faults[0]];
    return message ? { status: 400, message } : undefined;
  }

  async #answer(exchange: Exchange, response: ServerResponse): Promise<void> {
    const { format, record, request, prefixes, real } = exchange;
    const isAgent = record.kind === "agent";
    if (isAgent) record.extendsPrevious = extendsRequest(this.#previous, prefixes);
    const reply = (await this.#customReply(exchange, response)) ?? (await this.#usualReply(exchange));
    if (typeof reply === "object" && "status" in reply) return refuse(response, exchange, reply);

    const { atBreakpoints, byPrefix } = this.#cache.charge(prefixes);
    record.usage = format.cachesAtBreakpoints || request.cachesAtBreakpoints ? atBreakpoints : byPrefix;
    if (request.cachesForAnHour) record.usage.isLongLived = true;
    record.usageAutoCache = byPrefix;
    if (real) Object.assign(record, { usage: real.usage, tokens: real.usage.read + real.usage.uncached });
    if (typeof reply === "object" && "hang" in reply) {
      this.#hung.add(response.on("close", () => this.#hung.delete(response)));
      return this.#watchForStall();
    }

    const completion = this.#complete(typeof reply === "string" ? { text: reply } : reply, exchange);
    const spoken = real?.isWhole && isAgent && completion.calls.length === 0 ? real : undefined;
    record.outputTokens = (spoken ?? completion).outputTokens;
    if (record.kind === "historian") await this.#holdSummary(exchange, response);
    record.status = 200;
    beginReply(response, exchange);
    if (spoken) response.end(spoken.body);
    else response.end(exchange.streams ? format.stream(completion) : JSON.stringify(format.whole(completion)));
    if (!isAgent) return;

    this.#previous = prefixes;
    this.#repliedAtMs = completion.calls.length ? performance.now() : undefined;
    this.#held.step();
    this.#watchForStall();
  }

  async #customReply(exchange: Exchange, response: ServerResponse): Promise<Reply | undefined> {
    const { respond, heartbeatMs } = this.options;
    const closed = new AbortController();
    response.on("close", () => closed.abort());
    const heartbeat = heartbeatMs ? setInterval(sendHeartbeat, heartbeatMs, response, exchange) : undefined;
    try {
      return await respond?.(exchange.record, closed.signal);
    } finally {
      clearInterval(heartbeat);
    }
  }

  async #usualReply({ record, request }: Exchange): Promise<Reply> {
    if (record.kind === "agent") return this.script.next(visibleText(request));
    if (record.kind === "title") return "Scripted session";
    if (asksForCheckpoint(request)) return `## Objective\n${filler(2000)}`;
    const range = transcriptRange(lastUserText(request));
    if (!range) return filler(2000);

    const fault = this.options.historianFault;
    if (fault === "500") return { status: 500, message: "Internal server error" };
    if (fault === "hang") return { hang: true };
    if (fault === "garbage") return filler(200);
    const summary = standInSummary(range);
    if (fault === "cut-off") return { text: summary.slice(0, summary.length * 0.6), cutOff: true };
    return (await this.options.historian?.(record, range)) ?? summary;
  }

  async #holdSummary({ request }: Exchange, response: ServerResponse): Promise<void> {
    const isSound = !this.options.historianFault;
    this.#watchForStall();
    await this.#held.hold(this.#userIsAway ? 0 : (this.options.holdSteps ?? 0));
    if (isSound && !response.destroyed) this.summarised.push(visibleText(request));
  }

  #complete(step: Step, { record, request, prefixes }: Exchange): Completion {
    const { thinking = "", text = "", cutOff = false } = step;
    const id = String(++this.#replies).padStart(8, "0");
    const thoughts = this.#thoughtsByModel.get(request.model) ?? new Map<string, string>();
    this.#thoughtsByModel.set(request.model, thoughts);

    const calls = (step.calls ?? []).map((scripted, index): BlockOf<"call"> => {
      const spelt = this.options.spell?.(scripted, request.tools) ?? scripted;
      const call = isClaudeCode(request.tools) ? inClaudeCode(spelt) : spelt;
      if (wouldRun(call, request.tools))
        throw new Error(`The host offers its real \`${call.name}\` tool, not the replayed one.`);
      const callId = `toolu_${id}_${index}`;
      const args = this.options.realTools ? call.args : spellArgs(call, hostOffering(request.tools));
      if (call.output !== undefined) this.#outputs.push({ ...call, args, id: callId });
      if (thinking) thoughts.set(callId, thinking);
      return {
        type: "call",
        id: callId,
        name: call.name,
        args,
        tool: request.tools.find(({ name }) => name === call.name),
      };
    });
    const outputTokens = tokensOf([thinking, text, ...calls.map(textOf)].join(""));
    const { model, usage, tokens: promptTokens } = record;
    return {
      id,
      model,
      thinking,
      signature: sign(thinking, prefixes),
      text,
      calls,
      cutOff,
      usage,
      promptTokens,
      outputTokens,
    };
  }

  /** A host that tidies a call's arguments asks by its id. */
  #outputFor({ id, name, args }: Call & { id?: string }): Pick<Call, "output" | "isError"> {
    const index = this.#outputs.findIndex(
      (call) => call.id === id || (call.name === name && isDeepStrictEqual(call.args, args)),
    );
    const [call] = index < 0 ? [] : this.#outputs.splice(index, 1);
    return { output: call?.output ?? "(no output)", isError: call?.isError };
  }

  #watchForStall(): void {
    const isWaiting = (): boolean =>
      !this.#userIsAway && this.script.pending > 0 && this.#held.count + this.#hung.size > 0;
    this.#held.watch(this.options.stallMs ?? DEFAULT_STALL_MS, isWaiting);
  }
}

interface Refusal {
  status: number;
  message: string;
  code?: string;
  headers?: Record<string, string>;
}

function refuse(response: ServerResponse, { format, record }: Exchange, refusal: Refusal): void {
  const { status, message, code, headers = {} } = refusal;
  record.status = status;
  if (!response.headersSent) response.setHeaders(new Headers(headers));
  sendJson(response, status, format.error(status, message, code));
}

function relay(response: ServerResponse, record: RecordedRequest, { status, body }: UpstreamReply): void {
  record.status = status;
  response.writeHead(status, { "content-type": "application/json" }).end(body);
}

function beginReply(response: ServerResponse, { streams }: Exchange): void {
  if (response.headersSent) return;
  response.writeHead(200, { "content-type": streams ? "text/event-stream" : "application/json" });
}

/** Readers skip both a comment in an event stream and white space ahead of JSON. */
function sendHeartbeat(response: ServerResponse, exchange: Exchange): void {
  beginReply(response, exchange);
  response.write(exchange.streams ? ": waiting\n\n" : " ");
}

function sendJson(response: ServerResponse, status: number, body: object): void {
  // After a heartbeat it is too late for a status, and only a broken connection can tell of a failure.
  if (response.headersSent) response.destroy();
  else response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}
