// Matches the host's messages to the history, and later renders the tail from those same messages.

import type { Entry } from "../conversation/entry.ts";
import type { Plan } from "../conversation/plan.ts";
import type { History, Synced } from "../history/history.ts";
import type { Annotations } from "../prompt/render.ts";
import { renderEntry } from "../prompt/render.ts";
import type { Dialect, ModelRequest } from "./request.ts";

/** The host's messages from `offset` on, each with its entries. */
export interface LiveMessages<HostMessage> {
  offset: number;
  messages: readonly HostMessage[];
  entries: Entry[][];
  added: Synced["added"];
  /** The first tag that the host still has. Known only when its whole list was read. */
  firstLiveTag?: number;
}

/** The host message just before the tail. While it stays where it was, nothing older needs reading. */
interface Cursor {
  index: number;
  entry: Entry;
}

const firstPlaced = (entries: readonly Entry[]): Entry | undefined => entries.find(({ message }) => !message.foreign);

/** The first tag among the messages, foreign ones ahead of it included. */
function firstTagOf({ entries }: LiveMessages<unknown>): number {
  const tags = new Set(entries.flat().map(({ tag }) => tag));
  let first = entries.map(firstPlaced).find(Boolean)?.tag ?? 1;
  while (tags.has(first - 1)) first--;
  return first;
}

function cursorOf({ entries, offset }: LiveMessages<unknown>, { tailStart }: Plan): Cursor | undefined {
  const index = entries.findLastIndex((own) => (firstPlaced(own)?.tag ?? tailStart) < tailStart);
  const entry = entries[index]?.[0];
  return entry && { index: offset + index, entry };
}

/** Another extension's message goes through unchanged, unless it is too large to send. */
function passesUntouched({ tag, message }: Entry, plan: Plan): boolean {
  const losesMedia = message.attachments && tag <= plan.mediaThrough;
  return Boolean(message.foreign) && !plan.clips[tag] && !plan.stubbed.includes(tag) && !losesMedia;
}

export class MessageReader {
  #history: History;
  #cursor: Cursor | undefined;

  constructor(history: History) {
    this.#history = history;
  }

  /** Brings the history up to the request. `currentPlan` is asked afterwards, since an undo changes the plan. */
  async read<M>(request: ModelRequest<M>, currentPlan: () => Plan): Promise<LiveMessages<M>> {
    const newest = this.#readFromCursor(request);
    // An undo may have gone back to a plan with a longer tail.
    if (newest && cursorOf(newest, currentPlan())) return newest;
    const whole = await this.#readWhole(request);
    const added = [...(newest?.added ?? []), ...whole.added];
    return { ...whole, added, firstLiveTag: request.compaction ? firstTagOf(whole) : 1 };
  }

  /** The tail is rendered from the host's live messages, so that all we do not know of them goes through. */
  tailOf<M>(live: LiveMessages<M>, dialect: Dialect<M>, plan: Plan, annotations: Annotations): M[] {
    this.#cursor = cursorOf(live, plan);
    let start = this.#cursor ? this.#cursor.index + 1 - live.offset : 0;
    while ((live.entries[start]?.[0]?.tag ?? plan.tailStart) < plan.tailStart) start++;
    return live.messages.slice(start).map((message, index) => {
      const entries = live.entries[start + index] ?? [];
      if (entries.every((entry) => passesUntouched(entry, plan))) return message;
      const edits = entries.map((entry) => renderEntry(entry, plan, annotations));
      return dialect.rewrite(message, edits);
    });
  }

  /** The next request reads the host's whole list. */
  forgetPlace(): void {
    this.#cursor = undefined;
  }

  #readFrom<M>(request: ModelRequest<M>, offset: number, startTag?: number): LiveMessages<M> | undefined {
    const messages = request.messages.slice(offset);
    const groups = messages.map((message) => request.dialect.read(message));
    const synced = this.#history.sync(groups.flat(), startTag);
    if (!synced) return undefined;
    let position = 0;
    const entries = groups.map((group) => group.map(() => synced.entries[position++] as Entry));
    return { offset, messages, entries, added: synced.added };
  }

  #readFromCursor<M>(request: ModelRequest<M>): LiveMessages<M> | undefined {
    if (!this.#cursor) return undefined;
    const { index, entry } = this.#cursor;
    const message = request.messages[index];
    const isInPlace =
      message && this.#history.holds(entry.anchor) && request.dialect.read(message)[0]?.key === entry.row.key;
    return isInPlace ? this.#readFrom(request, index, entry.tag) : undefined;
  }

  async #readWhole<M>(request: ModelRequest<M>): Promise<LiveMessages<M>> {
    const { compaction, dialect } = request;
    const fromFirst = (): LiveMessages<M> => this.#readFrom(request, 0, 1) as LiveMessages<M>;
    if (!compaction) return fromFirst();
    const known = this.#readFrom(request, 0);
    if (known) return known;
    // The host compacted this session before we met it, so we ask for what its list no longer has.
    const all = (await compaction.fullHistory()).flatMap((message) => dialect.read(message));
    const earlier = this.#history.sync(all, 1);
    const live = (earlier && this.#readFrom(request, 0)) || fromFirst();
    return { ...live, added: [...(earlier?.added ?? []), ...live.added] };
  }
}
