import type { Database } from "../store/driver.ts";
import { fullText, type Message } from "../store/message.ts";
import { unpack } from "../store/packing.ts";
import type { Kind, ORIGIN } from "../store/passages.ts";

/** Anything that can be found. */
export interface Document {
  projectId: string;
  timestamp: number;
  /** Who or what it is from: "user", "bash result", "summary", "memory 12". */
  label: string;
  /** False while it must not be a hit, as in a turn that was undone. */
  current: boolean;
  /** Documents of one thread follow each other, so that each is context for the next. */
  thread?: string;
  session?: string;
  entryId?: string;
  tag?: number;
  endTag?: number;
  /** Of a memory or a note. */
  id?: number;
  parts: { kind: Kind; text: string }[];
}

/** A table that search follows. A trigger deletes a row's passages with it. */
export interface Origin {
  table: keyof typeof ORIGIN;
  /** It only grows, and a changed text takes a new number. */
  cursorColumn: string;
  read(db: Database, ref: number): Document | undefined;
}

/** What our tools print is a copy of something else, and what they are asked is no finding. */
const isOurTool = (name: string): boolean => /(?:^|_)ctx_(?:search|expand|reduce|memory|note)$/.test(name);

export const withoutOurMarkup = (text: string): string =>
  text.replace(/<(ctx-[a-z-]+)[ >](?:(?!<\1[ >])[\s\S])*?<\/\1>/g, "");

function partsOf(message: Message): Document["parts"] {
  if (message.result) return isOurTool(message.result.tool) ? [] : [{ kind: "tool", text: fullText(message) }];
  const said = fullText({ ...message, calls: [] });
  const calls = message.calls?.filter(({ name }) => !isOurTool(name));
  return [
    { kind: message.foreign ? "tool" : "message", text: message.role === "user" ? withoutOurMarkup(said) : said },
    { kind: "tool", text: fullText({ ...message, text: "", attachments: [], calls }) },
  ];
}

type Row<Extra> = Omit<Document, "parts" | "label" | "current"> & Extra;

const entries: Origin = {
  table: "entries",
  cursorColumn: "seq",
  read(db, ref) {
    const row = db.get<Row<{ body: Uint8Array; abandoned: number }>>(
      `SELECT project_id AS projectId, time AS timestamp, root_id AS thread, session_id AS session, id AS entryId,
         tag, abandoned OR absent AS abandoned, body FROM entries WHERE seq = ?`,
      ref,
    );
    if (!row) return undefined;
    const { body, abandoned, ...place } = row;
    const message = unpack<Message>(body);
    const label = message.result ? `${message.result.tool} result` : message.foreign ? "notice" : message.role;
    return { ...place, label, current: !abandoned, parts: partsOf(message) };
  },
};

/** A table whose rows are one text each. `select` reads the row numbered `?` in the shape of a Document. */
function textOrigin(table: Origin["table"], kind: Kind, select: string): Origin {
  return {
    table,
    cursorColumn: "id",
    read(db, ref) {
      const row = db.get<Row<{ label: string; text: string; current: number }>>(select, ref);
      if (!row) return undefined;
      const { text, current, ...place } = row;
      return { ...place, current: Boolean(current), parts: [{ kind, text }] };
    },
  };
}

const compartments = textOrigin(
  "compartments",
  "compartment",
  `SELECT e.project_id AS projectId, e.time AS timestamp, e.session_id AS session, c.start_tag AS tag,
     c.end_tag AS endTag, 'summary' AS label,
     c.title || char(10) || c.p1 || iif(c.kind = 'flat', '', char(10) || c.p4) AS text,
     NOT e.abandoned AND NOT EXISTS (
       SELECT 1 FROM compartments newer JOIN entries anchor ON anchor.id = newer.entry_id
       WHERE newer.root_id = c.root_id AND newer.generation > c.generation AND NOT anchor.abandoned
         AND anchor.session_id = e.session_id AND c.end_tag BETWEEN newer.start_tag AND newer.end_tag
     ) AS "current"
   FROM compartments c JOIN entries e ON e.id = c.entry_id WHERE c.id = ?`,
);

/** Only a memory's newest change is a document, and only while the memory is active. */
const memories = textOrigin(
  "memory_changes",
  "memory",
  `SELECT project_id AS projectId, at AS timestamp, memory_id AS id, 'memory ' || memory_id AS label,
     content AS text, 1 AS "current"
   FROM memory_changes c WHERE c.id = ? AND status = 'active'
     AND c.id = (SELECT max(newest.id) FROM memory_changes newest WHERE newest.memory_id = c.memory_id)`,
);

const notes = textOrigin(
  "note_versions",
  "note",
  `SELECT project_id AS projectId, updated_at AS timestamp, n.id, 'note ' || n.id AS label,
     content || ifnull(char(10) || 'When: ' || condition, '') AS text,
     status != 'dismissed' AND NOT EXISTS (SELECT 1 FROM entries e WHERE e.id = entry_id AND abandoned) AS "current"
   FROM note_versions v JOIN notes n ON n.id = v.note_id WHERE v.id = ?`,
);

const commits = textOrigin(
  "commits",
  "commit",
  `SELECT project_id AS projectId, time AS timestamp, 'commit ' || substr(hash, 1, 10) AS label, text, 1 AS "current"
   FROM commits WHERE id = ?`,
);

export const ORIGINS: readonly Origin[] = [memories, notes, compartments, commits, entries];
