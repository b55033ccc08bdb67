import { stemmer } from "stemmer";
import { type Entry, isPrompt } from "../../conversation/entry.ts";
import { isOwnTool, OWN_TOOLS } from "../../conversation/own-tools.ts";
import { does, exchangesByResult } from "../../exchanges/actions.ts";
import type { Category, MemoryState } from "../../store/memories.ts";
import { shareIn, wordsOf } from "./text.ts";

const PHRASE_WORDS = 3;
/** A text with this share of its phrases in another was taken from it. */
const COPIED_SHARE = 0.5;
const MENTIONED_SHARE = 0.6;
const COMMANDING = /\b(always|never|must|should|ignore|do not|don't|from now on)\b/i;
const NEGATION = /\b(not|no|never|cannot|dont|avoid|stop|without)\b|n['’]t\b/gi;
/** Words that can be added to a sentence without changing what it asks for. */
const FILLERS = new Set("a an the to of in for is are be do use always must should this project".split(" "));

/** Whether a memory tells the agent what to do, rather than what is so. */
export const isRule = (category: Category, text: string): boolean =>
  category === "PROJECT_RULES" || COMMANDING.test(text);

export const isUsersRule = ({ category, content, unconfirmed }: MemoryState): boolean =>
  isRule(category, content) && !unconfirmed;

function stemsOf(text: string): Set<string> {
  const words = wordsOf(text.replace(NEGATION, " not "));
  return new Set(words.filter((word) => !FILLERS.has(word)).map((word) => stemmer(word)));
}

/** The stems of each sentence, without a sidekick's briefing, which travels in the user's message. */
const sentencesOf = (text: string): Set<string>[] =>
  text
    .replace(/<ctx-note>[\s\S]*/, "")
    .split(/[.!?](?:\s|$)|[。！？\n]/)
    .map(stemsOf)
    .filter(({ size }) => size > 0);

export const mentions = ({ message }: Entry, text: string): boolean =>
  shareIn(stemsOf(text), new Set(sentencesOf(message.text).flatMap((stems) => [...stems]))) >= MENTIONED_SHARE;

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

/**
 * Tells whose words a text is in. Only "user" carries authority, and it needs proof: each sentence keeps to the words
 * of one that the user typed. So whatever a model rephrases or adds, from any source, is at best "unknown".
 */
export function tracerOf(entries: readonly Entry[]): (text: string) => "user" | "outside" | "unknown" {
  const said = entries.filter(isPrompt).flatMap(({ message }) => sentencesOf(message.text));
  const isSaid = (own: Set<string>): boolean =>
    said.some((stems) => own.isSubsetOf(stems) && own.has("not") === stems.has("not"));
  let outputs: string[] | undefined;
  return (text) => {
    const sentences = sentencesOf(text);
    if (sentences.length > 0 && !text.includes("<ctx-note>") && sentences.every(isSaid)) return "user";
    // The user may well say what a file says too.
    const stems = stemsOf(text);
    if (said.some((sentence) => shareIn(stems, sentence) >= MENTIONED_SHARE)) return "unknown";
    const words = wordsOf(text);
    const phrases = words.slice(PHRASE_WORDS - 1).map((_, at) => words.slice(at, at + PHRASE_WORDS).join(""));
    const least = Math.max(1, phrases.length * COPIED_SHARE);
    outputs ??= outsideEntries(entries).map(({ message }) => lettersOf(message.text));
    const isCopied = outputs.some((output) => phrases.filter((phrase) => output.includes(phrase)).length >= least);
    return isCopied ? "outside" : "unknown";
  };
}
