import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { dataHome } from "@magic-context/core/config/paths";
import { type Database, openDatabase } from "@magic-context/core/store/driver";
import { messageOf, Refusal } from "@magic-context/core/text/errors";
import { dialect, type OpenCodeMessage } from "../../../plugin/src/v1/dialect.ts";
import { hiddenAgentOf } from "../../../plugin/src/v1/hidden-agent.ts";
import { withoutUndone } from "../../../plugin/src/v1/sessions.ts";
import { filesAt, formatOf } from "./files.ts";
import { importSessions, type Listed, type PastSession } from "./sessions.ts";
import type { ImportSource } from "./source.ts";

type HostSession = Parameters<typeof withoutUndone>[1];

function pastSession(info: HostSession, messages: OpenCodeMessage[]): PastSession {
  const { id, parentID, title, directory, time } = info;
  // The sessions of our own background calls only repeat others.
  const kept = hiddenAgentOf(info) ? [] : withoutUndone(messages, info);
  return {
    id,
    parentId: parentID ?? undefined,
    title,
    directory,
    createdAt: time?.created,
    messages: kept.flatMap(dialect.read),
    keysOf: (messageId) =>
      kept
        .filter(({ info }) => info.id === messageId)
        .flatMap(dialect.read)
        .map(({ key }) => key),
  };
}

/** What `opencode export` prints. */
export function readExport(file: string): PastSession {
  const { format, complaint = "it is neither OpenCode's database nor the output of `opencode export`." } =
    formatOf(file);
  if (format !== "export") throw new Refusal(complaint);
  const { info, messages } = JSON.parse(new TextDecoder().decode(readFileSync(file)));
  if (typeof info?.id !== "string" || !Array.isArray(messages)) {
    throw new Refusal("it lacks a session's id or messages.");
  }
  return pastSession(info, messages);
}

function readMessages(db: Database, sessionId: string): OpenCodeMessage[] {
  const rows = (sql: string) => db.all<{ id: string; owner: string; data: string }>(sql, sessionId);
  const parsed = <T>({ id, data }: { id: string; data: string }): T => ({ ...JSON.parse(data), id });
  const parts = Map.groupBy(
    rows("SELECT id, message_id AS owner, data FROM part WHERE session_id = ? ORDER BY id"),
    ({ owner }) => owner,
  );
  return rows("SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id").map((row) => ({
    info: parsed(row),
    parts: (parts.get(row.id) ?? []).map((part) => parsed(part)),
  }));
}

/** Some of the columns came with later versions of the host. */
function sessionOf(row: Record<string, string | null>): HostSession {
  const [revert, metadata] = [row.revert, row.metadata].map((json) => JSON.parse(json ?? "null"));
  return { ...row, parentID: row.parent_id, time: { created: row.time_created }, revert, metadata } as never;
}

function refuseOpenCode2(): never {
  throw new Refusal("this command reads only the sessions of OpenCode 1.");
}

function listDatabase(db: Database, file: string): Listed[] {
  const has = (table: string): boolean => Boolean(db.get("SELECT 1 FROM sqlite_schema WHERE name = ?", table));
  try {
    const unread = has("session_v2") ? [{ name: `OpenCode 2's history in ${file}`, read: refuseOpenCode2 }] : [];
    if (unread.length > 0 && !has("session")) return unread;
    const listed = db
      .all<Record<string, string> & { id: string }>("SELECT * FROM session ORDER BY time_created")
      .map((row) => ({
        name: `Session ${row.id} of ${file}`,
        read: () => pastSession(sessionOf(row), readMessages(db, row.id)),
      }));
    return [...listed, ...unread];
  } catch (error) {
    throw new Refusal(`${file} cannot be read as OpenCode's database: ${messageOf(error)}.`);
  }
}

const usualDatabase = (): string => resolve(join(dataHome(), "opencode"), process.env.OPENCODE_DB || "opencode.db");

function openToRead(file: string): Database {
  const db = openDatabase(file, { readOnly: true });
  db.exec("PRAGMA busy_timeout = 5000");
  return db;
}

export function readStoredSession(id: string): PastSession {
  const file = usualDatabase();
  if (!existsSync(file)) throw new Refusal(`OpenCode has no database at ${file}.`);
  const db = openToRead(file);
  try {
    const [row] = db.all<Record<string, string>>("SELECT * FROM session WHERE id = ?", id);
    if (!row) throw new Refusal("OpenCode has no such session. `opencode session list` shows their ids.");
    return pastSession(sessionOf(row), readMessages(db, id));
  } finally {
    db.close();
  }
}

export const importFromOpenCode: ImportSource = async (request) => {
  const what = "OpenCode's database or exported sessions";
  const files = filesAt(
    request.paths.length > 0 ? request.paths : [usualDatabase()],
    /^(?:opencode[\w-]*\.db|(?!auth)[^/\\]+\.json)$/,
    what,
  );
  const opened: Database[] = [];
  try {
    const listed = files.flatMap((file) => {
      if (formatOf(file).format !== "sqlite") return { name: file, read: () => readExport(file) };
      const db = openToRead(file);
      opened.push(db);
      return listDatabase(db, file);
    });
    return await importSessions(request, "opencode", listed);
  } finally {
    for (const db of opened) db.close();
  }
};
