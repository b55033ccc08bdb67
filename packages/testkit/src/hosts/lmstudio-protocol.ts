/** What passes, as lines of JSON, between the LM Studio driver and the stand-in for the app. */
import type { ChatMessageData, LLMPredictionStats, RequestConfirmToolCallResult } from "@lmstudio/sdk";
import type { Model } from "./models.ts";

export interface AppOptions {
  /** The folder that `setup` built. */
  plugin: string;
  /** An OpenAI-compatible server. */
  providerUrl: string;
  models: Model[];
  filesFolder: string;
}

/** How the app, the model and the user behave during a reply. */
export interface Conditions {
  chatForm?: Record<string, unknown>;
  globalForm?: Record<string, unknown>;
  confirmation?: RequestConfirmToolCallResult;
  untrained?: boolean;
  vision?: boolean;
  /** The token source is another plugin. */
  generator?: boolean;
  toolsFail?: boolean;
  templateFails?: boolean;
  /** The server is llama.cpp, which has a template and a tokenizer. */
  llama?: boolean;
  /** The tokenizer counts this many for each of the scripted provider's. */
  tokenScale?: number;
  /** The chat's own limit on a reply. */
  maxTokens?: number;
  /** The user waits up to this long after a reply for background calls to end. */
  readingMs?: number;
}

export type Order =
  | { type: "abort" }
  | { type: "reply"; messages: ChatMessageData[]; model: string; folder: string | null; conditions: Conditions };

/** One of the SDK's updates to the screen, or one of the app's own reports. */
export interface Update {
  type: string;
  id: string;
  text: string;
  error?: string;
  roleOverride?: "tool";
  includeInContext?: boolean;
  style?: { type: string; ended?: boolean };
  state: { status: unknown; text: string };
  callId: number;
  toolCallRequestId?: string;
  name: string;
  parameters: Record<string, unknown>;
  content: string;
  stats: LLMPredictionStats;
  isBackground: boolean;
}

/** A scripted reply with this text stands for a tool call that the app could not parse. */
export const MALFORMED_CALL = "<tool_call>{oops";
