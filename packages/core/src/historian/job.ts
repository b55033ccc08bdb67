import { afterFailure, type Breaker, CLOSED, isOpen, isWaiting } from "../background/breaker.ts";
import { type Failure, modelsFor } from "../background/calls.ts";
import { InputError } from "../basics/errors.ts";
import { mayReadSession } from "../config/load.ts";
import { type Entry, isPrompt, type Retracted, retractionsIn } from "../conversation/entry.ts";
import { coveredThrough, EMPTY_PLAN } from "../conversation/plan.ts";
import { byStart, type Range } from "../conversation/range.ts";
import { chunkOf, dueChunk } from "../historian/chunks.ts";
import type { Findings } from "../historian/reply.ts";
import { longestRunMs, summarise } from "../historian/summarise.ts";
import { basisOf } from "../history/compartments.ts";
import type { History } from "../history/history.ts";
import { movedOnCut, protectedStart } from "../prompt/cuts.ts";
import type { Situation } from "../prompt/situation.ts";
import type { Services } from "../services.ts";
import { insertCompartment } from "../store/compartments.ts";
import type { Database } from "../store/driver.ts";
import { readMessage } from "../store/entries.ts";
import { type ConfirmLease, withLease } from "../store/leases.ts";
import { settleCompartments } from "../store/tree.ts";
import { readValue, writeValue } from "../store/values.ts";
import { formatDate } from "../text/format.ts";
import { backlogEndOf } from "./adoption.ts";
import { mayCallFor, recordCall, unsummarisedEnd } from "./ending.ts";
import { Patience } from "./patience.ts";
import { describeCost, unsummarised } from "./upgrade.ts";

/** Compartments that the user has asked to have written, or written again. */
export interface Rebuild {
  generation: number;
  ranges: Range[];
  /** The user is looking at its progress, and needs no notice of its end. */
  watched?: boolean;
}

/** What the historian needs of its session, beside the history. */
export interface Client {
  /** Both are undefined before the session's first request. */
  situation(): Situation | undefined;
  modelId(): string | undefined;
  /** Its last turn went through us, and was not imported. */
  hasSeenEnd(): boolean;
  rebuild(): Rebuild | undefined;
  setRebuild(rebuild: Rebuild | undefined): void;
  knownMemories(): string | undefined;
  /** The writes that keep the findings other than summaries. */
  onFindings(findings: Findings, lastRead: Entry): ((db: Database) => void)[];
}

interface Work {
  range: Range;
  generation: number;
  why: string;
  isEnding?: boolean;
}

/** What one call found, and the session as it was when the call began. */
interface Reading {
  findings: Findings;
  path: readonly Entry[];
  retracted: readonly Retracted[];
  /** The user has deleted or reworded one of its entries since. */
  isOutdated: boolean;
}

const breakerKey = (models: readonly string[]): string => `historian ${models.join(" ")}`;

/** The run of failures of these models, which every session and process that uses them shares. */
export const readBreaker = (db: Database, models: readonly string[]): Breaker =>
  readValue<Breaker>(db, breakerKey(models)) ?? CLOSED;

/** Writes a session's compartments in the background, one chunk at a time. */
export class HistorianJob {
  /** Chunks finished in the current or last run. */
  finishedChunks = 0;
  #services: Services;
  #history: History;
  #client: Client;
  #patience: Patience;
  /** Why it last had nothing to do. */
  #idleBecause = "";
  /** Chunks that have failed since the last success. */
  #failed: Range[] = [];
  #run: { done: Promise<void>; abort: AbortController } | undefined;

  constructor(services: Services, history: History, client: Client) {
    this.#services = services;
    this.#history = history;
    this.#client = client;
    this.#patience = new Patience(services, history.row.id);
  }

  get running(): boolean {
    return this.#run !== undefined;
  }

  /** For the log. */
  get activity(): string {
    return this.running ? "the historian is running" : `no historian run (${this.#idleBecause})`;
  }

