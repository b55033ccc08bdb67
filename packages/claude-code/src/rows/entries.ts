// Reads rows as entries. Keys are made of the ids that a resume and a fork leave as they are.

import type { Attachment, Message, ToolCall } from "@magic-context/core";
import { saidIn } from "./authors.ts";
import { type Replaced, readMark } from "./fold-mark.ts";
import { type Block, blocksOf, isBoundary, isMessage, ofType, type Row, textOf } from "./row.ts";

/** The host's stand-in for a reply, such as an API error. No model wrote it. */
const isSynthetic = ({ origin }: Row): boolean => origin?.model === "<synthetic>";

function attachmentsIn(blocks: readonly Block[]): Pick<Message, "attachments"> {
  const attachments = blocks.flatMap(({ source }): Attachment[] =>
    source?.type === "base64" ? [{ mime: source.media_type ?? "", data: source.data }] : [],
  );
  return attachments.length > 0 ? { attachments } : {};
}

function readReply(rows: readonly Row[], first: Row): Message {
  const blocks = rows.flatMap(({ content }) => content);
  const thoughts = blocks.filter(({ type }) => type.endsWith("thinking")).map(({ thinking = "" }) => thinking);
  const calls = blocks.flatMap(({ type, id = "", name = "", input }) =>
    type === "tool_use" ? { id, name, input } : [],
  );
  const usage = rows.at(-1)?.usage;
  return {
    key: first.uuid,
    role: "assistant",
    time: first.time,
    text: textOf(blocks),
    ...(thoughts.length > 0 && { reasoning: thoughts.join("\n") }),
    ...(calls.length > 0 && { calls }),
    ...(usage && { usage }),
  };
}

function readResult({ content, is_error }: Block, { id, name }: ToolCall, time: number): Message {
  const blocks = blocksOf(content);
  const found = blocks.flatMap(({ tool_name }) => tool_name ?? []);
  const text = textOf(blocks) || (found.length > 0 ? `Found: ${found.join(", ")}` : "");
  const result = { callId: id, tool: name, isError: is_error === true };
  return { key: `result ${id}`, role: "tool", time, text, result, ...attachmentsIn(blocks) };
}

function readSaid(row: Row): Message[] {
  const said = saidIn(row);
  return said ? [{ key: row.uuid, role: "user", time: row.time, ...said, ...attachmentsIn(row.content) }] : [];
}

/** A tool may answer while its reply still streams, so each reply is gathered first, and then its results. */
export function entriesOf(rows: readonly Row[]): Message[] {
  const replyOf = (row: Row): string => row.replyId ?? row.uuid;
  const replies = Map.groupBy(
    rows.filter((row) => row.type === "assistant" && !isSynthetic(row)),
    replyOf,
  );
  const results = new Map(
    rows.flatMap((row) => ofType(row, "tool_result").map((block) => [block.tool_use_id, { block, row }] as const)),
  );
  return rows.flatMap((row) => {
    if (row.type === "system" || ofType(row, "tool_result").length > 0) return [];
    if (row.type !== "assistant") return readSaid(row);
    const own = replies.get(replyOf(row));
    if (own?.[0] !== row) return [];
    const reply = readReply(own, row);
    const answers = (reply.calls ?? []).flatMap((call) => {
      const answer = results.get(call.id);
      return answer ? readResult(answer.block, call, answer.row.time) : [];
    });
    return [reply, ...answers];
  });
}

/** The entries up to a fold, without those whose copies the user has since rewound. A rewind ends ahead of a prompt. */
export function withoutRewound(entries: readonly Message[], replaced: Replaced, rows: readonly Row[]): Message[] {
  const copies = rows.filter((row) => row.isCopy && isMessage(row));
  if (copies.length >= replaced.messages) return [...entries];
  const rewoundReplies = replaced.replies - copies.filter(({ type }) => type === "assistant").length;
  const replyIndexes = entries.flatMap(({ role }, index) => (role === "assistant" ? index : []));
  let end = replyIndexes[replyIndexes.length - rewoundReplies] ?? entries.length;
  while (entries[end - 1]?.role === "user") end--;
  return entries.slice(0, end);
}

/** A conversation's rows, parted at each compaction. */
export function stretchesOf(rows: readonly Row[]): Row[][] {
  const stretches: Row[][] = [];
  for (const row of rows) {
    if (isBoundary(row) || stretches.length === 0) stretches.push([]);
    stretches.at(-1)?.push(row);
  }
  return stretches;
}

/** The row that stands for all before a compaction: our records, or the host's summary. One of only the end has none. */
export function headOf(stretch: readonly Row[]): Row | undefined {
  const first = stretch[0] && isBoundary(stretch[0]) ? stretch.find(isMessage) : undefined;
  return first?.isSummary || (first?.isCopy && readMark(first)) ? first : undefined;
}

export function newRowsIn(stretch: readonly Row[]): Row[] {
  const head = headOf(stretch);
  return stretch.filter((row) => !row.isCopy && row !== head);
}

/** Where the originals are gone, the copies are all there is. */
function entriesWithCopies(stretch: readonly Row[]): Message[] {
  const head = headOf(stretch);
  const asOriginal = (row: Row, index: number): Row => {
    if (row === head) return { ...row, isSummary: true };
    return row.isCopy && row.type === "assistant"
      ? { ...row, origin: undefined, replyId: row.replyId ?? `${index}` }
      : row;
  };
  return entriesOf(stretch.map(asOriginal));
}

/** All that was said, once each, across any number of compactions. */
export function wholeHistory(rows: readonly Row[]): Message[] {
  const [first = [], ...later] = stretchesOf(rows);
  let entries = entriesWithCopies(first);
  const seen = new Set(first.map(({ uuid }) => uuid));
  for (const stretch of later) {
    const replaced = readMark(headOf(stretch))?.replaced;
    if (replaced) entries = withoutRewound(entries, replaced, stretch);
    // The host's own compaction keeps its newest rows under their old ids.
    const fresh = newRowsIn(stretch).filter(({ uuid }) => !seen.has(uuid));
    for (const { uuid } of fresh) seen.add(uuid);
    entries = entries.concat(entriesOf(fresh));
  }
  return entries;
}
