// What completes a hit: a question's answer, a call's result, and what the agent did about an error.
import { rankedLines, salientLines } from "../../exchanges/salient.ts";
import type { Database } from "../../store/driver.ts";
import { type Genre, genreOf, idsAfterEntry } from "../../store/passages.ts";
import { opening } from "../../text/clip.ts";
import { changesFiles } from "./calls.ts";
import type { Candidate, Reading } from "./candidates.ts";
import { briefSubjectOf, type OpenPassage } from "./passages.ts";

/** In entries. Whatever comes later than this is likely to be on another subject. */
const REACH = 12;
const REPLY_CHARS = 220;
const RESULT_TOKENS = 50;

export interface Sequel {
  passage: OpenPassage;
  text: string;
}

const asks = (text: string): boolean => /[?？](?:\s|$)/.test(text);

/** A tool printed it, or the user pasted it. */
function tellsOfError({ passage: { genre, result }, excerpt }: Candidate): boolean {
  if (result?.isError) return true;
  const isReported = genre === "user" || (genre === "output" && result !== undefined);
  return isReported && rankedLines(excerpt.text).some(({ kind }) => kind === "error" || kind === "failing");
}

/** Those of `ids` that come before the user speaks again. */
function restOfTurn(ids: readonly number[]): number[] {
  const end = ids.findIndex((id) => genreOf(id) === "user");
  return ids.slice(0, end < 0 ? undefined : end);
}

function firstOf(
  ids: readonly number[],
  genres: Genre[],
  { read }: Reading,
  test: (passage: OpenPassage) => boolean,
): OpenPassage | undefined {
  for (const id of ids) {
    const passage = genres.includes(genreOf(id)) ? read(id) : undefined;
    if (passage && test(passage)) return passage;
  }
  return undefined;
}

/** A step's results come straight after it. */
function resultOf(callId: string, ids: readonly number[], { read }: Reading): OpenPassage | undefined {
  for (const id of ids) {
    const passage = read(id);
    if (!passage?.result) return undefined;
    if (passage.result.callId === callId) return passage;
  }
  return undefined;
}

const anything = (): boolean => true;
const callsNothing = ({ parts }: OpenPassage): boolean => parts.length === 1;
/** The result of a change has a passage of this genre only if it succeeded. */
const isChange = ({ result }: OpenPassage): boolean => changesFiles(result?.tool ?? "");

/** In the order in which they happened. */
export function sequelsOf(db: Database, candidate: Candidate, reading: Reading): Sequel[] {
  const { genre, entryId, part, result } = candidate.passage;
  const later = (): number[] => (entryId ? idsAfterEntry(db, entryId, REACH) : []);
  const words = (passage: OpenPassage | undefined): Sequel[] =>
    passage ? [{ passage, text: opening(passage.part.text, REPLY_CHARS) }] : [];

  if (genre === "user" && asks(candidate.excerpt.text)) {
    // An agent may look things up first. Its answer is the step that ends the turn.
    const reply = restOfTurn(later());
    return words(firstOf(reply, ["agent"], reading, callsNothing) ?? firstOf(reply, ["agent"], reading, anything));
  }
  if (genre === "agent" && callsNothing(candidate.passage) && asks(candidate.excerpt.text.slice(-200))) {
    return words(firstOf(later().slice(0, 1), ["user"], reading, anything));
  }
  if (!result && part.call) {
    const passage = resultOf(part.call.id, later(), reading);
    return passage?.part.text ? [{ passage, text: salientLines(passage.part.text, RESULT_TOKENS) }] : [];
  }
  if (!tellsOfError(candidate)) return [];
  // Whether it was the fix is not known, so the hit says only what came next.
  const response = restOfTurn(later());
  const change = firstOf(response, ["code"], reading, isChange);
  const changed = change ? [{ passage: change, text: `changed ${briefSubjectOf(change.part)}` }] : [];
  return [...words(firstOf(response, ["agent"], reading, anything)), ...changed];
}
