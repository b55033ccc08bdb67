import { crc32 } from "node:zlib";
import { shortHash } from "../basics/hash.ts";
import { sumOf } from "../basics/numbers.ts";
import { sliceWhole } from "../text/clip.ts";
import { estimateTokens } from "../text/tokens.ts";
import type { HostTools } from "./host-tools.ts";
import { estimateMediaTokens } from "./media-tokens.ts";
import { type Attachment, answeredAmong, argumentsText, type Message, type ToolCall } from "./message.ts";
import type { Anchor } from "./summary.ts";

/** What sessions that share an entry may disagree on, apart from its text. */
export interface Version {
  tokens: number;
  /** Null on an entry from format 1 that no host has listed since. */
  fingerprint: number | null;
  /** 1 if the host has taken it out of the middle of its list. */
  absent: number;
  /** A number that stands for the user's deleting or rewording of it, or 0. See `Basis`. */
  retraction: number;
}

/** An entry as one session has it, without its text. */
export interface EntryRow extends Version {
  id: string;
  parentId: string | null;
  tag: number;
  key: string;
  time: number;
}

/** Tells a changed message from the stored one, without reading that. Stored rows hold it, so it must never change. */
export function fingerprintOf({ text, calls, attachments }: Message): number {
  const ofText = crc32(text, attachments?.length ?? 0);
  return (calls ?? []).reduce((sum, { name, input }) => crc32(name + JSON.stringify(input), sum), ofText);
}

/** What a provider adds around a message, and around a tool call or result. */
const MESSAGE_TOKENS = 4;
const TOOL_TOKENS = 15;

/** A message at its place on a path. Its text is read from the store if the host no longer has it, or it is long past. */
export class Entry {
  readonly row: EntryRow;
  /** Those of its session's host, by which its calls and its result are read. */
  readonly hostTools: HostTools;
  /** The entry before it on its path, if that has been read. */
  parent: Entry | undefined;
  #message: Message | (() => Message);
  #saidTokens: number | undefined;
  #reasoningTokens: number | undefined;

  constructor(row: EntryRow, message: Message | (() => Message), hostTools: HostTools) {
    this.row = row;
    this.hostTools = hostTools;
    this.#message = message;
  }

  static from(live: Message, place: Pick<EntryRow, "id" | "parentId" | "tag">, hostTools: HostTools): Entry {
    const message = live.attachments ? { ...live, attachments: live.attachments.map(described) } : live;
    const { id, parentId, tag } = place;
    const version = { tokens: tokensOf(message), fingerprint: fingerprintOf(live), absent: 0, retraction: 0 };
    return new Entry({ id, parentId, tag, key: live.key, time: live.time, ...version }, message, hostTools);
  }

