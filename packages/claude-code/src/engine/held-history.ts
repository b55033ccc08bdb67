// Follows the history that the host holds, and reads it as the entries that were first said, never as our copies.

import type { Message } from "@magic-context/core";
import { PLUGIN_NAME } from "../names.ts";
import type { Listing, Place } from "../protocol.ts";
import { entriesOf, headOf, newRowsIn, stretchesOf, wholeHistory, withoutRewound } from "../rows/entries.ts";
import { type Replaced, readMark } from "../rows/fold-mark.ts";
import { isBoundary, isMessage, type Row, textOf } from "../rows/row.ts";
import { asListed, markIn, withRows } from "./held-rows.ts";
import { storedBranch } from "./transcript-files.ts";

/** What the store has of the conversation. */
export interface Archive {
  /** The key of its first entry. */
  firstKey: string | undefined;
  originalsOf(replaced: Replaced): Message[];
}

export interface Entries {
  messages: Message[];
  /** Set unless `messages` begin with the first. `summary` is empty after a fold of ours. */
  compaction?: { summary: string; fullHistory(): Promise<Message[]> };
}

function hasAll(rows: readonly Row[], { uuids, commands }: Listing): boolean {
  const known = new Set([...rows.map(({ uuid }) => uuid), ...commands]);
  return uuids.every((uuid) => known.has(uuid));
}

export class HeldHistory {
  /** Those since the last compaction. */
  rows: Row[] = [];
  #place: Place;
  /** False while the host holds messages that we can find nowhere, as in a subagent that inherits its parent's. */
  #isKnown = false;
  /** What has been looked up about the last compaction, which `head` opens. */
  #past: { head?: string; originals?: Message[]; rows?: Row[] } = {};

  constructor(place: Place) {
    this.#place = place;
  }

  async takeIn(arrived: readonly Row[], listing: Listing | undefined): Promise<void> {
    this.rows = withRows(this.rows, arrived);
    // Only the transcript tells which rows the host's own compaction has kept.
    if (arrived.some(isBoundary) && !markIn(this.rows)) this.#isKnown = false;
    else if (listing?.isWhole && !this.rows.some(isBoundary)) this.#isKnown = true;
    if (!listing) return;
    if (!this.#isKnown || !hasAll(this.rows, listing)) this.#isKnown = await this.#readTranscript(listing, arrived);
    this.rows = asListed(this.rows, listing);
  }

  /** The mod passes on none of our notes. The one that brings the first records must be remembered. */
  addOpening(text: string, time: number): void {
    const uuid = `note on ${this.rows.findLast(isMessage)?.uuid}`;
    const origin = { kind: "plugin", name: PLUGIN_NAME };
    this.rows.push({ uuid, type: "attachment", name: "plugin_note", origin, content: [{ type: "text", text }], time });
  }

  /** Undefined if they cannot be told. A wrong list would be taken for an undo. */
  async entries(archive: Archive): Promise<Entries | undefined> {
    if (!this.#isKnown) return undefined;
    const head = headOf(this.rows);
    const fresh = entriesOf(newRowsIn(this.rows));
    if (!head) return { messages: fresh };

    if (this.#past.head !== head.uuid) this.#past = { head: head.uuid };
    const fullHistory = async (): Promise<Message[]> => wholeHistory([...(await this.#earlierRows()), ...this.rows]);
    const replaced = readMark(head)?.replaced;
    const compaction = { summary: replaced ? "" : textOf(head.content), fullHistory };
    this.#past.originals ??= replaced ? archive.originalsOf(replaced) : [];
    if (replaced && this.#past.originals.length > 0) {
      return { compaction, messages: [...withoutRewound(this.#past.originals, replaced, this.rows), ...fresh] };
    }
    const hasEarlier = (await this.#earlierRows()).length > 0;
    if (hasEarlier && !replaced && fresh.length > 0) return { compaction, messages: fresh };
    const beginsHere = archive.firstKey === undefined || archive.firstKey === head.uuid;
    return hasEarlier || beginsHere ? { messages: await fullHistory() } : undefined;
  }

  /** Returns whether that has made the rows whole. The newest of them may not have been written yet. */
  async #readTranscript(listing: Listing, arrived: readonly Row[]): Promise<boolean> {
    const branch = (await storedBranch(this.#place, listing.uuids)) ?? [];
    const stored = stretchesOf(branch).at(-1);
    if (!stored) return false;
    const known = new Set(stored.map(({ uuid }) => uuid));
    this.rows = withRows(stored, arrived.slice(arrived.findLastIndex(({ uuid }) => known.has(uuid)) + 1));
    if (this.rows[0] !== stored[0]) return markIn(this.rows) !== undefined && hasAll(this.rows, listing);
    // After /branch the terminal also lists messages from before the compaction, which it only shows.
    return hasAll([...branch, ...this.rows], listing);
  }

  /** The rows before the last compaction, as far as a transcript has them. */
  async #earlierRows(): Promise<Row[]> {
    if (!this.#past.rows) {
      const stored = await storedBranch(this.#place, [this.rows[0]?.uuid ?? ""]);
      this.#past.rows = stored && stretchesOf(stored).slice(0, -1).flat();
    }
    return this.#past.rows ?? [];
  }
}
