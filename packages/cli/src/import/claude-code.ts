import { basename, dirname, resolve, sep } from "node:path";
import type { Message } from "@magic-context/core";
import { InputError } from "@magic-context/core/display";
import { infoOf, projectsFolder } from "../../../claude-code/src/places.ts";
import { wholeHistory } from "../../../claude-code/src/rows/entries.ts";
import { type Row, textOf } from "../../../claude-code/src/rows/row.ts";
import { branchOf, type Line, parseTranscript } from "../../../claude-code/src/rows/transcript.ts";
import { filesAt, formatOf, readAsUtf8 } from "./files.ts";
import { contentsOf, hostSummary, type PastSession } from "./past-session.ts";
import type { HostFiles } from "./sessions.ts";

/** A session's file is named by its id, and a subagent's by `agent-` and its own. Other logs lie beside them. */
const TRANSCRIPT_NAME = /(?:^|[/\\])(?:[\da-f-]{36}|agent-[\w-]+)\.jsonl$/i;

/** Each in its place by time. A summary that stands for rows which the file lacks is an entry already. */
function withHostSummaries(messages: readonly Message[], rows: readonly Row[]): Message[] {
  const all = [...messages];
  for (const { isSummary, uuid, content, time } of rows) {
    if (!isSummary || all.some(({ key }) => key === uuid)) continue;
    const next = all.findIndex((message) => message.time > time && message.role !== "tool");
    all.splice(next < 0 ? all.length : next, 0, ...hostSummary(textOf(content), time));
  }
  return all;
}

function titleOf(lines: readonly Line[]): string | undefined {
  const newest = (field: "customTitle" | "aiTitle"): string | undefined =>
    lines.findLast((line) => line[field])?.[field];
  return newest("customTitle") ?? newest("aiTitle");
}

/** By the field that each of its rows has. Lines of other kinds may come first. */
export const isClaudeCodeTranscript = (file: string): boolean =>
  /^\{(?:"[^"]*":[^{]*)?"parentUuid":/m.test(readAsUtf8(file).bytes.toString("utf8", 0, 1 << 22));

export function readClaudeCodeSession(file: string): PastSession {
  const { bytes, problems: misread } = readAsUtf8(file);
  const transcript = parseTranscript(bytes);
  const { lines, torn } = transcript;
  // A fork's rows name its origin until the first of its own.
  const newest = lines.findLast(({ uuid, sessionId }) => uuid && sessionId);
  const { format, complaint } = formatOf(file);
  // The host leaves a file with no rows for a session in which nothing was said.
  const isUnused = TRANSCRIPT_NAME.test(file) && torn.length === 0 && format !== "pi";
  if (!newest && !isUnused) throw new InputError(complaint ?? "it holds no row of a Claude Code transcript.");

  const rows = branchOf(transcript);
  const isSubagent = lines.every(({ uuid, isSidechain }) => !uuid || isSidechain);
  const sessionId = newest?.sessionId ?? basename(file, ".jsonl");
  const messages = withHostSummaries(wholeHistory(rows), rows);
  const contents = contentsOf([{ messages }], rows.at(-1)?.time);
  // Where a torn line stood is not known, so nothing that the copy lacks is taken for deleted.
  if (torn.length > 0) for (let index = -1; index < messages.length; index++) contents.gapsAfter.add(index);
  return {
    ...infoOf({ sessionId, agentId: isSubagent ? newest?.agentId : undefined }),
    directory: lines.find(({ cwd }) => cwd)?.cwd,
    title: titleOf(lines),
    createdAt: messages[0]?.time,
    ...contents,
    problems: [...misread, ...torn.map((number) => `line ${number} is torn, or is not a row`)],
  };
}

export const claudeCodeFiles: HostFiles = {
  host: "claude-code",
  isUsual: (file) => dirname(file).startsWith(resolve(projectsFolder()) + sep),
  list(paths) {
    const isUsualPlace = paths.length === 0;
    const wanted = isUsualPlace ? TRANSCRIPT_NAME : /(?<!journal)\.jsonl$/i;
    const files = filesAt(isUsualPlace ? [projectsFolder()] : paths, wanted, "Claude Code's transcripts");
    return files.map((name) => ({ name, file: resolve(name), read: () => readClaudeCodeSession(name) }));
  },
};
