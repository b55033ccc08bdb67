// The historian reads behind the conversation, so the user may have changed their mind since. Until it catches up,
// these tell by their words which later messages do so.
import type { Message } from "../../conversation/message.ts";
import { isQuestion, sentencesOf } from "./sentences.ts";
import { isNegative, stemsOf } from "./stems.ts";
import { shareIn } from "./text.ts";

const WITHDRAWING =
  /\b(?:fair game|never ?mind|scratch that|(?<!(?:n['’]t|not|never) )forget (?:that|the|my|what|about)|no longer (?:appl|hold|ha(?:ve|s) to|need)\w*|(?:drop|lift|withdraw)\w* (?:that|the|my) (?:\S+ ){0,3}(?:rule|ban)|you (?:can|may)(?!['’]t| not| never)\b.*\b(?:now|again|after all)|(?:is|are) (?:ok|okay|fine|allowed) (?:now|again))\b/i;
const REVISING = /\b(?:now|instead|actually|no longer|any ?more|after all|(?:switch|chang|mov|revert|renam)\w*)\b/i;
/** This runs before a request, and the rest of a longer message is mostly pasted. */
const READ_CHARS = 4000;
/** The share of words that makes two sentences speak of one thing. */
const SAME_SUBJECT = { surely: 0.5, perhaps: 0.3 };

/** What the user stated, and did not just ask, after a time. */
export const statementsAfter = (messages: readonly Message[], time: number): string[] =>
  messages
    .filter((message) => message.role === "user" && !message.foreign && message.time > time)
    .flatMap(({ text }) => sentencesOf(text.slice(0, READ_CHARS)))
    .filter((sentence) => !isQuestion(sentence));

/** Strict, since it keeps a rule from binding. */
export const withdraws = (later: string, rule: string): boolean =>
  WITHDRAWING.test(later) && shareIn(stemsOf(rule), stemsOf(later)) >= SAME_SUBJECT.surely;

const numbersOf = (text: string): Set<string> => new Set(text.match(/\d+/g));

/** Generous, since it only keeps a memory from being announced. */
export function mayOverturn(later: string, memory: string): boolean {
  const laterStems = stemsOf(later);
  const stems = stemsOf(memory);
  if (Math.max(shareIn(stems, laterStems), shareIn(laterStems, stems)) < SAME_SUBJECT.perhaps) return false;
  const numbers = numbersOf(memory);
  const changesNumber = numbers.size > 0 && !numbersOf(later).isSubsetOf(numbers);
  return changesNumber || isNegative(later) !== isNegative(memory) || REVISING.test(later) || WITHDRAWING.test(later);
}
