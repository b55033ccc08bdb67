import { stripVTControlCharacters } from "node:util";
import { fullText, type Message } from "../../conversation/message.ts";
import type { Anchor, Basis } from "../../conversation/summary.ts";
import type { Database } from "../../store/driver.ts";
import { unpack } from "../../store/packing.ts";
import { idsOf, type Kind, type Origin } from "../../store/passages.ts";
import type { Store } from "../../store/store.ts";

const ROWS_PER_READ = 32;

/** What a hit says of where it is from. */
export interface Place {
  timestamp: number;
  /** "user", "bash result", "summary", "memory 12", "commit 1a2b3c". */
  label: string;
  /** The whole id of the session, and the tags to expand in it. */
  session?: string;
  tag?: number;
  endTag?: number;
  /** Of a memory or a note. */
  id?: number;
}

export interface Part {
  kind: Kind;
  text: string;
}

/** Anything that can be found. */
export interface Document {
  /** Its number in its table. It only grows, and a changed text takes a new one. */
  ref: number;
  projectId: string;
  /** 1 while it must not be a hit, as in a turn that was undone. */
  hidden?: number;
  /** Documents of one thread follow each other, so that each is context for the next. */
  thread?: string;
  entryId?: string;
  /** Of an entry, which sessions may have in different words. */
  fingerprint?: number | null;
  /** Of a compartment. */
  basis?: Anchor & Basis;
  place: Place;
  parts: Part[];
}

/** An entry has a `body` in place of a label, a kind and a text. */
type Row = Omit<Document, "place" | "parts" | "basis"> & Place & Part & { body?: Uint8Array; basis?: string };

const SELECTS: Record<Origin, string> = {
  // Only a memory's newest change is a document, and only while the memory is active.
  memory_changes: `SELECT c.id AS ref, project_id AS projectId, at AS timestamp, memory_id AS id,
      'memory ' || memory_id AS label, 'memory' AS kind, iif(unconfirmed, '(unconfirmed) ', '') || content AS text
    FROM memory_changes c WHERE +status = 'active'
      AND c.id = (SELECT max(newest.id) FROM memory_changes newest WHERE newest.memory_id = c.memory_id)`,
  note_versions: `SELECT v.id AS ref, project_id AS projectId, updated_at AS timestamp, n.id, 'note ' || n.id AS label,
      'note' AS kind, content || ifnull(char(10) || 'When: ' || condition, '') AS text,
      status = 'dismissed' OR EXISTS (SELECT 1 FROM entries e WHERE e.id = entry_id AND (abandoned OR absent)) AS hidden
    FROM note_versions v CROSS JOIN notes n ON n.id = v.note_id`,
  compartments: `SELECT c.id AS ref, e.project_id AS projectId, e.time AS timestamp,
      ifnull(c.session_id, e.session_id) AS session,
      json_object('entryId', e.id, 'entryTag', e.tag, 'readFrom', c.read_from, 'retractions', c.retractions) AS basis,
      c.start_tag AS tag, c.end_tag AS endTag, 'summary' AS label, 'compartment' AS kind,
      c.title || char(10) || c.p1 || iif(c.kind = 'flat', '', char(10) || c.p4) AS text,
      e.abandoned OR EXISTS (
        SELECT 1 FROM compartments newer JOIN entries anchor ON anchor.id = newer.entry_id
        WHERE newer.root_id = c.root_id AND newer.generation > 0 AND newer.generation > c.generation
          AND NOT anchor.abandoned AND anchor.session_id = e.session_id
          AND c.end_tag BETWEEN newer.start_tag AND newer.end_tag
      ) AS hidden
    FROM compartments c CROSS JOIN entries e ON e.id = c.entry_id`,
  commits: `SELECT id AS ref, project_id AS projectId, time AS timestamp, 'commit ' || substr(hash, 1, 10) AS label,
    'commit' AS kind, text FROM commits`,
  entries: `SELECT seq AS ref, project_id AS projectId, time AS timestamp, root_id AS thread, session_id AS session,
    id AS entryId, tag, abandoned OR absent AS hidden, fingerprint, body FROM entries`,
  entry_variants: `SELECT v.seq AS ref, e.project_id AS projectId, e.time AS timestamp, v.session_id AS session,
      e.id AS entryId, e.tag, v.fingerprint, v.body
    FROM entry_variants v CROSS JOIN entries e ON e.id = v.entry_id WHERE NOT v.absent`,
};

/** What our tools print is a copy of something else, and what they are asked is no finding. */
const isOurTool = (name: string): boolean => /(?:^|_)ctx_(?:search|expand|reduce|memory|note)$/.test(name);

export const withoutOurMarkup = (text: string): string =>
  text.replace(/<(ctx-[a-z-]+)[ >](?:(?!<\1[ >])[\s\S])*?<\/\1>/g, "");

function partsOf(message: Message): Part[] {
  const { role, result, foreign, attachments } = message;
  if (result) return isOurTool(result.tool) ? [] : [{ kind: "tool", text: fullText(message) }];
  const said = fullText({ text: message.text, attachments });
  const calls = message.calls?.filter(({ name }) => !isOurTool(name));
  return [
    { kind: foreign ? "tool" : "message", text: role === "user" ? withoutOurMarkup(said) : said },
    { kind: "tool", text: fullText({ text: "", calls }) },
  ];
}

const labelOf = ({ result, foreign, role }: Message): string =>
  result ? `${result.tool} result` : foreign ? "notice" : role;

function documentOf(row: Row): Document {
  const { ref, projectId, hidden, thread, entryId, fingerprint, session, tag, endTag, id, timestamp, kind, text } = row;
  const message = row.body && unpack<Message>(row.body);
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
  const row = db.get<Row>(`SELECT * FROM (${SELECTS[origin]}) WHERE ref = ?`, ref);
  return row && documentOf(row);
}

export function* documentsAfter(store: Store, origin: Origin, afterRef: number): Generator<Document> {
  const select = `SELECT * FROM (${SELECTS[origin]}) WHERE ref > ? ORDER BY ref LIMIT ${ROWS_PER_READ}`;
  const rowsAfter = (ref?: number): Row[] => store.read((db) => db.all(select, ref));
  for (let rows = rowsAfter(afterRef); rows.length > 0; rows = rowsAfter(rows.at(-1)?.ref)) {
    for (const row of rows) yield documentOf(row);
  }
}

export const refsAfter = (db: Database, origin: Origin, afterRef: number, limit = -1): number[] =>
  idsOf(db, `SELECT ref AS id FROM (${SELECTS[origin]}) WHERE ref > ? ORDER BY ref LIMIT ?`, afterRef, limit);
