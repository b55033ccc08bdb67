import { existsSync, readFileSync } from "node:fs";
import { join, resolve, sep } from "node:path";
import type { Message } from "@magic-context/core";
import { InputError } from "@magic-context/core/display";
import { expandHome, hostConfigDir } from "@magic-context/core/settings";
import { messagesByEntry } from "../../../pi/src/branch.ts";
import { dialect, type PiMessage } from "../../../pi/src/dialect.ts";
import { filesAt, formatOf, readAsUtf8 } from "./files.ts";
import { attempt, contentsOf, hostSummary, type PastSession, type Reading, unfinishedReply } from "./past-session.ts";
import { currentBranch, type Line, type PiEntry, parseLines } from "./pi-lines.ts";
import type { HostFiles } from "./sessions.ts";

/** Before version 3 an extension's message had another role. A message without a time takes that of its line. */
function upToDate(entry: PiEntry): PiEntry {
  if (entry.type !== "message") return entry;
  const { role, timestamp } = Object(entry.message);
  const time = new Date(timestamp ?? entry.timestamp).getTime() || 0;
  return { ...entry, message: { ...entry.message, role: role === "hookMessage" ? "custom" : role, timestamp: time } };
}

/** The adapter passes over any other in silence. */
const ROLES = [
  "user",
  "assistant",
  "toolResult",
  "system",
  "custom",
  "bashExecution",
  "branchSummary",
  "compactionSummary",
];

function readMessage(message: PiMessage): Message[] {
  if (!ROLES.includes(message.role)) throw new Error(`its role is ${JSON.stringify(message.role)}`);
  if (message.role !== "assistant" || !["aborted", "error"].includes(message.stopReason)) return dialect.read(message);
  const how = message.stopReason === "aborted" ? "interrupted" : "failed";
  return unfinishedReply(how, dialect.read({ ...message, stopReason: "stop" }));
}

const faultIn = ({ number, isGone }: Line): string =>
  isGone ? `the entry before line ${number} is not in the file` : `line ${number} is torn, or is not an entry`;

function readBranch(branch: readonly Line[]): Reading[] {
  const whole = branch.filter(({ entry }) => entry);
  const read = messagesByEntry(whole.map(({ entry }) => upToDate(entry as PiEntry)));
  const messagesOf = new Map(whole.map((line, index) => [line, read[index]?.[1] ?? []]));
  return branch.map((line) => {
    const { entry, number } = line;
    if (!entry) return { messages: [], problem: faultIn(line) };
    return attempt(`line ${number}`, () => {
      if (entry.type !== "message" && "message" in entry) throw new Error(`its type is ${JSON.stringify(entry.type)}`);
      const isPisSummary = entry.type === "compaction" && !Object(entry.details).firstKeptTag;
      const messages = isPisSummary
        ? hostSummary(entry.summary, Date.parse(entry.timestamp))
        : (messagesOf.get(line) ?? []).flatMap(readMessage);
      return { hostId: entry.id, messages };
    });
  });
}

export function readPiSession(file: string): PastSession {
  const { format, complaint } = formatOf(file);
  const { bytes, problems: misread } = readAsUtf8(file);
  const [first, ...rest] = parseLines(bytes);
  const header: Record<string, unknown> = Object(first?.entry);
  if (header.type !== "session" || typeof header.id !== "string") {
    throw new InputError((format !== "pi" && complaint) || "its first line is not the header of a Pi session.");
  }
  const another = rest.find(({ entry }) => Object(entry).type === "session" && entry?.id !== header.id);
  const lines = another ? rest.slice(0, rest.indexOf(another)) : rest;
  // Version 1 was a list, not a tree.
  const branch = Number(header.version ?? 1) < 2 ? lines : currentBranch(lines);
  const entries = lines.flatMap(({ entry }) => entry ?? []);
  const contents = contentsOf(readBranch(branch), Date.parse(entries.at(-1)?.timestamp ?? ""));
  const torn = lines.filter(({ entry }) => !entry).map(faultIn);
  const joined = another ? [`another session begins at line ${another.number}. Give it a file of its own`] : [];
  return {
    id: header.id,
    directory: typeof header.cwd === "string" ? header.cwd : undefined,
    title: entries.findLast((entry) => entry.type === "session_info")?.name,
    createdAt: Date.parse(String(header.timestamp)),
    ...contents,
    problems: [...new Set([...misread, ...torn, ...contents.problems, ...joined])],
  };
}

function sessionsFolder(): string {
  const settings = join(hostConfigDir("pi"), "settings.json");
  const chosen = existsSync(settings) && JSON.parse(new TextDecoder().decode(readFileSync(settings))).sessionDir;
  return expandHome(process.env.PI_CODING_AGENT_SESSION_DIR || chosen || join(hostConfigDir("pi"), "sessions"));
}

export const piFiles: HostFiles = {
  host: "pi",
  isUsual: (file) => file.startsWith(resolve(sessionsFolder()) + sep),
  list(paths) {
    const files = filesAt(paths.length > 0 ? paths : [sessionsFolder()], /\.jsonl$/i, "Pi's session files");
    return files.map((name) => ({ name, file: resolve(name), read: () => readPiSession(name) }));
  },
};