  get models(): string[] {
    return modelsFor(this.#services.settings.historian, this.#client.modelId());
  }

  get breaker(): Breaker {
    return this.#services.store.read((db) => readBreaker(db, this.models));
  }

  /** Ends the wait that follows failures, because the user has asked for a run. */
  closeBreaker(): Promise<void> {
    return this.#services.store.write((db) => writeValue(db, breakerKey(this.models), CLOSED));
  }

  /** Undefined ends a rebuild. `start` takes a new one up. */
  setRebuild(rebuild: Rebuild | undefined): void {
    this.#client.setRebuild(rebuild);
  }

  /** What it would take to summarise `ranges`, in words. */
  async costOf(ranges: readonly Range[]): Promise<string> {
    return describeCost(this.#history, ranges, await this.#services.calls.model(this.models[0] ?? ""));
  }

  /** Tells the user of history that has no summaries of ours. False if there is nothing to tell. */
  offerUpgrade(): boolean {
    const ranges = unsummarised(this.#history, this.#client.situation()?.plan ?? EMPTY_PLAN);
    if (this.#services.settings.historian.disable || ranges.length === 0) return false;
    void this.#services.guardedAsync("offering an upgrade", async () => {
      const cost = await this.costOf(ranges);
      this.#tell(
        `This session's earlier history has no summaries of ours yet. /ctx-session-upgrade writes them for ${cost}.`,
      );
    });
    return true;
  }

  /** Resolves when no work is left, or none can be done. Never rejects. */
  start(): Promise<void> {
    if (this.#run || !this.#services.guarded("looking for the historian's work", () => this.#next())) {
      return this.#run?.done ?? Promise.resolve();
    }
    return this.#launch((confirm, signal) => this.#work(confirm, signal));
  }

  /** Reads what no summary covers at the session's end, in one call to the first of its models and no other. */
  async summariseEnd(): Promise<void> {
    const { calls, clock, settings } = this.#services;
    const [model] = this.models;
    if (settings.historian.disable || !model || !this.#client.hasSeenEnd() || isWaiting(this.breaker, clock())) return;
    if (!mayReadSession(model, this.#client.modelId()) || !(await calls.model(model)) || this.#run) return;
    await this.#launch((confirm, signal) => this.#workOnEnd(model, confirm, signal));
  }

  /** Finished chunks stay. */
  async cancel(): Promise<void> {
    this.#run?.abort.abort();
    await this.#run?.done;
  }

  #launch(work: (confirm: ConfirmLease, signal: AbortSignal) => Promise<void>): Promise<void> {
    const { store, settings, log } = this.#services;
    const { id, rootId } = this.#history.row;
    const abort = new AbortController();
    const done = withLease(store, `historian ${rootId}`, longestRunMs(settings), (confirm) =>
      work(confirm, abort.signal),
    )
      .catch((error) => {
        if (error instanceof InputError) log.info(`session ${id}: ${error.message}`);
        else if (!abort.signal.aborted) log.error(`session ${id}: the historian failed`, error);
      })
      .finally(() => {
        this.#run = undefined;
      });
    this.#run = { done, abort };
    return done;
  }

  #tell(text: string): void {
    this.#services.notify({ level: "info", text, sessionId: this.#history.row.id });
  }

  #next(): Work | undefined {
    const { settings, clock } = this.#services;
    const history = this.#history;
    const idle = (why: string): undefined => {
      this.#idleBecause = why;
    };
    if (settings.historian.disable) return idle("historian.disable is set");
    if (history.isDeleted) return idle("the session was deleted");
    const situation = this.#client.situation();
    if (!situation) return idle("the session has made no request yet");
    this.#patience.noteTurn(history.path.findLast(isPrompt)?.tag ?? 0);
    const due = (passedOver: readonly Range[]): ReturnType<typeof dueChunk> =>
      dueChunk({
        path: history.path,
        covered: [{ start: 1, end: backlogEndOf(history) }, ...history.compartments.shown.runs, ...passedOver],
        settings,
        inUseFrom: movedOnCut(situation),
        protectedFrom: protectedStart(situation),
        digestedThrough: coveredThrough(situation.plan),
        bridgeBudgetTokens: situation.budgets.bridge,
      });
    // A stretch that a provider always refuses must not hold up all that follows it.
    const untried = due(this.#failed);
    const { range, why } = untried.range || this.#failed.length === 0 ? untried : due([]);
    const work = this.#nextRebuild() ?? (range && { range, why, generation: 0 });
    if (!work) return idle(why);
    const { breaker } = this;
    if (isWaiting(breaker, clock())) return idle(`it waits to try again after: ${breaker.error}`);
    const isHeldBack = !this.#client.rebuild() && this.#patience.holdsBack();
    return isHeldBack ? idle("the host last exited before its call could finish") : work;
  }

  #nextRebuild(): Work | undefined {
    const rebuild = this.#client.rebuild();
    if (!rebuild) return undefined;
    const [gap] = this.#history.compartments.unwritten(rebuild);
    if (gap) {
      const range = chunkOf(this.#history.path, gap, { isOpenEnded: false });
      return { range, generation: rebuild.generation, why: "the user asked for it" };
    }
    this.setRebuild(undefined);
    if (!rebuild.watched)
      this.#tell("The new summaries are written. They come into use at the next fold, or with /ctx-flush.");
    return undefined;
  }

  async #work(confirm: ConfirmLease, signal: AbortSignal): Promise<void> {
    const history = this.#history;
    this.finishedChunks = 0;
    for (history.compartments.refresh(); !signal.aborted; history.compartments.refresh()) {
      const work = this.#next();
      if (!work) return;
      const { models } = this;
      this.#patience.noteUnfinished();
      const result = await this.#read(work, models, signal);
      if ("outcome" in result && result.outcome === "cancelled") return this.#patience.noteUnfinished();
      this.#patience.noteFinished();
      if ("outcome" in result) return this.#fail(result, work.range, models);
      this.#failed = [];
      if (result.isOutdated) continue;
      if (signal.aborted || !(await this.#publish(result, work, confirm))) return;
      this.finishedChunks++;
    }
  }

  async #workOnEnd(model: string, confirm: ConfirmLease, signal: AbortSignal): Promise<void> {
    const { store } = this.#services;
    const history = this.#history;
    const end = { ...history.row };
    if (signal.aborted || history.isStale || !store.read((db) => mayCallFor(db, end))) return;
    history.compartments.refresh();
    const covered = [{ end: backlogEndOf(history) }, ...history.chain, ...history.compartments.endings];
    const range = unsummarisedEnd(history.path, covered);
    await store.write((db) => recordCall(db, end, range ? "started" : "over"));
    if (!range || signal.aborted) return;
    const work: Work = { range, generation: 0, isEnding: true, why: "the session seems to have ended" };
    const result = await this.#read(work, [model], signal);
    const outcome = "outcome" in result ? result.outcome : "ok";
    if (outcome === "cancelled" || signal.aborted) return;
    // Another process that has gone on with the session may have undone what was read.
    if (!("outcome" in result) && !result.isOutdated && !history.isStale) await this.#publish(result, work, confirm);
    await store.write((db) => recordCall(db, end, outcome === "capped" ? "held back" : "over"));
  }

  async #read({ range, why, isEnding }: Work, models: string[], signal: AbortSignal): Promise<Reading | Failure> {
    const { calls, settings, log, directory } = this.#services;
    const history = this.#history;
    const { id, projectId } = history.row;
    log.info(`session ${id}: the historian reads ${range.start}-${range.end}, since ${why}`);
    // The path may change under a running call.
    const path = history.path.slice(0, range.end);
    const { retracted } = history;
    const written = isEnding ? [...history.chain, ...history.compartments.endings].sort(byStart) : history.chain;
    const result = await summarise(
      {
        path,
        range,
        models,
        sessionId: id,
        projectId,
        signal,
        isEnding,
        previous: written.findLast(({ end }) => end < range.start),
        directory,
        secretValues: history.secretValues,
        knownMemories: this.#client.knownMemories(),
      },
      calls,
      settings,
    );
    if ("outcome" in result) return result;
    const inRange = (list: readonly Retracted[]): number => retractionsIn(list, range.start, range.end);
    return { findings: result, path, retracted, isOutdated: inRange(history.retracted) !== inRange(retracted) };
  }

  async #publish(
    { findings, path, retracted }: Reading,
    { range, generation, isEnding }: Work,
    confirm: ConfirmLease,
  ): Promise<boolean> {
    const { store, clock } = this.#services;
    const lastRead = path[(findings.summaries.at(-1)?.end ?? 0) - 1] as Entry;
    const basis = basisOf(retracted, { start: range.start, end: lastRead.tag });
    const hooks = this.#client.onFindings(findings, lastRead);
    if (isOpen(this.breaker)) this.#tell("The historian works again, and is catching up.");
    const key = breakerKey(this.models);
    return store.write((db) => {
      confirm(db);
      writeValue(db, key, CLOSED);
      // The session may have been deleted meanwhile.
      if (!readMessage(db, lastRead.id) && !store.replaced) return false;
      for (const summary of findings.summaries) {
        insertCompartment(
          db,
          path[0]?.id ?? "",
          { ...summary, ...lastRead.anchor, ...basis, kind: isEnding ? "ending" : "summary", generation },
          clock(),
        );
      }
      settleCompartments(db, path[0]?.id ?? "", lastRead.tag);
      for (const hook of hooks) hook(db);
      return true;
    });
  }

  async #fail(failure: Failure, range: Range, models: readonly string[]): Promise<void> {
    const { store, clock } = this.#services;
    const { outcome, error, isDenied } = failure;
    if (outcome === "failed" && !this.#failed.some(({ start }) => start === range.start)) this.#failed.push(range);
    const before = this.breaker;
    const breaker = afterFailure(before, failure, clock());
    await store.write((db) => writeValue(db, breakerKey(models), breaker));
    const isNews = isDenied ? !before.wasDenied : before.failures === 0 || outcome === "capped";
    if (!isNews) return;
    const text = isDenied
      ? `The provider refuses background calls with this model or login (${error}). Set historian.model to one that takes them, with \`magic-context setup\`. Until then digests stand in for summaries.`
      : `The historian could not write a summary (${error}). Digests stand in, and it tries again by itself.`;
    this.#services.notifyOnce(`historian ${isDenied ? "denied" : outcome} ${formatDate(clock())}`, {
      text,
      level: "warning",
      sessionId: this.#history.row.id,
    });
  }
}
