// What the mod, inside Claude Code, and the engine, in a child process, ask of each other: JSON-RPC, a line a message.

import type { Usage } from "@magic-context/core";
import type { Block, Row } from "./rows/row.ts";

/** The main conversation of a session, or one subagent's. */
export interface Place {
  directory: string;
  sessionId: string;
  agentId?: string;
}

export interface HostModel {
  /** As Claude Code spells it. */
  name: string;
  windowTokens?: number;
  /** The prompt size at which the host compacts by itself. */
  compactsAtTokens?: number;
  outputTokens?: number;
  cacheTtlMs?: number;
}

/** The ids of the newest messages that the host holds, oldest first. They tell of a resume, a fork or a rewind. */
export interface Listing {
  uuids: string[];
  /** Those among them that are a slash command or its output, of which the host does not always tell. */
  commands: string[];
  /** There are no older ones. */
  isWhole: boolean;
}

/** What has happened in a conversation since the engine last heard of it. */
export interface Update extends Place {
  model: HostModel;
  rows: Row[];
  listing?: Listing;
  /** Of the reply to the last request. */
  usage?: Usage;
  /** The host's estimate of its system prompt and tools. */
  fixedTokens?: number;
}

/** A message of the history that replaces the host's: one of its own, or one that we have built. */
export type NextMessage = { handle: string } | BuiltMessage;

export interface BuiltMessage {
  role: "user" | "assistant";
  text: string;
  toolUses: { tool_use_id: string; tool: string; input: unknown }[];
  toolResults?: { tool_use_id: string; text: string; isError: boolean }[];
}

/** Why the host compacts: we made it, the provider refused a request as too long, or anything else. */
export type CompactionCause = "fold" | "overflow" | "host";

/** One of the list that the agent keeps with `TaskCreate` and `TaskUpdate`. */
export interface HostTask {
  id: string;
  subject: string;
  status: string;
}

export interface Offer {
  guidance: string;
  tools: { name: string; description: string; inputSchema: Record<string, unknown> }[];
  commands: { name: string; description: string }[];
}

export type EngineMethods = {
  /** Null where the settings turn us off. */
  open(request: { directory: string; plugins: string[]; drawsStatus: boolean }): Offer | null;
  /** Before a request. `note` is to follow the history, which may have to be replaced too. */
  beforeRequest(update: Update & { canRewrite: boolean }): { needsRewrite?: boolean; note?: string };
  /** Null if we do not know all that the host holds, and so must leave the compaction to it. */
  compact(
    update: Update & { cause: CompactionCause; tasks: HostTask[] },
  ): { messages: NextMessage[]; note?: string } | null;
  /** `transcript` is where the host saves the session, if it does. */
  endTurn(update: Update & { transcript: string }): { needsRewrite: boolean };
  runTool(request: Place & { name: string; input: unknown }): string;
  runCommand(update: Update & { name: string; input: string }): { text?: string; prompt?: string };
  /** Why a call of the host's own tool must not run. */
  objectionTo(call: { name: string; input: unknown }): string | null;
  withoutTagEchoes(request: { text: string }): string;
};

export type Method = keyof EngineMethods;
export type Request<Name extends Method> = Parameters<EngineMethods[Name]>[0];
export type Answer<Name extends Method> = ReturnType<EngineMethods[Name]>;

export interface ModelCall {
  id: number;
  model: string;
  system: string;
  content: Block[];
  maxTokens: number;
  effort?: string;
}

export type ModMethods = {
  /** Rejects with the kind of the provider's error. */
  complete(call: ModelCall): { text: string; usage: Usage };
  cancel(call: { id: number }): void;
  notify(notice: { text: string }): void;
  showStatus(status: { text?: string }): void;
};

/** Calls `onLine` for each whole line of the text that it is given piece by piece. */
export function lineSplitter(onLine: (line: string) => void): (piece: string) => void {
  let rest = "";
  return (piece) => {
    const lines = piece.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    for (const line of lines) onLine(line);
  };
}
