import type { Limits } from "../prompt/budgets.ts";
import type { Signals } from "../prompt/decide.ts";
import type { Meter } from "../prompt/meter.ts";
import type { Model } from "../providers/model.ts";
import type { Anchor, Range } from "../store/compartments.ts";

export interface LastRequest extends Anchor {
  /** When the provider last touched its cache for this prompt. */
  at: number;
  model: Model;
  limits: Limits;
  /** Our estimate of its messages. */
  estimated: number;
  fixed?: { hash: string; tokens: number };
  /** Its reply has been seen. */
  answered?: boolean;
}

/** What a session carries from one request to the next, and across restarts. */
export interface SessionState {
  requests: number;
  last?: LastRequest;
  meter?: Meter;
  /** Paid since the last fold, in plain input tokens, for text that could have left. */
  rent: number;
  demand?: Signals["demand"];
  /** Requests in a row that the provider has refused. */
  refusals: number;
  /** Compartments that the user has asked to have written, or written again. */
  rebuild?: { generation: number; ranges: Range[]; watched?: boolean };
  upgradeOffered?: boolean;
  /** The user has had the prompt folded since the last request. */
  flushed?: boolean;
  /** Our estimate of the system prompt alone, where the host has shown it. */
  systemTokens?: number;
}

export const parseState = (json: string): SessionState => ({ requests: 0, rent: 0, refusals: 0, ...JSON.parse(json) });
