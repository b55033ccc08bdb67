// Codex's own transcripts, which it calls rollouts. They keep what a compaction has taken out of a thread.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, zstdDecompressSync } from "node:zlib";
import { isCompaction, isUsersOwn } from "./wire/context.ts";
import { type Item, identityOf, parsedOr, recordedAt, textOf } from "./wire/items.ts";

export interface Meta {
  id: string;
  timestamp?: string;
  cwd?: string;
  parent_thread_id?: string;
  forked_from_id?: string;
  source?: string | { subagent?: string | { thread_spawn?: { parent_thread_id?: string } } };
  /** A fork or an undo begins a file that goes on from a place in another. */
  history_base?: { thread_id: string; end_ordinal_exclusive: number };
}

interface Row {
  type?: string;
  timestamp?: string;
  ordinal?: number;
  payload?: Item & { message?: string; replacement_history?: Item[]; num_turns?: number };
}

export interface Transcript {
  meta: Meta;
  /** The whole thread. Each compaction is an item in its place, and removes nothing. */
  items: Item[];
  /** What could not be read, each with the number of items before it. */
  gaps: { at: number; problem: string }[];
}

const UUID = "[\\da-f]{8}(?:-[\\da-f]{4}){3}-[\\da-f]{12}";
/** After an undo the thread's id is followed by that of the new file. */
export const TRANSCRIPT_NAME = new RegExp(`rollout-[^/\\\\]*?(${UUID})(?:_(${UUID}))?\\.jsonl(?:\\.zst)?$`);

export interface TranscriptFile {
  path: string;
  threadId: string;
  fileId: string;
}

function namesUnder(folder: string): string[] {
  try {
    return readdirSync(folder, { recursive: true, encoding: "utf8" });
  } catch {
    return [];
  }
}

/** Of one thread's files, the current one comes last. */
export function transcriptFiles(paths: readonly string[]): TranscriptFile[] {
  const files = paths.flatMap((path) => {
    const [, threadId, fileId = threadId] = TRANSCRIPT_NAME.exec(path) ?? [];
    return threadId && fileId ? { path, threadId, fileId } : [];
  });
  const order = ({ threadId, fileId }: TranscriptFile): string => (fileId === threadId ? "" : fileId);
  return files.sort((a, b) => order(a).localeCompare(order(b)));
}

export const transcriptFolders = (codexHome: string): string[] =>
  ["sessions", "archived_sessions"].map((name) => join(codexHome, name));

export const transcriptsIn = (folders: readonly string[]): TranscriptFile[] =>
  transcriptFiles(folders.flatMap((folder) => namesUnder(folder).map((name) => join(folder, name))));

function* linesOf(path: string): Generator<string> {
  const packed = readFileSync(path);
  const unpack = path.endsWith(".zst") ? zstdDecompressSync : path.endsWith(".gz") ? gunzipSync : undefined;
  // A long transcript is larger than a string may be.
  const bytes = unpack?.(packed) ?? packed;
  for (let start = 0; start < bytes.length; ) {
    const end = bytes.indexOf("\n", start) + 1 || bytes.length;
    yield bytes.toString("utf8", start, end).trim();
    start = end;
  }
}

/** Old versions noted an undo in the same file. */
function takeBack(items: Item[], turns: number): void {
  const prompts = items.flatMap((item, index) => (isUsersOwn(item) && !isCompaction(item) ? index : []));
  if (turns > 0) items.length = prompts.at(-turns) ?? prompts[0] ?? items.length;
}

/** The reply that gave a compaction its summary is recorded too, but was never part of the thread. */
function dropSummaryReply(items: Item[], summary = ""): void {
  const reply = items.at(-1);
  const text = reply?.role === "assistant" && textOf(reply.content);
  if (!text || !summary.trimEnd().endsWith(text.trimEnd())) return;
  do items.pop();
  while (items.at(-1)?.type === "reasoning");
}

/** The first versions wrote bare items, with no row around them. */
function addRow(items: Item[], row: Row, time: number): void {
  const { type, payload } = row;
  if (payload?.type === "thread_rolled_back") takeBack(items, payload.num_turns ?? 0);
  if (type === "compacted") dropSummaryReply(items, payload?.message);
  const item =
    type === "compacted"
      ? (payload?.replacement_history?.findLast(isCompaction) ?? { type: "compaction", content: payload?.message })
      : type === "response_item"
        ? payload
        : type && !payload && (row as Item);
  if (!item) return;
  recordedAt.set(item, time);
  items.push(item);
}

/** `files` are where the transcripts that this one goes on from are looked for. Throws if it is not a transcript. */
export function readTranscript(path: string, files: readonly TranscriptFile[], endOrdinal = Infinity): Transcript {
  const lines = linesOf(path);
  const first = Object(parsedOr(lines.next().value ?? ""));
  const meta: Meta = first.type === "session_meta" ? Object(first.payload) : first.type ? {} : first;
  if (typeof meta.id !== "string") throw new Error("its first line is not the header of a Codex transcript.");

  const base = meta.history_base;
  const others = files.filter((file) => file.path !== path);
  const origin = base && others.find(({ fileId }) => fileId === base.thread_id);
  const lost = base ? [{ at: 0, problem: `the transcript that it goes on from, ${base.thread_id}, is gone` }] : [];
  const { items, gaps } =
    base && origin
      ? readTranscript(origin.path, others, Math.min(endOrdinal, base.end_ordinal_exclusive))
      : { items: [], gaps: lost };
  let [number, time] = [1, Date.parse(meta.timestamp ?? "") || 0];
  for (const line of lines) {
    number++;
    const row = line ? (parsedOr(line) as Row | undefined) : {};
    if ((row?.ordinal ?? 0) >= endOrdinal) break;
    time = Date.parse(row?.timestamp ?? "") || time;
    if (row) addRow(items, row, time);
    else gaps.push({ at: items.length, problem: `line ${number} is torn, or is not a row` });
  }
  return { meta, items, gaps };
}

/** All of a thread that came before one of its compactions. Undefined unless it can be had from its beginning. */
export function itemsBefore(compaction: Item, threadId: string, files: readonly TranscriptFile[]): Item[] | undefined {
  const file = files.findLast((file) => file.threadId === threadId);
  if (!file) return undefined;
  const { meta, items, gaps } = readTranscript(file.path, files);
  const wanted = identityOf(compaction);
  const at = items.findLastIndex((item) => isCompaction(item) && identityOf(item) === wanted);
  if (at < 0 || (gaps[0]?.at === 0 && meta.history_base)) return undefined;
  // A subagent's file begins with its parent's list, which may itself begin with a compaction.
  const inheritedAt = meta.history_base ? -1 : items.findIndex(isCompaction);
  const isInherited =
    inheritedAt >= 0 && !items.slice(0, inheritedAt).some(({ role, call_id }) => role === "assistant" || call_id);
  const others = files.filter((other) => other.threadId !== threadId);
  const inherited =
    isInherited && meta.forked_from_id && itemsBefore(items[inheritedAt] as Item, meta.forked_from_id, others);
  return inherited ? [...inherited, ...items.slice(inheritedAt, at)] : items.slice(0, at);
}
