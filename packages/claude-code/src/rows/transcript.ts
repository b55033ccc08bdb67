// Claude Code's transcript files: a line for each row, which names its parent. Other lines hold the session's settings.

import { type ApiUsage, type Block, blocksOf, type Row, usageOf } from "./row.ts";

interface StoredAttachment {
  type: string;
  plugin?: string;
  origin?: Row["origin"];
  isMeta?: boolean;
  commandMode?: string;
  prompt?: Block["content"];
}

/** The fields that we read, of any version. */
export interface Line {
  type?: string;
  subtype?: string;
  uuid?: string;
  parentUuid?: string | null;
  /** On a compaction's boundary, the row that came before it. */
  logicalParentUuid?: string;
  timestamp?: string;
  sessionId?: string;
  agentId?: string;
  cwd?: string;
  isSidechain?: boolean;
  isMeta?: boolean;
  isCompactSummary?: boolean;
  isApiErrorMessage?: boolean;
  origin?: Row["origin"];
  copyOf?: string;
  rowSource?: string;
  message?: { id?: string; model?: string; content?: Block["content"]; usage?: ApiUsage };
  attachment?: StoredAttachment;
  /** What the model read of an attachment. Older versions did not keep it, and none does if it has an image. */
  rendered?: { content?: Block["content"] }[];
  compactMetadata?: { preservedSegment?: { headUuid: string; tailUuid: string; anchorUuid: string } };
  customTitle?: string;
  aiTitle?: string;
}

export interface Transcript {
  lines: Line[];
  /** The numbers, from 1, of the lines that could not be read. */
  torn: number[];
}

const ROW_TYPES = ["user", "assistant", "attachment", "system"];

function parsed(text: string): Line | undefined {
  try {
    const value = JSON.parse(text);
    return typeof value?.type === "string" ? value : undefined;
  } catch {
    return undefined;
  }
}

/** A transcript can outgrow the longest string, so this takes bytes. */
export function parseTranscript(bytes: Buffer): Transcript {
  const transcript: Transcript = { lines: [], torn: [] };
  for (let start = 0, end = 0, number = 1; start < bytes.length; start = end, number++) {
    end = bytes.indexOf("\n", start) + 1 || bytes.length;
    const text = bytes.toString("utf8", start, end).trim();
    const line = parsed(text);
    if (line) transcript.lines.push(line);
    else if (text) transcript.torn.push(number);
  }
  return transcript;
}

function attachmentRow({ rendered = [] }: Line, attachment: StoredAttachment): Partial<Row> {
  const { type: name, plugin, origin, isMeta, commandMode = "prompt", prompt } = attachment;
  const content = rendered.flatMap((message) => blocksOf(message.content));
  if (name !== "queued_command") return { name, content, origin: { kind: "plugin", name: plugin } };
  const queued = { name, origin, isMeta: isMeta || commandMode !== "prompt" };
  return content.length > 0 ? { ...queued, content } : { ...queued, content: blocksOf(prompt), isUnrendered: true };
}

function rowOf(line: Line): Row {
  const { message, attachment } = line;
  const model = line.isApiErrorMessage ? "<synthetic>" : message?.model;
  return {
    uuid: line.uuid ?? "",
    type: line.type as Row["type"],
    name: line.subtype,
    content: blocksOf(message?.content).filter((block) => typeof block?.type === "string"),
    time: Date.parse(line.timestamp ?? "") || 0,
    origin: line.type === "assistant" ? { kind: "model", model } : line.origin,
    isMeta: line.isMeta,
    replyId: message?.id,
    usage: message?.usage && usageOf(message.usage),
    isCopy: line.copyOf !== undefined || line.rowSource === "hook",
    isSummary: line.isCompactSummary,
    ...(attachment && attachmentRow(line, attachment)),
  };
}

const isResult = ({ message }: Line): boolean => blocksOf(message?.content)[0]?.type === "tool_result";

