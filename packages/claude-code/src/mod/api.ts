// The part of Claude Code's interface for mods that we use. No package has its types: `/plugin-authoring` writes them out.

import type { BuiltMessage, HostTask, Offer } from "../protocol.ts";
import type { ApiUsage, Block, Row } from "../rows/row.ts";

export type Child = { readonly brand: unique symbol };
export type Piece = { stream: "stdout" | "stderr"; text: string } | { exit: object };
export type HostMessage = BuiltMessage & { handle?: string; uuid?: string };

export interface Timer {
  cancel(): void;
}

export interface SessionUsage {
  context: {
    window: number;
    breakdown?: { autoCompactThreshold?: number; categories: { id?: string; kind: string; tokens: number }[] };
  };
  promptCache?: { ttl: "5m" | "1h" };
}

export interface CompletionRequest {
  model: string;
  system?: string;
  prompt: string | { role: "user"; content: Block[] }[];
  maxTokens: number;
  effort?: string;
  thinking?: boolean;
}

export interface Completion {
  text?: string;
  reason?: "api-error" | "empty-reply" | "aborted";
  status?: number | null;
  error?: string;
  usage: ApiUsage;
}

/** A hook's first argument, which the host wants spelt `$`. */
export interface Dollar {
  plugin: { root: string };
  agent: { list(): Promise<{ id: string; model?: string; contextWindowSize?: number }[]> };
  clock: { after(ms: number, run: () => void): Timer };
  command: {
    register(command: Offer["commands"][number]): Promise<unknown>;
    run(command: { command: string }): Promise<unknown>;
  };
  env: {
    get(name: string): Promise<string | undefined>;
    set(name: string, value: string | undefined): Promise<{ deny?: string }>;
  };
  fs: { read(path: string): Promise<string> };
  model: {
    stream(
      request: CompletionRequest,
      options: { signal: AbortSignal },
    ): AsyncIterable<unknown> & { result: Promise<Completion> };
  };
  process: {
    open(request: { argv: string[]; cwd: string; env: Record<string, string> }): Promise<{ token: Child }>;
    send(request: { token: Child; text: string }): Promise<void>;
    read(request: { token: Child }): Promise<Piece>;
    close(request: { token: Child }): Promise<void>;
  };
  prompt: { submit(prompt: { text: string; asUser: true; consent?: string }): Promise<unknown> };
  session: {
    id(): Promise<string>;
    info(): Promise<{ transcriptPath: string }>;
    version(): Promise<{ version: string }>;
    cwd(): Promise<string>;
    root(): Promise<string>;
    model(): Promise<string>;
    usage(request?: { breakdown: "summary" }): Promise<SessionUsage>;
    messages(request: { last: number; agentId?: string }): Promise<HostMessage[] | { deny: string }>;
    append(row: { agentId?: string; message: { type: "user"; content: Block[] } }): Promise<unknown>;
  };
  settings: { read(): Promise<{ enabledPlugins?: Record<string, unknown> }> };
  tool: {
    register(tool: Offer["tools"][number] & { isDeferred: false }): Promise<unknown>;
    call(call: { tool: "TaskList" }): Promise<{ result?: { tasks?: HostTask[] } }>;
  };
  ui: { log(text: string): void; status(text: string | undefined): void };
}

export interface AppendedRow {
  uuid: string;
  agentId?: string;
  door: string;
  origin: NonNullable<Row["origin"]>;
  message: Pick<Row, "type" | "name" | "isMeta" | "content"> & { role?: string };
}

export interface Step {
  agentId?: string;
  turnId: string;
  index: number;
  model: string;
}

export interface StepResult {
  usage: ApiUsage | null;
}

export interface Compaction {
  trigger: "manual" | "auto" | "plugin" | "precompute";
  agentId?: string;
  messages: HostMessage[];
}

export type Compacted = { messages: HostMessage[] } | { skip: string };

export interface ToolCall extends Record<string, unknown> {
  tool: string;
  agentId?: string;
}

export interface ToolBatch {
  agent_id?: string;
  context_window?: { context_window_size: number };
}

/** Each event's input and result. */
interface Events {
  "session.start": [{ cwd: string; isInteractive: boolean }, unknown];
  "session.end": [object, unknown];
  "session.append": [AppendedRow, Pick<AppendedRow, "message">];
  "session.compact": [Compaction, Compacted];
  "prompt.compose": [object, { sections: { id: string; text: string; scope: string }[] }];
  "classic.PostToolBatch": [ToolBatch, unknown];
  "turn.start": [{ agentId?: string }, unknown];
  "turn.complete": [{ agentId?: string }, unknown];
  "tool.call": [ToolCall, { result: string } | { deny: string }];
  "command.run": [{ command: string; args: string }, { text?: string; isTextDisplayOnly?: boolean }];
  "ui.render": [{ props: { text: string } }, unknown];
}

export type Result<Name extends keyof Events> = Promise<Events[Name][1]>;
export type Next<Name extends keyof Events> = (event: Events[Name][0]) => Result<Name>;
type Hook<Name extends keyof Events> = ($: Dollar, event: Events[Name][0], next: Next<Name>) => Result<Name>;

type Streaming = AsyncGenerator<unknown, StepResult>;

export interface On {
  <Name extends keyof Events>(name: Name, hook: Hook<Name>): unknown;
  <Name extends keyof Events>(name: Name, matcher: object, hook: Hook<Name>): unknown;
  (name: "turn.step", hook: ($: Dollar, event: Step, next: (event: Step) => Streaming) => Streaming): unknown;
}
