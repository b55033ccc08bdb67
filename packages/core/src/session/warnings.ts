import { MOST_ENTRY_CHARS } from "../conversation/entry.ts";
import type { Budgets, Limits } from "../prompt/budgets.ts";
import { formatTag, formatTokens } from "../text/format.ts";

const SMALL_WINDOW_TOKENS = 16_000;
/** With less room for messages than this, an agent cannot work. */
export const LEAST_ROOM_TOKENS = 500;

/** Warnings about a model's limits, each with a key so that the user sees it only once. */
export function limitWarnings(modelId: string, limits: Limits, budgets: Budgets): [key: string, text: string][] {
  const window = formatTokens(limits.windowTokens);
  if (budgets.most < LEAST_ROOM_TOKENS && limits.source !== "assumed") {
    const text = `The system prompt and tools leave almost no room for messages in the ${window} tokens of ${modelId}, so it sees little of the session. Use a larger window, or turn off some tools or instruction files.`;
    return [[`full ${modelId}`, text]];
  }
  const all: [boolean, string, string][] = [
    [
      limits.source === "assumed",
      "unknown",
      `The window of ${modelId} is unknown, so ${window} tokens are assumed. Set context_limit to its real size.`,
    ],
    [
      limits.windowTokens < SMALL_WINDOW_TOKENS,
      "small",
      `${modelId} has a window of only ${window} tokens, so history and file copies are kept short.`,
    ],
    [
      budgets.crowded && limits.windowTokens >= SMALL_WINDOW_TOKENS,
      "crowded",
      `The system prompt and tools fill over half of the ${formatTokens(limits.thresholdTokens)} tokens that ${modelId} may use before a fold, so folds free little. Turn off some tools, or raise the execute threshold.`,
    ],
  ];
  return all.filter(([applies]) => applies).map(([, key, text]) => [`${key} ${modelId}`, text]);
}

export const cannotFit = (modelId: string, limits: Limits, fixedTokens: number): string =>
  `${modelId} refuses this session: its window is ${formatTokens(limits.windowTokens)} tokens, and the system prompt and tools alone take about ${formatTokens(fixedTokens)}. Switch to a larger model, or turn off some tools or instruction files; the session then goes on.`;

export const silentlyCut = (modelId: string, windowTokens: number): string =>
  `The server of ${modelId} silently cut a prompt to fit about ${formatTokens(windowTokens)} tokens, so prompts now stay below that. Raise OLLAMA_CONTEXT_LENGTH, and set context_limit to the same size.`;

export const entryTooLarge = (tag: number, cutChars: number): string =>
  `Entry ${formatTag(tag)} is over the limit of ${formatTokens(MOST_ENTRY_CHARS)} characters, so ${formatTokens(cutChars)} from its middle can be neither searched nor expanded. The host still has them. Put such text in a file for the agent to read.`;

export const tookPlainForm = (modelId: string): string =>
  `${modelId} refused a folded prompt and took a plainer one, so for a week its folds keep no earlier step whole. The log has the provider's words: please report them, with \`magic-context doctor --issue\`.`;