/** Indexes of `lines`, from the root to `leaf`. Where a parent's line is torn, the line above stands in for it. */
function ancestryOf(lines: readonly Line[], leaf: number): number[] {
  // A resume in an old version wrote rows again, and the first is the one that has its parent.
  const indexOf = new Map(lines.map(({ uuid }, index) => [uuid, index] as const).reverse());
  const ancestry = new Set<number>();
  for (let index = leaf; index >= 0 && !ancestry.has(index); ) {
    ancestry.add(index);
    const line = lines[index] as Line;
    const { parentUuid, logicalParentUuid, subtype } = line;
    const parent = parentUuid ?? logicalParentUuid;
    if (!parent && subtype !== "compact_boundary") break;
    // A result that a fold has kept still names the call from before that fold.
    index = (line.copyOf && isResult(line) ? undefined : indexOf.get(parent)) ?? index - 1;
  }
  return [...ancestry].reverse();
}

/** The calls of one reply each have their result as a child, so most of those lie beside the ancestry. */
function withSiblings(lines: readonly Line[], ancestry: readonly number[]): Line[] {
  const kept = new Set(ancestry);
  const replyIds = new Set(ancestry.flatMap((index) => lines[index]?.message?.id ?? []));
  const uuids = new Set(ancestry.map((index) => lines[index]?.uuid));
  const replyRows = new Set<string | undefined>();
  for (const [index, line] of lines.entries()) {
    const isOfReply = replyIds.has(line.message?.id ?? "");
    const isAnswer = replyRows.has(line.parentUuid ?? "") && isResult(line);
    if (isOfReply) replyRows.add(line.uuid);
    if ((!isOfReply && !isAnswer) || line.copyOf || uuids.has(line.uuid)) continue;
    kept.add(index);
    uuids.add(line.uuid);
  }
  return [...kept].sort((a, b) => a - b).map((index) => lines[index] as Line);
}

/** The host's own compaction may keep some rows. It writes them no second time, but names the row that they follow. */
function withPreserved(lines: readonly Line[], branch: readonly Line[]): Line[] {
  const indexOf = (uuid: string): number => lines.findIndex((line) => line.uuid === uuid);
  const after = new Map<string | undefined, Line[]>();
  for (const { compactMetadata } of branch) {
    const segment = compactMetadata?.preservedSegment;
    const head = segment ? indexOf(segment.headUuid) : -1;
    // A fork's file has them in their new place.
    if (!segment || head < 0 || head > indexOf(segment.anchorUuid)) continue;
    const kept = ancestryOf(lines, indexOf(segment.tailUuid)).filter((index) => index >= head);
    after.set(segment.anchorUuid, withSiblings(lines, kept));
  }
  return branch.flatMap((line) => [line, ...(after.get(line.uuid) ?? [])]);
}

/** A reply that a hook built carries no sign of that, but it stands among other copies. */
function withBuiltReplies(rows: Row[]): Row[] {
  for (const [index, row] of rows.entries()) {
    if (row.origin?.model === "<synthetic>" && rows[index - 1]?.isCopy) row.isCopy = true;
  }
  return rows;
}

/** The rows of one branch, through all its compactions. By default it is the branch that was written last. */
export function branchOf({ lines: all }: Transcript, leafUuid?: string): Row[] {
  const linked = all.filter(({ uuid }) => uuid);
  // Old versions wrote a subagent's rows into its parent's file.
  const hasMain = linked.some(({ isSidechain }) => !isSidechain);
  const lines = hasMain ? linked.filter(({ isSidechain }) => !isSidechain) : linked;
  const leaf = leafUuid ? lines.findIndex(({ uuid }) => uuid === leafUuid) : lines.length - 1;
  const ancestry = ancestryOf(lines, leaf);
  // Attachments ride on the message before them.
  for (let next = leaf + 1; leaf >= 0 && lines[next]?.type === "attachment"; next++) ancestry.push(next);
  const branch = withPreserved(lines, withSiblings(lines, ancestry));
  return withBuiltReplies(branch.filter(({ type = "" }) => ROW_TYPES.includes(type)).map(rowOf));
}
