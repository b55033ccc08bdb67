import { costOf, type Usage } from "./billing.ts";
import type { Fault } from "./checks.ts";
import type { Format, FormatName } from "./formats/format.ts";
import { transcriptRange } from "./historian.ts";
import { type BlockOf, blocksOf, lastUserText, type ModelRequest, ofType, textOf, visibleText } from "./request.ts";
import { REPLAYED_TOOLS } from "./script.ts";

export type RequestKind = "agent" | "historian" | "title" | "other";

/** OpenCode 2, Claude Code and Codex ask for a compaction with the agent's own tools and system prompt. */
export const asksForCheckpoint = (request: ModelRequest): boolean =>
  /<template>\n## Objective|Your task is to create a detailed summary of|^You are performing a CONTEXT CHECKPOINT COMPACTION/.test(
    lastUserText(request),
  );

/** In code mode it is named only in the description of `exec`. */
const CODEX_SHELL = /^exec_command|### `exec_command`/;

/** An agent, subagents included, is whoever has a shell or a file tool. */
export function kindOf(request: ModelRequest): RequestKind {
  if (transcriptRange(lastUserText(request))) return "historian";
  if (asksForCheckpoint(request)) return "other";
  if (request.tools.some(({ name }) => REPLAYED_TOOLS.includes(name.toLowerCase()))) return "agent";
  if (request.tools.some(({ name, description }) => CODEX_SHELL.test(name + description))) return "agent";
  return /title generator|You name conversations/i.test(request.system.map(textOf).join("\n")) ? "title" : "other";
}

const UNBILLED: Usage = { read: 0, written: 0, uncached: 0 };

/** One request as the provider saw it. Only its bytes are kept; each view of them is parsed when asked for. */
export class RecordedRequest {
  readonly atMs = performance.now();
  readonly format: FormatName;
  readonly url: string;
  readonly headers: Record<string, unknown>;
  kind: RequestKind = "other";
  model = "";
  tokens = 0;
  outputTokens = 0;
  /** As this format's provider caches. */
  usage = UNBILLED;
  usageAutoCache = UNBILLED;
  /** The HTTP status, once answered. */
  status: number | undefined;
  faults: Fault[] = [];
  /** Refused for its size, in tokens or bytes. */
  overflow = false;
  /** Begins with the whole of the previous accepted agent request. */
  extendsPrevious = true;
  /** Time since the previous reply, inside a tool loop. */
  gapMs: number | undefined;
  #wire: Format;
  #bytes: Buffer | undefined;

  constructor(wire: Format, url: string, headers: Record<string, unknown>, bytes: Buffer) {
    this.format = wire.name;
    this.url = url;
    this.headers = headers;
    this.#wire = wire;
    this.#bytes = bytes;
  }

  get raw(): string {
    if (!this.#bytes) throw new Error("This request's body was not kept; raise the provider's `keepBodies`.");
    return this.#bytes.toString();
  }

  get body(): Record<string, unknown> {
    return JSON.parse(this.raw);
  }

  get request(): ModelRequest {
    return this.#wire.read(this.body, this.url);
  }

  get text(): string {
    return visibleText(this.request);
  }

  get lastUserText(): string {
    return lastUserText(this.request);
  }

  get results(): BlockOf<"result">[] {
    return ofType(blocksOf(this.request), "result");
  }

  get cost(): number {
    return costOf(this.usage, this.#billedOutputTokens);
  }

  get costAutoCache(): number {
    return costOf(this.usageAutoCache, this.#billedOutputTokens);
  }

  /** The agent's own output is the same whatever manages its context, so bills leave it out. */
  get #billedOutputTokens(): number {
    return this.kind === "agent" ? 0 : this.outputTokens;
  }

  forgetBody(): void {
    this.#bytes = undefined;
  }
}
