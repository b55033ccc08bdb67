// One conversation of the host, main or a subagent's. The host holds the prompt; we keep it equal to the plan.

import {
  archivedRun,
  type Dialect,
  type Engine,
  entriesIn,
  type Message,
  type ModelRequest,
  type RecordBlock,
  type Session,
  type SessionView,
  viewOf,
} from "@magic-context/core";
import { infoOf } from "../places.ts";
import type { Answer, Place, Request, Update } from "../protocol.ts";
import { headOf } from "../rows/entries.ts";
import { type Replaced, writeMark } from "../rows/fold-mark.ts";
import { isMessage } from "../rows/row.ts";
import { HeldHistory } from "./held-history.ts";
import { markIn } from "./held-rows.ts";
import { modelOf } from "./models.ts";
import { type Item, nextHistory } from "./next-history.ts";
import { noteFor, openTasks } from "./notes.ts";

const dialect: Dialect<Item> = {
  read: ({ message }) => [message],
  rewrite: ({ message }, [edit]) => ({ message, edit }),
};

/** The host tells no mod the provider's words. */
const OVERFLOW_TEXT = "prompt is too long";

const itemsOf = (messages: readonly Message[]): Item[] => messages.map((message) => ({ message }));

function cutsNothing({ plan }: SessionView): boolean {
  const cuts = plan.stubbed.length + Object.keys(plan.clips).length + plan.mediaThrough;
  return plan.tailStart === 1 && cuts === 0;
}

function replacedBy({ history: { path }, plan }: SessionView, tail: readonly Item[], messages: number): Replaced {
  // One step more than the tail, by which the history is recognised even if the tail is empty or is rewound.
  const before = entriesIn(path, 1, plan.tailStart - 1);
  return {
    headId: path.at(-1)?.id ?? "",
    fromTag: before.findLast(({ message }) => message.role !== "tool" && !message.foreign)?.tag ?? 1,
    messages,
    replies: tail.filter(({ message }) => message.role === "assistant").length,
  };
}

/** Its methods must not overlap. */
export class Conversation {
  #engine: Engine;
  #place: Place;
  #held: HeldHistory;
  /** The plan was made for the request that is about to be sent. */
  #hasJustFolded = false;
  /** The last request was not the one that the plan gives, so its usage would mislead the meter. */
  #wasBehind = false;
  #notedEntryId: string | undefined;

  constructor(engine: Engine, place: Place) {
    this.#engine = engine;
    this.#place = place;
    this.#held = new HeldHistory(place);
  }

  async beforeRequest(update: Request<"beforeRequest">): Promise<Answer<"beforeRequest">> {
    const { session, request } = await this.#takeIn(update);
    if (!request) return {};
    const { view } = session;
    const isUntouched = !markIn(this.#held.rows) && !headOf(this.#held.rows);
    // The first records need no compaction.
    const canRewrite = update.canRewrite || (isUntouched && !view.hasPlan);
    const { records, folded } = await session.prepare({ ...request, held: { canRewrite } });
    this.#hasJustFolded = folded;

    const opening = isUntouched && cutsNothing(view) && records.length > 0 ? this.#open(view, records) : [];
    this.#wasBehind = this.#isBehind(view);
    // The note goes in any case, since the host may not compact when it is asked to.
    const note = [opening, this.#newNote(view) ?? []].flat().join("\n") || undefined;
    return { needsRewrite: this.#wasBehind && update.canRewrite, note };
  }

  async compact(update: Request<"compact">): Promise<Answer<"compact">> {
    const { session, request } = await this.#takeIn(update);
    if (!request) return null;
    const isRetried = update.cause === "overflow" && session.onProviderError(OVERFLOW_TEXT);
    const hasFolded = isRetried
      ? (await session.prepare(request)).folded
      : update.cause === "fold" && this.#hasJustFolded;
    const { records, tail } = await session.rewrite(request, { refold: !hasFolded });
    this.#wasBehind = false;

    const { view } = session;
    const listed = new Set(update.listing?.uuids);
    const rows = this.#held.rows.filter((row) => !isMessage(row) || listed.has(row.uuid));
    const { messages, unchanged } = nextHistory(tail, rows);
    const mark = { view: viewOf(view.plan), replaced: replacedBy(view, tail, messages.length + 1) };
    // The host describes the environment again only with the request after this one.
    const remark = `The working directory is ${update.directory}.`;
    const text = this.#textOf([...records, ...openTasks(update.tasks, view)], writeMark(mark, remark));
    const isNewestUnchanged = [...unchanged].some(({ message }) => message.key === view.history.newest?.row.key);
    const note = this.#newNote(view);
    return {
      messages: [{ role: "user", text, toolUses: [] }, ...messages],
      note: isNewestUnchanged ? note : undefined,
    };
  }

  /** Archives what has happened since the last request. */
  async catchUp(update: Update): Promise<Answer<"endTurn">> {
    const { session, request } = await this.#takeIn(update);
    if (!request) return { needsRewrite: false };
    const { messages, compaction, model } = request;
    const observe = (items: readonly Item[], whole: boolean): boolean =>
      session.observe(items.flatMap(dialect.read), { whole });
    if (!observe(messages, !compaction) && compaction) observe(await compaction.fullHistory(), true);
    const { view } = session;
    return { needsRewrite: view.hasPlan && (this.#isBehind(view) || session.isFoldDue(model)) };
  }

  /** There is no request while nothing has been said, or while we do not know all that the host holds. */
  async #takeIn(update: Update): Promise<{ session: Session; request?: ModelRequest<Item> }> {
    const model = modelOf(update.model);
    const session = await this.#engine.session({ ...infoOf(this.#place), modelId: model.id });
    const { view } = session;
    if (update.usage && !this.#wasBehind) session.onReply(update.usage);
    // The host tells the cache's lifetime only once it has had a reply.
    model.cacheTtlMs ??= view.state.last?.model.cacheTtlMs;

    await this.#held.takeIn(update.rows, update.listing);
    const { messages = [], compaction } =
      (await this.#held.entries({
        firstKey: view.history.path[0]?.row.key,
        originalsOf: ({ headId, fromTag }) => archivedRun(this.#engine, view, headId, fromTag),
      })) ?? {};
    if (messages.length === 0) return { session };
    const request = {
      messages: itemsOf(messages),
      compaction: compaction && { ...compaction, fullHistory: () => compaction.fullHistory().then(itemsOf) },
      dialect,
      model,
      fixedTokens: update.fixedTokens,
    };
    return { session, request };
  }

  /** Whether the host holds something other than what the plan gives. */
  #isBehind(view: SessionView): boolean {
    const { plan } = view;
    const held = markIn(this.#held.rows)?.view;
    if (held) return held !== viewOf(plan);
    return !cutsNothing(view) || plan.chapters.flat().length + plan.recent.length > 0;
  }

  /** No mod can add to a subagent's system prompt, so it gets our guidance with the records that it explains. */
  #textOf(records: readonly Pick<RecordBlock, "text">[], mark: string): string {
    const guidance = this.#place.agentId ? [this.#engine.guidance] : [];
    return [...records.map(({ text }) => text), ...guidance, mark].join("\n");
  }

  /** The text of the note that brings the first records. */
  #open(view: SessionView, records: readonly RecordBlock[]): string {
    const text = this.#textOf(records, writeMark({ view: viewOf(view.plan) }));
    this.#held.addOpening(text, this.#engine.clock());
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
