import { existsSync, readFileSync } from "node:fs";
import { InputError, messageOf } from "@magic-context/core/display";
import { type Database, openDatabase } from "@magic-context/core/store";
import { HIDDEN_AGENT } from "../../../plugin/src/hidden-calls.ts";
import { usualDatabase } from "../../../plugin/src/session-list.ts";
import { dialect as firstDialect, type OpenCodeMessage } from "../../../plugin/src/v1/dialect.ts";
import { withoutUndone } from "../../../plugin/src/v1/sessions.ts";
import { dialect as secondDialect, stepOf } from "../../../plugin/src/v2/dialect.ts";
import { filesAt, formatOf } from "./files.ts";
import { type HostFiles, type HostMessages, type Listed, messagesOf, type PastSession, readEach } from "./sessions.ts";

type HostSession = Parameters<typeof withoutUndone>[1];
type SecondMessage = Parameters<typeof stepOf>[0];

function pastSession({ id, parentID, title, directory, time, metadata }: HostSession, all: HostMessages): PastSession {
  // The sessions of our own background calls only repeat others.
  const kept = messagesOf(metadata?.[HIDDEN_AGENT] ? [] : all);
  return { id, parentId: parentID ?? undefined, title, directory, createdAt: time?.created, ...kept };
}

const fromFirst = (info: HostSession, messages: OpenCodeMessage[]): HostMessages =>
  readEach(withoutUndone(messages, info), (message) => {
    const { id, role } = message.info;
    if (!["user", "assistant"].includes(role)) throw new Error(`its role is ${JSON.stringify(role)}`);
    return [id, firstDialect.read(message)];
  });

function fromSecond({ revert }: HostSession, messages: SecondMessage[]): HostMessages {
  const undoneAt = messages.findIndex(({ id }) => id === revert?.messageID);
  const kept = undoneAt < 0 ? messages : messages.slice(0, undoneAt);
  return readEach(kept, (message) => [message.id, secondDialect.read(stepOf(message))]);
}

/** What either version of OpenCode exports. */
export function readExport(file: string): PastSession {
  const { format, complaint } = formatOf(file);
  if (format !== "export") {
    throw new InputError(complaint ?? "it is neither OpenCode's database nor the output of `opencode export`.");
  }
  const { info, messages } = JSON.parse(new TextDecoder().decode(readFileSync(file)));
  if (typeof info?.id !== "string" || !Array.isArray(messages)) {
    throw new InputError("it lacks a session's id or messages.");
  }
  if (!info.location) return pastSession(info, fromFirst(info, messages));
  return pastSession({ ...info, ...info.location }, fromSecond(info, messages));
}

/** A row's `data` is the host's own JSON, less what has a column. */
const recordsOf = <T>(db: Database, sql: string, sessionId: string): T[] =>
  db.all<{ data: string }>(sql, sessionId).map(({ data, ...columns }) => ({ ...JSON.parse(data), ...columns }));

/** By the table that lists the sessions. OpenCode 1 and 2 may share a database. */
const READERS: Record<string, (db: Database, info: HostSession) => HostMessages> = {
  session_v2(db, info) {
    const select = "SELECT id, type, data FROM session_message WHERE session_id = ? ORDER BY seq";
    return fromSecond(info, recordsOf(db, select, info.id));
  },
  session(db, info) {
    const selectParts = "SELECT id, message_id AS messageID, data FROM part WHERE session_id = ? ORDER BY id";
    const selectInfos = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id";
    const allParts = recordsOf<OpenCodeMessage["parts"][number]>(db, selectParts, info.id);
    const parts = Map.groupBy(allParts, ({ messageID }) => messageID);
    const infos = recordsOf<OpenCodeMessage["info"]>(db, selectInfos, info.id);
    const messages = infos.map((own) => ({ info: own, parts: parts.get(own.id) ?? [] }));
    return fromFirst(info, messages);
  },
};

/** Some of the columns came with later versions of the host. */
function sessionOf(row: Record<string, string | null>): HostSession {
  const revert = JSON.parse(row.revert ?? "null");
  const metadata = JSON.parse(row.metadata ?? "null");
  return { ...row, parentID: row.parent_id, time: { created: row.time_created }, revert, metadata } as never;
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
      read: () => reading(file, (db) => pastSession(sessionOf(row), readMessages(db, sessionOf(row)))),
    })),
  );
}

export const openCodeFiles: HostFiles = {
  host: "opencode",
  list: (paths) =>
    filesAt(
      paths.length > 0 ? paths : [usualDatabase()],
      /^(?:opencode[\w-]*\.db|(?!auth)[^/\\]+\.json)$/,
      "OpenCode's database or exported sessions",
    ).flatMap((file) =>
      formatOf(file).format === "sqlite"
        ? reading(file, (db) => listDatabase(db, file))
        : { name: file, read: () => readExport(file) },
    ),
};

export function readStoredSession(id: string): PastSession {
  if (!existsSync(usualDatabase())) throw new InputError(`OpenCode has no database at ${usualDatabase()}.`);
  const listed = openCodeFiles.list([]).find((each) => each.id === id);
  if (!listed) throw new InputError("OpenCode has no such session. `opencode session list` shows their ids.");
  return listed.read();
}
