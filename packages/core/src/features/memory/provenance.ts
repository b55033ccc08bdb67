import { type Entry, isPrompt } from "../../conversation/entry.ts";
import { isOwnTool, OWN_TOOLS } from "../../conversation/own-tools.ts";
import { does, exchangesByResult } from "../../exchanges/actions.ts";
import type { Category, MemoryState } from "../../store/memories.ts";
import { sentencesOf } from "./sentences.ts";
import { stemsOf } from "./stems.ts";
import { shareIn, wordsOf } from "./text.ts";

const PHRASE_WORDS = 3;
/** A text with this share of its phrases in another was taken from it. */
const COPIED_SHARE = 0.5;
const MENTIONED_SHARE = 0.6;
const COMMANDING = /\b(always|never|must|should|ignore|do not|don't|from now on)\b/i;

export const commands = (text: string): boolean => COMMANDING.test(text);

/** Whether a memory tells the agent what to do, rather than what is so. */
export const isRule = (category: Category, text: string): boolean => category === "PROJECT_RULES" || commands(text);

export const isUsersRule = ({ category, content, unconfirmed }: MemoryState): boolean =>
  isRule(category, content) && !unconfirmed;

export const mentions = ({ message }: Entry, text: string): boolean =>
  shareIn(stemsOf(text), stemsOf(sentencesOf(message.text).join(" "))) >= MENTIONED_SHARE;

/** Tool output, web pages, skills and other extensions' messages: all that neither the user nor the agent wrote. */
export function outsideEntries(entries: readonly Entry[]): Entry[] {
  const exchanges = exchangesByResult(entries);
  return entries.filter((entry) => {
    const exchange = exchanges.get(entry.tag);
    const isAnswer = exchange?.actions.some((action) => action.kind === "user" && action.isAnswer);
    const isEcho =
      does(exchange, "edit", "write", "tasks") ||
      isOwnTool(exchange?.call.name ?? "", [OWN_TOOLS.memory, OWN_TOOLS.note]);
    return !(isPrompt(entry) || entry.message.role === "assistant" || isAnswer || isEcho);
  });
}

const lettersOf = (text: string): string => text.toLowerCase().replace(/[^\p{L}\p{M}\p{N}]+/gu, "");

/** Tells whether a text was taken from one of the outside entries. */
export function copyFinderOf(entries: readonly Entry[]): (text: string) => boolean {
  let outputs: string[] | undefined;
  return (text) => {
    const words = wordsOf(text);
    const phrases = words.slice(PHRASE_WORDS - 1).map((_, at) => words.slice(at, at + PHRASE_WORDS).join(""));
    const least = Math.max(1, phrases.length * COPIED_SHARE);
    outputs ??= outsideEntries(entries).map(({ message }) => lettersOf(message.text));
    return outputs.some((output) => phrases.filter((phrase) => output.includes(phrase)).length >= least);
  };
}
