import { stripVTControlCharacters } from "node:util";
import { fullText, type Message } from "../../conversation/message.ts";
import { isOwnTool } from "../../conversation/own-tools.ts";
import type { Anchor, Basis } from "../../conversation/summary.ts";
import { shareableEntry } from "../../exchanges/secret-files.ts";
import type { DocumentKeys, DocumentRow, Place } from "../../store/documents.ts";
import { documentRowsAfter, readDocumentRow } from "../../store/documents.ts";
import type { Database } from "../../store/driver.ts";
import { unpack } from "../../store/packing.ts";
import type { Kind, Origin } from "../../store/passages.ts";
import type { Store } from "../../store/store.ts";

const ROWS_PER_READ = 32;

export interface Part {
  kind: Kind;
  text: string;
}

/** Anything that can be found. */
export interface Document extends DocumentKeys {
  /** Of a compartment. */
  basis?: Anchor & Basis;
  place: Place;
  parts: Part[];
}

export const withoutOurMarkup = (text: string): string =>
  text.replace(/<(ctx-[a-z-]+)[ >](?:(?!<\1[ >])[\s\S])*?<\/\1>/g, "");

/** What our tools print is a copy of something else, and what they are asked is no finding. */
function partsOf(message: Message): Part[] {
  const { role, result, foreign, attachments } = message;
  if (result) return isOwnTool(result.tool) ? [] : [{ kind: "tool", text: fullText(message) }];
  const said = fullText({ text: message.text, attachments });
  const calls = message.calls?.filter(({ name }) => !isOwnTool(name));
  return [
    { kind: foreign ? "tool" : "message", text: role === "user" ? withoutOurMarkup(said) : said },
    { kind: "tool", text: fullText({ text: "", calls }) },
  ];
}

const labelOf = ({ result, foreign, role }: Message): string =>
  result ? `${result.tool} result` : foreign ? "notice" : role;

function documentOf(db: Database, row: DocumentRow): Document {
  const { ref, projectId, hidden, thread, entryId, fingerprint, session, tag, endTag, id, timestamp, kind, text } = row;
  const message = row.body && shareableEntry(db, entryId ?? "", unpack<Message>(row.body));
  const place = { session, tag, endTag, id, timestamp, label: message ? labelOf(message) : row.label };
  const parts = message ? partsOf(message) : [{ kind, text }];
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
  };
}

export function readDocument(db: Database, origin: Origin, ref: number): Document | undefined {
  const row = readDocumentRow(db, origin, ref);
  return row && documentOf(db, row);
}

export function* documentsAfter(store: Store, origin: Origin, afterRef: number): Generator<Document> {
  for (let ref = afterRef; ; ) {
    const rows = store.read((db) => documentRowsAfter(db, origin, ref, ROWS_PER_READ));
    if (rows.length === 0) return;
    for (const row of rows) {
      ref = row.ref;
      yield documentOf(store.db, row);
    }
  }
}
