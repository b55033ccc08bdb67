// What a session carries from one request to the next. `next` is the only way in which it changes.

import type { Anchor } from "../conversation/summary.ts";
import type { Rebuild } from "../historian/job.ts";
import type { Limits } from "../prompt/budgets.ts";
import type { Demand } from "../prompt/decide.ts";
import type { Meter } from "../prompt/meter.ts";
import { calibrate, exactMeter, newMeter } from "../prompt/meter.ts";
import type { Model } from "../providers/model.ts";

export interface LastRequest extends Anchor {
  /** When the provider last touched its cache for this prompt. */
  at: number;
  model: Model;
  limits: Limits;
  /** Our estimate of its messages. */
  estimated: number;
  fixed?: FixedPart;
  /** Its reply has been seen, and so has the usage of that reply. */
  answered?: boolean;
  measured?: boolean;
}

/** The system prompt and tool definitions. */
export interface FixedPart {
  hash: string;
  tokens: number;
}

export interface SessionState {
  requests: number;
  last?: LastRequest;
  meter?: Meter;
  /** What a new session in this host takes the fixed part to be, until a provider has reported usage. */
  guessTokens?: number;
  /** What has been paid since the last fold, in plain input tokens, to carry text that a fold would have removed. */
  rent: number;
  /** Why the next request must fold. */
  demand?: Demand;
  /** Requests in a row that the provider has refused. */
  refusals: number;
  /** The model that has refused a folded prompt, and has yet to answer the plain form of it. */
  triesPlainOn?: string;
  rebuild?: Rebuild;
  upgradeOffered?: boolean;
  /** Why the prompt has been folded since the last request, if it has. */
  foldedFor?: string;
  /** Our estimate of the system prompt alone, where the host has shown it. */
  systemTokens?: number;
  /** The git branch that it last worked on. */
  branch?: string;
}

/** A request has come in. `guessTokens` stands for the fixed part until a provider has reported usage. */
interface Requested {
  type: "requested";
  model: Model;
  fixed?: FixedPart;
  guessTokens: number;
  /** The last request's newest entry is no longer on the path. */
  isUndone: boolean;
}

export type SessionEvent =
  | Requested
  /** The choice whether to fold has been made, which settles any demand. `rent` is the total so far. */
  | { type: "decided"; rent: number }
  /** No fold is possible before this request, so any demand stands. */
  | { type: "put off"; rent: number }
  /** A fold was tried, and `taken` if it changed what the model sees. */
  | { type: "folded"; taken: boolean; cause: string }
  | { type: "demanded"; demand: Demand }
  | { type: "sent"; request: LastRequest }
  /** The host has counted the last request with the model's own tokenizer. */
  | { type: "counted"; tokens: number; fixedTokens: number }
  /** The last request was too large by that count, and never left. */
  | { type: "withheld" }
  /** The last request never left, and another takes its number. */
  | { type: "taken back" }
  /** After an error of ours another prompt was sent, so its usage will say nothing of the plan. */
  | { type: "fell back" }
  | { type: "answered" }
  /** `tokens` is the provider's count of the last request. It is left out if it cannot be believed. */
  | { type: "measured"; tokens?: number }
  | { type: "refused"; demand: Demand; tokens?: number }
  | { type: "gave up" }
  | { type: "cache refreshed"; at: number }
  | { type: "system prompt seen"; tokens: number }
  | { type: "branch seen"; branch: string | undefined }
  | { type: "rebuild set"; rebuild: Rebuild | undefined }
  | { type: "upgrade offered" };

export const parseState = (json: string): SessionState => ({ requests: 0, rent: 0, refusals: 0, ...JSON.parse(json) });

/** A meter's readings hold for one model, one system prompt and one branch. */
function meterFor({ last, meter }: SessionState, { model, fixed, guessTokens, isUndone }: Requested): Meter {
  if (!last || !meter) return newMeter(guessTokens);
  const grown = fixed && last.fixed ? fixed.tokens - last.fixed.tokens : 0;
  const fixedTokens = Math.max(0, meter.fixedTokens + grown * meter.scale);
  if (last.model.id !== model.id) return { ...newMeter(fixedTokens), scale: Math.max(1, meter.scale) };
  return grown === 0 && !isUndone ? meter : { ...meter, fixedTokens, reading: undefined };
}

function calibrated({ last, meter }: SessionState, reported: number | undefined): Meter | undefined {
  return meter && last?.estimated && reported ? calibrate(meter, { estimated: last.estimated, reported }) : meter;
}

export function next(state: SessionState, event: SessionEvent): SessionState {
  const { last, meter } = state;
  switch (event.type) {
    case "requested":
      return {
        ...state,
        meter: meterFor(state, event),
        guessTokens: event.guessTokens,
        rent: event.isUndone ? 0 : state.rent,
        triesPlainOn: !event.isUndone && state.triesPlainOn === event.model.id ? state.triesPlainOn : undefined,
      };
    case "decided":
      return { ...state, rent: event.rent, demand: undefined };
    case "put off":
      return { ...state, rent: event.rent };
    case "folded":
      if (!event.taken) return { ...state, rent: 0 };
      return {
        ...state,
        rent: 0,
        meter: meter && { ...meter, reading: undefined },
        foldedFor: event.cause,
      };
    case "demanded":
      return { ...state, demand: event.demand };
    case "sent":
      return { ...state, last: event.request, requests: state.requests + 1, foldedFor: undefined };
    case "counted":
      return {
        ...state,
        meter: exactMeter(event.fixedTokens, { estimated: last?.estimated ?? 0, reported: event.tokens }),
      };
    case "withheld":
      return { ...state, requests: state.requests - 1, demand: "overflow" };
    case "taken back":
      return { ...state, requests: state.requests - 1 };
    case "fell back":
      return { ...state, last: last && { ...last, answered: true, measured: true } };
    case "answered":
      return { ...state, last: last && { ...last, answered: true }, refusals: 0, triesPlainOn: undefined };
    case "measured":
      return { ...state, last: last && { ...last, measured: true }, meter: calibrated(state, event.tokens) };
    case "refused":
      return {
        ...state,
        refusals: state.refusals + 1,
        demand: event.demand,
        meter: calibrated(state, event.tokens),
        triesPlainOn: event.demand === "form" ? last?.model.id : state.triesPlainOn,
      };
    case "gave up":
      return { ...state, refusals: 0, triesPlainOn: undefined };
    case "cache refreshed":
      return { ...state, last: last && { ...last, at: event.at } };
    case "system prompt seen":
      return { ...state, systemTokens: event.tokens };
    case "branch seen":
      return { ...state, branch: event.branch };
    case "rebuild set":
      return { ...state, rebuild: event.rebuild };
    case "upgrade offered":
      return { ...state, upgradeOffered: true };
  }
}
