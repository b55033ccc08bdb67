import type { Step } from "../provider/script.ts";

export interface Turn {
  user: string;
  /** The user was away for longer than the provider keeps its cache. */
  afterPause?: boolean;
  /** Only the last step has no calls. */
  steps: Step[];
}

/** Something said once in a session, which a good context manager keeps in sight or within reach. */
export interface Fact {
  kind: "decision" | "value" | "correction";
  /** The exact string to look for. No other fact has it. */
  value: string;
  /** The sentence or line that holds it. */
  statement: string;
  /** The turn in which it was said, counted from 1. */
  turn: number;
  source: "user" | "assistant" | "tool";
  /** Its topic, in the words of the statement. */
  query: string;
  /** For a correction, the value that it replaces. */
  replaces?: string;
  /** A later correction replaced this value. */
  superseded?: boolean;
}

export interface Session {
  turns: Turn[];
  facts: Fact[];
  /** The size of the whole conversation, without a host's system prompt and tools. */
  tokens: number;
}
