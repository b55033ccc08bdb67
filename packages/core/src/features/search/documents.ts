import { stripVTControlCharacters } from "node:util";
import { answeredAmong, fullText, type Message, type ToolCall } from "../../conversation/message.ts";
import { isOwnTool } from "../../conversation/own-tools.ts";
import type { Anchor, Basis } from "../../conversation/summary.ts";
import { shareable, shareableCall } from "../../exchanges/secret-files.ts";
import type { DocumentKeys, DocumentRow, Place } from "../../store/documents.ts";
import { documentRowsAfter, isSubagentSession, readCallsBefore, readDocumentRow } from "../../store/documents.ts";
import type { Database } from "../../store/driver.ts";
import { readSecretValues } from "../../store/marks.ts";
import { unpack } from "../../store/packing.ts";
import type { Genre, Origin } from "../../store/passages.ts";
import type { Store } from "../../store/store.ts";
import { genreOfCall, genreOfResult, newsIn, withRemovalsMarked } from "./calls.ts";

const ROWS_PER_READ = 32;
/** Reading such a row takes a slice of time, and unpacking it another. */
const HUGE_ROW_BYTES = 1_000_000;

export interface Part {
  genre: Genre;
  text: string;
  /** The call that it is, or is the result of. */
  call?: ToolCall;
}

/** Anything that can be found. */
export interface Document extends DocumentKeys {
  /** Of a compartment. */
  basis?: Anchor & Basis;
  place: Place;
  parts: Part[];
  /** Of a tool result. */
  result?: Message["result"];
}

export const withoutOurMarkup = (text: string): string =>
  text.replace(/<(ctx-[a-z-]+)[ >](?:(?!<\1[ >])[\s\S])*?<\/\1>/g, "");

type Result = NonNullable<Message["result"]>;

function resultPart(message: Message, { callId, tool, isError }: Result, answered: ToolCall | undefined): Part {
  const call = answered ?? { id: callId, name: tool, input: {} };
  if (isError) return { genre: "output", text: fullText(message), call };
  return { genre: genreOfResult(call), text: newsIn(tool, fullText(message)), call };
}

function saidPart(db: Database, sessionId: string, { role, text, attachments, foreign, report }: Message): Part {
  const said = fullText({ text, attachments });
  if (role !== "user") return { genre: "agent", text: said };
  if (foreign) return { genre: report ? "agent" : "output", text: withoutOurMarkup(said) };
  // A subagent's prompts are written by the agent that started it.
  return { genre: isSubagentSession(db, sessionId) ? "agent" : "user", text: withoutOurMarkup(said) };
}

function callPart(call: ToolCall): Part[] {
  const genre = genreOfCall(call);
  const shown = genre === "code" ? { ...call, input: withRemovalsMarked(call.input) } : call;
  return genre ? [{ genre, text: fullText({ text: "", calls: [shown] }), call }] : [];
}

/** The calls of the step that the entry read last belongs to. Read in order, few results need look their step up. */
interface LastStep {
  entryId?: string;
  calls?: ToolCall[];
}

function callAnsweredBy(db: Database, row: DocumentRow, message: Message, last: LastStep): ToolCall | undefined {
  const { entryId, parentId = null } = row;
  if (!message.result) last.calls = message.calls;
  else if (parentId !== last.entryId) last.calls = readCallsBefore(db, parentId);
  last.entryId = entryId;
  return answeredAmong(last.calls, message);
}

/** What our tools print is a copy of something else, and what they are asked is no finding. */
function partsOf(db: Database, row: DocumentRow, stored: Message, last: LastStep): Part[] {
  const { rootId = "", tag = 0, session = "" } = row;
  const { result } = stored;
  const answered = callAnsweredBy(db, row, stored, last);
  if (result && isOwnTool(result.tool)) return [];
  const secrets = readSecretValues(db, rootId, tag);
  const message = shareable(stored, answered, secrets);
  if (result) return [resultPart(message, result, answered && shareableCall(answered, secrets))];
  const calls = message.calls?.filter(({ name }) => !isOwnTool(name)) ?? [];
  return [saidPart(db, session, message), ...calls.flatMap(callPart)];
}

function labelOf({ result, foreign, role }: Message, [first]: readonly Part[]): string {
  if (result) return `${result.tool} result`;
  if (foreign) return "notice";
  return role === "user" && first?.genre === "agent" ? "subagent's prompt" : role;
}

function documentOf(db: Database, row: DocumentRow, last: LastStep = {}): Document {
  const { ref, projectId, hidden, thread, entryId, fingerprint, session, tag, endTag, id, timestamp, genre, text } =
    row;
  const message = row.body && unpack<Message>(row.body);
  const parts = message ? partsOf(db, row, message, last) : [{ genre, text }];
  const place = { session, tag, endTag, id, timestamp, label: message ? labelOf(message, parts) : row.label };
  // A colour code would run into the word after it, hide a secret's name from its value, and drive a user's terminal.
  for (const part of parts) part.text = stripVTControlCharacters(part.text);
  return {
    ref,
    projectId,
    hidden,
    thread,
    entryId,
    fingerprint,
    basis: row.basis && JSON.parse(row.basis),
    place,
    parts,
    result: message?.result,
  };
}

export function readDocument(db: Database, origin: Origin, ref: number): Document | undefined {
  const row = readDocumentRow(db, origin, ref);
  return row && documentOf(db, row);
}

/** Gives undefined where it has only paused. */
export function* documentsAfter(store: Store, origin: Origin, afterRef: number): Generator<Document | undefined> {
  // A result goes by its step's shared wording, never by one session's own.
  const last = origin === "entries" ? {} : undefined;
  for (let ref = afterRef; ; ) {
    const rows = store.read((db) => documentRowsAfter(db, origin, ref, ROWS_PER_READ));
    if (rows.length === 0) return;
    for (const row of rows) {
      ref = row.ref;
      if ((row.body?.length ?? 0) > HUGE_ROW_BYTES) yield undefined;
      yield documentOf(store.db, row, last);
    }
  }
}
