import { modelSettings } from "../config/per-model.ts";
import type { Settings } from "../config/schema.ts";

/** Dollars per million tokens. Hosts write zero for a price that they do not list. */
export interface Prices {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}

/** The prices of a whole request whose prompt is larger than `aboveTokens`. */
export interface PriceTier extends Prices {
  aboveTokens: number;
}

/** What a host knows of a model. */
export interface Model {
  /** "provider/model". */
  id: string;
  /** The wire format, for an adapter that places cache breakpoints by it. */
  api?: "anthropic";
  /** Undefined when the host does not know. */
  windowTokens?: number;
  /** A separate limit on the prompt, for models that have one. */
  inputTokens?: number;
  outputTokens?: number;
  prices?: Prices;
  priceTiers?: PriceTier[];
  /** The adapter can put no cache breakpoint after the history. */
  lacksBreakpoint?: boolean;
  /** The host tells this request's change of system prompt or tools in a later message, so the cache survives it. */
  appendsChanges?: boolean;
  /** The cache lifetime that the host asks for. */
  cacheTtlMs?: number;
  /** Mime types, or their beginnings such as "image/", that it reads besides text. */
  reads?: string[];
  /** The host has the provider discard thinking that no longer matches its prefix. */
  dropsStaleThinking?: boolean;
  /** The host cannot carry thinking through a fold, whatever the model would accept. */
  losesThinking?: boolean;
}

/** By the model's own name: a provider called "claude-proxy" may serve anything. */
export const isClaude = (model: Model): boolean => /(?:claude|fable)[^/]*$/i.test(model.id);

const gptVersionOf = ({ id }: Model): number => Number(/gpt-(\d(?:\.\d)?)(?!\d)/i.exec(id)?.[1]);

/**
 * How much of a prompt is still cached after a fold. Claude, and GPT from 5.6, match only at breakpoints, and hosts
 * put one after the system prompt for Claude alone.
 */
export function cachedThroughFold(model: Model): "history" | "system" | "nothing" {
  if (!model.lacksBreakpoint) return "history";
  if (isClaude(model)) return "system";
  return gptVersionOf(model) >= 5.6 ? "nothing" : "history";
}

/** Undefined where the provider promises nothing, so that idle time proves nothing. */
export const cacheTtlOf = (model: Model, settings: Settings): number | undefined =>
  modelSettings(settings, model.id).cacheTtlMs ?? model.cacheTtlMs ?? (isClaude(model) ? 5 * 60_000 : undefined);

/**
 * - `removable`: old reasoning may be taken out of a step.
 * - `bound`: reasoning is valid only behind the exact prefix that it was written for.
 * - `inseparable`: a step goes back with its reasoning, or not at all.
 * - `lapsing`: the same, and the provider silently discards reasoning whose prefix has changed.
 */
export type ReasoningRule = "removable" | "bound" | "inseparable" | "lapsing";

export function reasoningRuleOf(model: Model): ReasoningRule {
  if (model.losesThinking) return "bound";
  if (!isClaude(model)) return gptVersionOf(model) >= 6.2 ? "lapsing" : "inseparable";
  const [, alias, major, minor = 0] =
    /(?:claude-[a-z]+|fable)-(?:(latest)|(\d{1,2})(?:[.-](\d{1,2}))?(?!\d))/i.exec(model.id) ?? [];
  // Every family binds its thinking from version 5.1.
  return alias || Number(major) * 100 + Number(minor) >= 501 ? "bound" : "removable";
}

const THINKING_SWITCHES: readonly [family: RegExp, line: string][] = [
  // Qwen 3.5 and later, and the large Nemotron 3 models, have no switch in the prompt.
  [/qwen-?3(?![.p_]\d)|smollm-?3|hunyuan|nemotron.*v(?:2|1[._p]5)/i, "/no_think"],
  [/glm-?4\.[5-9]/i, "/nothink"],
  [/gpt-oss/i, "Reasoning: low"],
  [/llama.*nemotron/i, "detailed thinking off"],
];

/** The line in a prompt that turns thinking off, for a family that has one. */
export const thinkingSwitchFor = (modelId: string): string | undefined =>
  THINKING_SWITCHES.find(([family]) => family.test(modelId))?.[1];

/** How chat templates without a system role refuse one. */
export const refusesSystemRole = (errorText: string): boolean =>
  /system (role|message|prompt)s? (is |are )?not supported|only user and assistant roles|roles must alternate|developer instruction is not enabled/i.test(
    errorText,
  );
