import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Message } from "@magic-context/core";
import { InputError, messageOf } from "@magic-context/core/display";
import { type Database, openDatabase } from "@magic-context/core/store";
import { HIDDEN_AGENT } from "../../../plugin/src/hidden-calls.ts";
import { usualDatabase } from "../../../plugin/src/session-list.ts";
import { dialect as firstDialect, type OpenCodeMessage, textOf } from "../../../plugin/src/v1/dialect.ts";
import { withoutUndone } from "../../../plugin/src/v1/sessions.ts";
import { dialect as secondDialect, stepOf } from "../../../plugin/src/v2/dialect.ts";
import { parseExport } from "./export-json.ts";
import { filesAt, formatOf, readAsUtf8 } from "./files.ts";
import { attempt, contentsOf, hostSummary, type PastSession, type Reading, unfinishedReply } from "./past-session.ts";
import type { HostFiles, Listed } from "./sessions.ts";

type HostSession = Parameters<typeof withoutUndone>[1];
type SecondMessage = Parameters<typeof stepOf>[0];

/** A record that is parsed only when it is read, so that a damaged one fails alone. */
interface Unread<T> {
  id: string | undefined;
  parse(): T;
}

function pastSession({ id, parentID, title, directory, time, metadata }: HostSession, all: Reading[]): PastSession {
  // The sessions of our own background calls only repeat others.
  const kept = contentsOf(metadata?.[HIDDEN_AGENT] ? [] : all, time?.updated);
  return { id, parentId: parentID ?? undefined, title, directory, createdAt: time?.created, ...kept };
}

/** As far as the record at which an undo begins, which `read` then gets too. */
function readEach<T>(records: Unread<T>[], { revert }: HostSession, read: (record: T) => Message[]): Reading[] {
  const undoneAt = revert ? records.findIndex(({ id }) => id === revert.messageID) : -1;
  return (undoneAt < 0 ? records : records.slice(0, undoneAt + 1)).map(({ id, parse }, index) =>
    attempt(`record ${index + 1}`, () => ({ hostId: id, messages: read(parse()) })),
  );
}

function readFirst(message: OpenCodeMessage): Message[] {
  const { info } = message;
  if (!["user", "assistant"].includes(info.role)) throw new Error(`its role is ${JSON.stringify(info.role)}`);
  const sent = firstDialect.read(message);
  if (info.role === "user" || sent.length > 0) return sent;
  if (info.summary) return hostSummary(textOf(message), info.time.created);
  const how = info.error?.name === "MessageAbortedError" ? "interrupted" : "failed";
  return unfinishedReply(how, firstDialect.read({ ...message, info: { ...info, error: undefined } }));
}

const fromFirst = (info: HostSession, records: Unread<OpenCodeMessage>[]): Reading[] =>
  readEach(records, info, (message) =>
    (message.info.id === info.revert?.messageID ? withoutUndone([message], info) : [message]).flatMap(readFirst),
  );

const fromSecond = (info: HostSession, records: Unread<SecondMessage>[]): Reading[] =>
  readEach(records, info, (message) => {
    if (message.id === info.revert?.messageID) return [];
    if (message.type === "compaction") return hostSummary(Object(message).summary ?? "", message.time.created);
    return secondDialect.read(stepOf(message));
  });

/** What either version of OpenCode exports. */
export function readExport(file: string): PastSession {
  const { format, complaint } = formatOf(file);
  if (format !== "export") {
    throw new InputError(complaint ?? "it is neither OpenCode's database nor the output of `opencode export`.");
  }
  const { bytes, problems } = readAsUtf8(file);
  const { messages, brokenLine, ...exported } = parseExport(new TextDecoder().decode(bytes));
  const info = exported.info as (HostSession & { location?: object }) | undefined;
  if (typeof info?.id !== "string" || !Array.isArray(messages)) {
    throw new InputError(brokenLine ? `it breaks off at line ${brokenLine}.` : "it lacks a session's id or messages.");
  }
  const records = messages.map((message) => ({ id: message?.info?.id ?? message?.id, parse: () => message }));
  const readings = info.location ? fromSecond(info, records) : fromFirst(info, records);
  if (brokenLine) readings.push({ messages: [], problem: `it breaks off at line ${brokenLine}` });
  const past = pastSession({ ...info, ...info.location }, readings);
  return { ...past, problems: [...problems, ...past.problems] };
}

