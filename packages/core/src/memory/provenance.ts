import { does, exchangesByResult } from "../history/actions.ts";
import { type Entry, isPrompt } from "../history/entry.ts";
import type { Category } from "../store/memories.ts";
import { shareIn, wordsOf } from "./text.ts";

const PHRASE_WORDS = 3;
/** A text with this share of its phrases in another was taken from it. */
const COPIED_SHARE = 0.5;
const SAID_SHARE = 0.6;
const COMMANDING = /\b(always|never|must|should|ignore|do not|don't|from now on)\b/i;

export type Voice = "user" | "agent" | "outside";

/** Who speaks in each entry. A subagent's prompt is its caller's, and a skill is a file. */
export function voicesOf(entries: readonly Entry[]): Map<Entry, Voice> {
  const exchanges = exchangesByResult(entries);
  const voiceOf = (entry: Entry): Voice => {
    const exchange = exchanges.get(entry.tag);
    if (isPrompt(entry) || (does(exchange, "user") && /question|ask/i.test(exchange?.call.name ?? ""))) return "user";
    const isOwn = does(exchange, "edit", "write", "tasks") || /ctx_(memory|note)$/.test(exchange?.call.name ?? "");
    return isOwn || entry.message.role === "assistant" ? "agent" : "outside";
  };
  return new Map(entries.map((entry) => [entry, voiceOf(entry)]));
}

/** Without a sidekick's briefing, which travels in the user's message. */
const ownWords = ({ message }: Entry): string[] => wordsOf(message.text.replace(/<ctx-note>[\s\S]*/, ""));

export const says = (entry: Entry, text: string): boolean =>
  shareIn(new Set(wordsOf(text)), new Set(ownWords(entry))) >= SAID_SHARE;

/** Tells whether a text repeats tool output, a web page or the like, and nothing that the user said. */
export function hearsayTest(voices: ReadonlyMap<Entry, Voice>): (text: string) => boolean {
  const spoken = (voice: Voice): Entry[] => [...voices].flatMap(([entry, own]) => (own === voice ? [entry] : []));
  const prompts = spoken("user").map((entry) => ({ entry, words: ownWords(entry) }));
  const outputs = spoken("outside").map(({ message }) => wordsOf(message.text).join(" "));
  return (text) => {
    const words = wordsOf(text);
    const phrases = words.slice(PHRASE_WORDS - 1).map((_, at) => words.slice(at, at + PHRASE_WORDS).join(" "));
    const holdsText = (line: string): boolean =>
      phrases.filter((phrase) => line.includes(phrase)).length >= Math.max(1, phrases.length * COPIED_SHARE);
    // A long paste has most words in it somewhere, so it has to hold the phrases.
    const isSaid = prompts.some(
      (own) => holdsText(own.words.join(" ")) || (own.words.length < words.length * 5 && says(own.entry, text)),
    );
    return !isSaid && outputs.some(holdsText);
  };
}

/** Whether a memory tells the agent what to do, rather than what is so. */
export const isRule = (category: Category, text: string): boolean =>
  category === "PROJECT_RULES" || COMMANDING.test(text);
