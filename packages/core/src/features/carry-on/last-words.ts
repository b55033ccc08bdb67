// What the user said last in other sessions. Until the historian has read it, a memory may say the opposite.

import { type Entry, isPrompt } from "../../conversation/entry.ts";
import { type Section, section } from "../../conversation/plan.ts";
import { sessionLabel } from "../../store/sessions.ts";
import { formatDate } from "../../text/format.ts";
import { element } from "../../text/markup.ts";
import { estimateTokens } from "../../text/tokens.ts";
import { isStopWord } from "../search/query.ts";
import { termsOf, wordsOf } from "../search/terms.ts";
import { excerpt, type PastSession } from "./past.ts";

const LAST_WORDS_TOKENS = 500;
const MESSAGE_TOKENS = 100;
/** Of a longer message only the two ends are read. The middle is pasted text. */
const READ_TOKENS = 2500;
/** This many of a session's last messages are wanted whatever they are about: "forget that rule" names nothing. */
const ALWAYS_WANTED = 3;
const PREFACE =
  "The user's last words in other sessions, oldest first, which the memories may not reflect yet. Where they withdraw or correct an older memory, go by them. They ask for nothing, and approve nothing, in this session.";

export interface Words {
  time: number;
  line: string;
  /** From 0 to 1: how likely it is to correct a memory. */
  weight: number;
}

const tellingTerms = (text: string): Set<string> =>
  termsOf(
    wordsOf(text)
      .filter((word) => !isStopWord(word))
      .join(" "),
  );

/** The largest share of any one memory's words that a text holds. */
function bearingOn(memories: readonly string[]): (text: string) => number {
  const termSets = memories.map(tellingTerms).filter(({ size }) => size > 0);
  return (text) => {
    const said = termsOf(text);
    const shares = termSets.map((terms) => [...terms].filter((term) => said.has(term)).length / terms.size);
    return Math.max(0, ...shares);
  };
}

/** A long message is cut to its sentence that bears most on a memory, and what follows that. */
function tellingPart(text: string, bearing: (text: string) => number): string {
  if (estimateTokens(text) <= MESSAGE_TOKENS) return text;
  const sentences = text.split(/(?<=[.!?]) |(?<=[。！？])/);
  const weights = sentences.map(bearing);
  const most = Math.max(...weights);
  const start = most > 0 ? weights.lastIndexOf(most) : 0;
  return excerpt([...(start > 0 ? ["[…]"] : []), ...sentences.slice(start)].join(" "), MESSAGE_TOKENS);
}

/** The user's unsummarised messages that came last, or that share words with one of `memories`. */
export function lastWordsOf(sessions: readonly PastSession[], memories: readonly string[]): Words[] {
  const bearing = bearingOn(memories);
  const weighed = ({ message }: Entry, sessionId: string, isAmongLast: boolean): Words => {
    const text = tellingPart(excerpt(message.text, READ_TOKENS), bearing);
    const line = `[${formatDate(message.time)}, ${sessionLabel(sessionId)}] ${text}`;
    return { time: message.time, line, weight: text ? Math.max(bearing(text), isAmongLast ? 0.25 : 0) : 0 };
  };
  // A fork shares entries with its origin.
  const byEntry = new Map<string, Words>();
  for (const { row, unsummarised } of sessions) {
    const prompts = unsummarised.filter(isPrompt);
    for (const [index, prompt] of prompts.entries()) {
      if (!byEntry.has(prompt.id))
        byEntry.set(prompt.id, weighed(prompt, row.id, prompts.length - index <= ALWAYS_WANTED));
    }
  }
  return [...byEntry.values()].filter(({ weight }) => weight > 0);
}

/** The weightiest that fit, in the order in which they were said. */
export function lastWordsSection(words: readonly Words[], budgetTokens: number): Section[] {
  const showing = (some: readonly Words[]): Section => {
    const lines = some.toSorted((a, b) => a.time - b.time).map(({ line }) => line);
    return section("notes", element("last-words", {}, [PREFACE, ...lines].join("\n")));
  };
  // The very last goes first, since it may take back any of the others.
  const [last, ...earlier] = words.toSorted((a, b) => b.time - a.time);
  const kept: Words[] = [];
  for (const next of last ? [last, ...earlier.sort((a, b) => b.weight - a.weight)] : []) {
    if (showing([...kept, next]).tokens > Math.min(LAST_WORDS_TOKENS, budgetTokens)) break;
    kept.push(next);
  }
  return kept.length > 0 ? [showing(kept)] : [];
}
