import type { Attachment, Usage } from "../conversation/message.ts";
import type { Model } from "../providers/model.ts";
import type { IdleGate } from "./idle.ts";

export type AgentName = "historian" | "dreamer" | "sidekick" | "attachments";

/** One call with no tools, outside the user's conversation. */
export interface CompletionRequest {
  agent: AgentName;
  /** The session that it is made for, if any. */
  sessionId?: string;
  /** "provider/model". */
  model: string;
  /** The whole system prompt: the host adds nothing. Empty means none. */
  system: string;
  prompt: string;
  attachments?: Attachment[];
  maxOutputTokens: number;
  /** In the host's words. Undefined asks for as little thinking as the model allows. */
  thinkingLevel?: string;
  signal: AbortSignal;
}

export interface Completion {
  /** Without reasoning parts. */
  text: string;
  /** It stopped at the output limit. */
  cutOff: boolean;
  usage?: Usage;
}

/** The user's models, as a host offers them. */
export interface Models {
  /** Given where background calls would make the user wait. */
  gate?: IdleGate;
  /** Undefined for a model that the host does not have. */
  find(id: string): Model | undefined | Promise<Model | undefined>;
  /** Rejects with the provider's own error, best as a ProviderError, and on abort, which must really end the request. */
  complete(request: CompletionRequest): Promise<Completion>;
}
