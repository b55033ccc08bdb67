// One conversation of the host, main or a subagent's. The host holds the prompt; we keep it equal to the plan.

import {
  archivedRun,
  type Dialect,
  type Engine,
  entriesIn,
  type Message,
  type Model,
  type ModelRequest,
  type RecordBlock,
  reasoningRuleOf,
  type Session,
  type SessionInfo,
  type SessionView,
  viewOf,
} from "@magic-context/core";
import { PLUGIN_NAME } from "../names.ts";
import type { EngineMethods, Place, Update } from "../protocol.ts";
import { entriesOf, headOf, newRowsIn, stretchesOf, wholeHistory, withoutRewound } from "../rows/entries.ts";
import { readMark, writeMark } from "../rows/fold-mark.ts";
import { isBoundary, isMessage, type Row, textOf } from "../rows/row.ts";
import { asListed, markIn, withRows } from "./held-rows.ts";
import { modelOf } from "./models.ts";
import { type Item, nextHistory } from "./next-history.ts";
import { noteFor } from "./notes.ts";
import { storedBranch } from "./transcript-files.ts";

type Request<Name extends keyof EngineMethods> = Parameters<EngineMethods[Name]>[0];
type Answer<Name extends keyof EngineMethods> = Promise<ReturnType<EngineMethods[Name]>>;

const dialect: Dialect<Item> = {
  read: ({ message }) => [message],
  rewrite: ({ message }, [edit]) => ({ message, edit }),
};

/** The host tells no mod the provider's words. */
const OVERFLOW_TEXT = "prompt is too long";

/** No transcript is named as `keptIn`: the host removes old ones by itself, and that is no deletion. */
export const infoOf = ({ sessionId, agentId }: Place): SessionInfo =>
  agentId ? { id: `agent-${agentId}`, parentId: sessionId } : { id: sessionId };

const itemsOf = (messages: readonly Message[]): Item[] => messages.map((message) => ({ message }));
const joined = (records: readonly RecordBlock[], mark: string): string =>
  [...records.map(({ text }) => text), mark].join("\n");

function cutsNothing({ plan }: SessionView): boolean {
  const cuts = plan.stubbed.length + Object.keys(plan.clips).length + plan.mediaThrough;
  return plan.tailStart === 1 && cuts === 0;
}

/** Its methods must not overlap. */
export class Conversation {
  #engine: Engine;
  #place: Place;
  #rows: Row[] = [];
  /** The host holds messages that we can find nowhere, as in a subagent that inherits its parent's. */
  #isUnknown = false;
  /** The originals of what the last fold wrote, by that fold's first row. */
  #originals: { head: Row; entries: Message[] } | undefined;
  /** The plan was made for the request that is about to be sent. */
  #hasJustFolded = false;
  /** The last request was not the one that the plan gives, so its usage would mislead the meter. */
  #wasBehind = false;
  #notedEntryId: string | undefined;

  constructor(engine: Engine, place: Place) {
    this.#engine = engine;
    this.#place = place;
  }