type Row = { id: string; data: string; messageID?: string };

/** A row's `data` is the host's own JSON, less what has a column. */
const recordOf = <T>({ data, ...columns }: Row): T => ({ ...JSON.parse(data), ...columns });

/** By the table that lists the sessions. OpenCode 1 and 2 may share a database. */
const READERS: Record<string, (db: Database, info: HostSession) => Reading[]> = {
  session_v2(db, info) {
    const rows = db.all<Row>("SELECT id, type, data FROM session_message WHERE session_id = ? ORDER BY seq", info.id);
    return fromSecond(
      info,
      rows.map((row) => ({ id: row.id, parse: () => recordOf(row) })),
    );
  },
  session(db, info) {
    const selectParts = "SELECT id, message_id AS messageID, data FROM part WHERE session_id = ? ORDER BY id";
    const parts = Map.groupBy(db.all<Row>(selectParts, info.id), ({ messageID }) => messageID);
    const rows = db.all<Row>("SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id", info.id);
    const parse = (row: Row): OpenCodeMessage => ({
      info: recordOf(row),
      parts: (parts.get(row.id) ?? []).map((part) => recordOf(part)),
    });
    return fromFirst(
      info,
      rows.map((row) => ({ id: row.id, parse: () => parse(row) })),
    );
  },
};

/** Some of the columns came with later versions of the host. */
function sessionOf(row: Record<string, string | null>): HostSession {
  const revert = JSON.parse(row.revert ?? "null");
  const metadata = JSON.parse(row.metadata ?? "null");
  const time = { created: row.time_created, updated: row.time_updated };
  return { ...row, parentID: row.parent_id, time, revert, metadata } as never;
}

function reading<T>(file: string, work: (db: Database) => T): T {
  const db = openDatabase(file, { readOnly: true });
  try {
    // One snapshot, since the host may be writing.
    db.exec("PRAGMA busy_timeout = 5000; BEGIN");
    return work(db);
  } catch (error) {
    throw new InputError(`${file} cannot be read as OpenCode's database: ${messageOf(error)}.`);
  } finally {
    db.close();
  }
}

function listDatabase(db: Database, file: string): Listed[] {
  const readers = Object.entries(READERS).filter(([table]) => db.get("SELECT 1 FROM pragma_table_info(?)", table));
  if (readers.length === 0) throw new Error("it has no table of sessions");
  return readers.flatMap(([table, readMessages]) =>
    db.all<Record<string, string>>(`SELECT * FROM ${table} ORDER BY time_created`).map((row) => ({
      id: row.id,
      name: `Session ${row.id} of ${file}`,
      file: resolve(file),
      read: () => reading(file, (db) => pastSession(sessionOf(row), readMessages(db, sessionOf(row)))),
    })),
  );
}

export const openCodeFiles: HostFiles = {
  host: "opencode",
  isUsual: (file) => file === usualDatabase(),
  list: (paths) =>
    filesAt(
      paths.length > 0 ? paths : [usualDatabase()],
      /^(?:opencode[\w-]*\.db|(?!auth)[^/\\]+\.json)$/i,
      "OpenCode's database or exported sessions",
    ).flatMap((file) =>
      formatOf(file).format === "sqlite"
        ? reading(file, (db) => listDatabase(db, file))
        : { name: file, file: resolve(file), read: () => readExport(file) },
    ),
};

export function readStoredSession(id: string): PastSession {
  if (!existsSync(usualDatabase())) throw new InputError(`OpenCode has no database at ${usualDatabase()}.`);
  const listed = openCodeFiles.list([]).find((each) => each.id === id);
  if (!listed) throw new InputError("OpenCode has no such session. `opencode session list` shows their ids.");
  return listed.read();
}
