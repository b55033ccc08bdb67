import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { InputError } from "@magic-context/core/display";
import { expandHome, hostConfigDir } from "@magic-context/core/settings";
import { messagesByEntry } from "../../../pi/src/branch.ts";
import { dialect } from "../../../pi/src/dialect.ts";
import { filesAt, formatOf } from "./files.ts";
import { type HostFiles, messagesOf, type PastSession, readEach } from "./sessions.ts";

type Entry = Parameters<typeof messagesByEntry>[0][number];

/** As Pi does, it passes over a line that is torn. A session can outgrow the longest string, so it reads bytes. */
function parseLines(bytes: Buffer): Record<string, unknown>[] {
  const lines: Record<string, unknown>[] = [];
  const decoder = new TextDecoder();
  for (let start = 0, end = 0; start < bytes.length; start = end) {
    end = bytes.indexOf("\n", start) + 1 || bytes.length;
    try {
      const line = JSON.parse(decoder.decode(bytes.subarray(start, end)));
      if (line) lines.push(line);
    } catch {}
  }
  return lines;
}

/** From the root to the last line of the file. The other branches were abandoned. */
function currentBranch(entries: readonly Entry[]): Entry[] {
  const byId = new Map(entries.map((entry) => [entry.id, entry]));
  const branch = new Set<Entry>();
  for (let entry = entries.at(-1); entry && !branch.has(entry); entry = byId.get(entry.parentId ?? "")) {
    branch.add(entry);
  }
  return [...branch].reverse();
}

/** Before version 3 an extension's message had another role. A message without a time takes that of its line. */
function upToDate(entry: Entry): Entry {
  if (entry.type !== "message") return entry;
  const { role, timestamp } = Object(entry.message);
  const time = new Date(timestamp ?? entry.timestamp).getTime() || 0;
  return { ...entry, message: { ...entry.message, role: role === "hookMessage" ? "custom" : role, timestamp: time } };
}

export function readPiSession(file: string): PastSession {
  const { format, complaint } = formatOf(file);
  const [header, ...lines] = parseLines(format === "gzip" ? gunzipSync(readFileSync(file)) : readFileSync(file));
  if (header?.type !== "session" || typeof header.id !== "string") {
    throw new InputError((format !== "pi" && complaint) || "its first line is not the header of a Pi session.");
  }
  const entries = lines as unknown as Entry[];
  // Version 1 was a list, not a tree.
  const branch = Number(header.version ?? 1) < 2 ? entries : currentBranch(entries);
  const records = messagesByEntry(branch.map(upToDate));
  return {
    id: header.id,
    directory: typeof header.cwd === "string" ? header.cwd : undefined,
    title: entries.findLast((entry) => entry.type === "session_info")?.name,
    createdAt: Date.parse(String(header.timestamp)),
    ...messagesOf(readEach(records, ([id, messages]) => [id, messages.flatMap(dialect.read)])),
  };
}

function sessionsFolder(): string {
  const settings = join(hostConfigDir("pi"), "settings.json");
  const chosen = existsSync(settings) && JSON.parse(new TextDecoder().decode(readFileSync(settings))).sessionDir;
  return expandHome(process.env.PI_CODING_AGENT_SESSION_DIR || chosen || join(hostConfigDir("pi"), "sessions"));
}

export const piFiles: HostFiles = {
  host: "pi",
  list(paths) {
    const files = filesAt(paths.length > 0 ? paths : [sessionsFolder()], /\.jsonl$/, "Pi's session files");
    return files.map((name) => ({ name, read: () => readPiSession(name) }));
  },
};