  async beforeRequest(update: Request<"beforeRequest">): Answer<"beforeRequest"> {
    const session = await this.#takeIn(update);
    if (this.#isUnknown) return {};
    const { view } = session;
    const holdsNothingOfOurs = !markIn(this.#rows) && !headOf(this.#rows);
    // The first records need no compaction.
    const canRewrite = update.canRewrite || (holdsNothingOfOurs && !view.hasPlan);
    const request = await this.#requestOf(session, update);
    const { records, folded } = await session.prepare({ ...request, held: { canRewrite } });
    this.#hasJustFolded = folded;

    const opening = holdsNothingOfOurs && cutsNothing(view) && records.length > 0 ? this.#open(view, records) : [];
    this.#wasBehind = this.#isBehind(view);
    if (this.#wasBehind && update.canRewrite) return { needsRewrite: true };
    return { note: [opening, this.#newNote(view) ?? []].flat().join("\n") || undefined };
  }

  async compact(update: Request<"compact">): Answer<"compact"> {
    const session = await this.#takeIn(update);
    if (this.#isUnknown) return null;
    const request = await this.#requestOf(session, update);
    if (request.messages.length === 0) return null;
    const isRetried = update.cause === "overflow" && session.onProviderError(OVERFLOW_TEXT);
    const hasFolded = isRetried ? (await session.prepare(request)).folded : this.#hasJustFolded;
    const { records, tail } = await session.rewrite(request, { refold: !hasFolded });
    this.#hasJustFolded = this.#wasBehind = false;

    const { view } = session;
    const listed = new Set(update.listing?.uuids);
    const rows = this.#rows.filter((row) => !isMessage(row) || listed.has(row.uuid));
    const { messages, unchanged } = nextHistory(tail, rows, reasoningRuleOf(request.model) !== "bound");
    const { path, newest } = view.history;
    // One step more than the tail, by which the history is recognised even if the tail is empty or is rewound.
    const before = entriesIn(path, 1, view.plan.tailStart - 1);
    const replaced = {
      headId: path.at(-1)?.id ?? "",
      fromTag: before.findLast(({ message }) => message.role !== "tool" && !message.foreign)?.tag ?? 1,
      messages: messages.length + 1,
      replies: tail.filter(({ message }) => message.role === "assistant").length,
    };
    // The host describes the environment again only with the request after this one.
    const mark = writeMark({ view: viewOf(view.plan), replaced }, `The working directory is ${update.directory}.`);
    const isNewestUnchanged = [...unchanged].some(({ message }) => message.key === newest?.row.key);
    const note = this.#newNote(view);
    return {
      messages: [{ role: "user", text: joined(records, mark), toolUses: [] }, ...messages],
      note: isNewestUnchanged ? note : undefined,
    };
  }

  /** Archives what has happened since the last request. */
  async catchUp(update: Update): Answer<"endTurn"> {
    const session = await this.#takeIn(update);
    this.#hasJustFolded = false;
    if (this.#isUnknown) return { needsRewrite: false };
    const { messages, compaction, model } = await this.#requestOf(session, update);
    const observe = (items: readonly Item[], whole: boolean): boolean =>
      session.observe(items.flatMap(dialect.read), { whole });
    if (messages.length > 0 && !observe(messages, !compaction) && compaction) {
      observe(await compaction.fullHistory(), true);
    }
    const { view } = session;
    return { needsRewrite: view.hasPlan && (this.#isBehind(view) || session.isFoldDue(model)) };
  }

  async #takeIn(update: Update): Promise<Session> {
    const { listing, usage } = update;
    const modelId = modelOf(update.model).id;
    const session = await this.#engine.session({ ...infoOf(this.#place), modelId });
    if (usage && !this.#wasBehind) session.onReply(usage);
    this.#rows = withRows(this.#rows, update.rows);
    if (!listing) return session;

    const lacksAny = (): boolean => {
      const known = new Set(this.#rows.map(({ uuid }) => uuid));
      return listing.uuids.some((uuid) => !known.has(uuid));
    };
    // The summary of the host's own compaction, and what it kept, are told only by the transcript.
    const isCompactedByHost = update.rows.some(isBoundary) && !markIn(this.#rows);
    if (lacksAny() || isCompactedByHost) await this.#readTranscript(listing.uuids, update.rows);
    this.#isUnknown = lacksAny() || (this.#isUnknown && !listing.isWhole && listing.uuids.length > 0);
    this.#rows = asListed(this.#rows, listing);
    return session;
  }

  async #readTranscript(uuids: readonly string[], arrived: readonly Row[]): Promise<void> {
    const stored = stretchesOf((await storedBranch(this.#place, uuids)) ?? []).at(-1);
    if (!stored) return;
    const known = new Set(stored.map(({ uuid }) => uuid));
    const written = arrived.findLastIndex(({ uuid }) => known.has(uuid));
    this.#rows = withRows(stored, arrived.slice(written + 1));
    this.#isUnknown = false;
  }

  /** The core is given the entries as they were first said, and never our copies of them. */
  async #requestOf(session: Session, { model: hostModel, fixedTokens }: Update): Promise<ModelRequest<Item>> {
    const { state } = session.view;
    // The host tells the cache's lifetime only once it has had a reply.
    const model: Model = { ...modelOf(hostModel), cacheTtlMs: hostModel.cacheTtlMs ?? state.last?.model.cacheTtlMs };
    const common = { dialect, model, fixedTokens };
    const head = headOf(this.#rows);
    const fresh = entriesOf(newRowsIn(this.#rows));
    if (!head) return { ...common, messages: itemsOf(fresh) };

    if (this.#originals?.head.uuid !== head.uuid) this.#originals = { head, entries: this.#archived(session, head) };
    const replaced = readMark(head)?.replaced;
    const { entries } = this.#originals;
    const fullHistory = async (): Promise<Item[]> => itemsOf(await this.#wholeHistory());
    const compaction = { summary: replaced ? "" : textOf(head.content), fullHistory };
    if (replaced && entries.length > 0) {
      return { ...common, compaction, messages: itemsOf([...withoutRewound(entries, replaced, this.#rows), ...fresh]) };
    }
    const earlier = await this.#earlierRows();
    if (!replaced && earlier.length > 0 && fresh.length > 0) return { ...common, compaction, messages: itemsOf(fresh) };
    return { ...common, messages: await fullHistory() };
  }

  #archived({ view }: Session, head: Row): Message[] {
    const replaced = readMark(head)?.replaced;
    return replaced ? archivedRun(this.#engine, view, replaced.headId, replaced.fromTag) : [];
  }

  #earlier: { boundary: string; rows: Row[] } | undefined;

  /** The rows before the last compaction, as far as a transcript has them. */
  async #earlierRows(): Promise<Row[]> {
    const boundary = this.#rows[0]?.uuid ?? "";
    if (this.#earlier?.boundary !== boundary) {
      const stored = (await storedBranch(this.#place, [boundary])) ?? [];
      this.#earlier = { boundary, rows: stretchesOf(stored).slice(0, -1).flat() };
    }
    return this.#earlier.rows;
  }

  async #wholeHistory(): Promise<Message[]> {
    return wholeHistory([...(await this.#earlierRows()), ...this.#rows]);
  }

  #isBehind(view: SessionView): boolean {
    const held = markIn(this.#rows)?.view;
    if (held) return held !== viewOf(view.plan);
    return !cutsNothing(view) || view.plan.chapters.flat().length + view.plan.recent.length > 0;
  }

  /** The text of the note that brings the first records. The mod passes on none of our notes, so its row is added here. */
  #open(view: SessionView, records: readonly RecordBlock[]): string {
    const text = joined(records, writeMark({ view: viewOf(view.plan) }));
    const origin = { kind: "plugin", name: PLUGIN_NAME };
    const uuid = `note on ${this.#rows.findLast(isMessage)?.uuid}`;
    const content = [{ type: "text", text }];
    this.#rows.push({ uuid, type: "attachment", name: "plugin_note", origin, content, time: this.#engine.clock() });
    return text;
  }

  /** A request may be prepared twice, but its note is sent once. */
  #newNote(view: SessionView): string | undefined {
    const entryId = view.history.newest?.id;
    if (entryId === this.#notedEntryId) return undefined;
    this.#notedEntryId = entryId;
    return noteFor(view);
  }
}
