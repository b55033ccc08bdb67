// Our copy of the rows that the host holds: those since its last compaction.

import type { Listing } from "../protocol.ts";
import { headOf } from "../rows/entries.ts";
import { type FoldMark, isOurNote, readMark } from "../rows/fold-mark.ts";
import { isBoundary, isMessage, type Row } from "../rows/row.ts";

export function withRows(held: readonly Row[], arrived: readonly Row[]): Row[] {
  const known = new Set(held.map(({ uuid }) => uuid));
  const fresh = arrived.filter(({ uuid }) => !known.has(uuid));
  const boundary = fresh.findLastIndex(isBoundary);
  return boundary < 0 ? [...held, ...fresh] : fresh.slice(boundary);
}

/** Without the messages that the host no longer lists, as after a rewind, and without what rode on them. */
export function asListed(rows: readonly Row[], { uuids, isWhole }: Listing): Row[] {
  const listed = new Set(uuids);
  const start = isWhole ? 0 : rows.findIndex(({ uuid }) => listed.has(uuid));
  let isGone = false;
  return rows.filter((row, index) => {
    if (start < 0 || index < start || isBoundary(row)) return true;
    if (listed.has(row.uuid)) isGone = false;
    else if (isMessage(row) && !row.isMeta) isGone = true;
    return !isGone;
  });
}

/** The note that brought our records to a conversation that has not been folded. */
export const openingIn = (rows: readonly Row[]): Row | undefined => rows.find((row) => isOurNote(row) && readMark(row));

export const markIn = (rows: readonly Row[]): FoldMark | undefined =>
  readMark(headOf(rows)) ?? readMark(openingIn(rows));