  get id(): string {
    return this.row.id;
  }
  get tag(): number {
    return this.row.tag;
  }
  get tokens(): number {
    return this.row.tokens;
  }
  /** It was taken out of the middle of the host's list. It keeps its tag, and is shown nowhere. */
  get absent(): boolean {
    return this.row.absent === 1;
  }
  get anchor(): Anchor {
    return { entryId: this.id, entryTag: this.tag };
  }
  get message(): Message {
    if (typeof this.#message === "function") this.#message = this.#message();
    return this.#message;
  }
  get saidTokens(): number {
    this.#saidTokens ??= saidTokensOf(this.message);
    return this.#saidTokens;
  }
  get reasoningTokens(): number {
    this.#reasoningTokens ??= estimateTokens(this.message.reasoning ?? "");
    return this.#reasoningTokens;
  }

  /** Whether `live` says the same. If so, and our copy is still unread, the host's saves us the read. */
  confirm(live: Message): boolean {
    if (typeof this.#message === "function" && this.row.fingerprint !== null && !live.attachments?.length) {
      if (fingerprintOf(live) !== this.row.fingerprint) return false;
      this.#message = { ...live, time: this.row.time };
      return true;
    }
    // Our copy may have been stored without what the adapter now tells of it.
    const { standing, report } = live;
    if (standing || report) this.#message = { ...this.message, standing, report };
    const { text, calls, attachments } = this.message;
    return (
      text === live.text &&
      sameCalls(calls, live.calls) &&
      (attachments?.length ?? 0) === (live.attachments?.length ?? 0)
    );
  }

  /** Lets go of its text, until `read` is needed. It keeps what the adapter may have told only since it was stored. */
  release(read: () => Message): void {
    if (typeof this.#message === "function") return;
    const { role, standing, attachments } = this.#message;
    if (role !== "user" && !standing && !attachments?.length) this.#message = read;
  }

  /** A foreign message that comes and goes retracts nothing. Stored rows hold this number, so it must never change. */
  setAbsent(absent: boolean): void {
    const step = Number(absent) - this.row.absent;
    this.row.absent = Number(absent);
    if (!this.message.foreign) this.row.retraction += step * crc32(`${this.tag} deleted`);
  }

  /** The same entry with the text of `live`. Sessions that reword it alike get the same retraction. */
  revised(live: Message, isReworded: boolean): Entry {
    const entry = Entry.from({ ...live, time: this.row.time }, this.row, this.hostTools);
    entry.row.retraction = isReworded ? crc32(`${this.tag} ${live.text}`) : this.row.retraction;
    return entry;
  }
}

function sameCalls(ours: readonly ToolCall[] = [], live: readonly ToolCall[] = []): boolean {
  const same = ({ name, input }: ToolCall, other?: ToolCall): boolean =>
    name === other?.name && (input === other.input || JSON.stringify(input) === JSON.stringify(other.input));
  return ours.length === live.length && ours.every((call, index) => same(call, live[index]));
}

/** An entry that the user has deleted from the middle, or reworded. */
export type Retracted = Pick<EntryRow, "tag" | "retraction">;

/** The same for two sessions only if the user has deleted and reworded alike in both, between these tags. */
export const retractionsIn = (retracted: readonly Retracted[], start: number, end: number): number =>
  sumOf(retracted, ({ tag, retraction }) => (start <= tag && tag <= end ? retraction : 0));

export const MOST_ENTRY_CHARS = 10_000_000;
const KEPT_END_CHARS = 500_000;

export function withinSizeLimit(message: Message): Message {
  const { text } = message;
  if (text.length <= MOST_ENTRY_CHARS) return message;
  const cutChars = text.length - 2 * KEPT_END_CHARS;
  const ends = [sliceWhole(text, 0, KEPT_END_CHARS), sliceWhole(text, text.length - KEPT_END_CHARS)];
  return {
    ...message,
    cutChars,
    text: ends.join(`\n[${cutChars} characters were over the size limit, and were not kept]\n`),
  };
}

export function described({ data, ...attachment }: Attachment): Attachment {
  if (data === undefined) return attachment;
  return {
    ...attachment,
    hash: shortHash(data),
    tokens: attachment.tokens ?? estimateMediaTokens(attachment.mime, data),
    bytes: data.length,
  };
}

const saidTokensOf = ({ text, capTokens = Infinity }: Message): number => Math.min(estimateTokens(text), capTokens);
const mediaTokensOf = (message: Message): number => sumOf(message.attachments ?? [], (file) => file.tokens ?? 0);

export function tokensOf(message: Message): number {
  const calls = sumOf(message.calls ?? [], (call) => TOOL_TOKENS + estimateTokens(argumentsText(call.input)));
  const text = saidTokensOf(message) + estimateTokens(message.reasoning ?? "");
  return Math.round((message.result ? TOOL_TOKENS : MESSAGE_TOKENS) + text + calls + mediaTokensOf(message));
}

/** The entries with tags `start` to `end` that the host still shows. */
export const entriesIn = (path: readonly Entry[], start: number, end = path.length): Entry[] =>
  path.slice(Math.max(0, start - 1), Math.max(0, end)).filter((entry) => !entry.absent);

/** It is in the host's list and has a fixed place there. A foreign entry may come, go and move. */
export const isPlaced = (entry: Entry): boolean => !entry.absent && !entry.message.foreign;

export const isPrompt = ({ message }: Entry): boolean => message.role === "user" && !message.foreign;

/** The call that a result answers. */
export function callOf({ message, parent }: Entry): ToolCall | undefined {
  let step = message.result && parent;
  while (step && step.message.role !== "assistant") step = step.parent;
  return answeredAmong(step?.message.calls, message);
}

/** The last tag at or before `tag` where a step begins, so that a cut there parts no call from its result. */
export function stepStart(path: readonly Entry[], tag: number): number {
  let start = Math.max(1, tag);
  while (start > 1 && path[start - 1]?.message.role === "tool") start--;
  return start;
}

/** The last tag of the step that `tag` is in. */
export function stepEnd(path: readonly Entry[], tag: number): number {
  let end = tag;
  while (path[end]?.message.role === "tool") end++;
  return end;
}
