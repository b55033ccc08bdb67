import { afterFailure, type Breaker, CLOSED, isOpen } from "../background/breaker.ts";
import { type Failure, modelsFor } from "../background/calls.ts";
import { InputError } from "../basics/errors.ts";
import { type Entry, type Retracted, retractionsIn } from "../conversation/entry.ts";
import { coveredThrough, EMPTY_PLAN } from "../conversation/plan.ts";
import type { Range } from "../conversation/range.ts";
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
}

const breakerKey = (models: readonly string[]): string => `historian ${models.join(" ")}`;

/** The run of failures of these models, which every session and process that uses them shares. */
export const readBreaker = (db: Database, models: readonly string[]): Breaker =>
  readValue<Breaker>(db, breakerKey(models)) ?? CLOSED;

/** Writes a session's compartments in the background, one chunk at a time. Only new input or the user starts it. */
export class HistorianJob {
  /** Chunks finished in the current or last run. */
  finishedChunks = 0;
  #services: Services;
  #history: History;
  #client: Client;
  /** Why it last had nothing to do. */
  #idleBecause = "";
  /** Chunks that have failed since the last success. */
  #failed: Range[] = [];
  #run: { done: Promise<void>; abort: AbortController } | undefined;

  constructor(services: Services, history: History, client: Client) {
    this.#services = services;
    this.#history = history;
    this.#client = client;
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
    const { store, settings, log } = this.#services;
    const { id, rootId } = this.#history.row;
    if (this.#run || !this.#services.guarded("looking for the historian's work", () => this.#next())) {
      return this.#run?.done ?? Promise.resolve();
    }
    const abort = new AbortController();
    const done = withLease(store, `historian ${rootId}`, longestRunMs(settings), (confirm) =>
      this.#work(confirm, abort.signal),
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

  /** Finished chunks stay. */
  async cancel(): Promise<void> {
    this.#run?.abort.abort();
    await this.#run?.done;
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
    const { retryAt, error } = this.breaker;
    return clock() < retryAt ? idle(`it waits to try again after: ${error}`) : work;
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
    const { calls, settings, log, directory } = this.#services;
    const history = this.#history;
    const { id } = history.row;
    this.finishedChunks = 0;
    for (history.compartments.refresh(); !signal.aborted; history.compartments.refresh()) {
      const work = this.#next();
      if (!work) return;
      const { range } = work;
      log.info(`session ${id}: the historian reads ${range.start}-${range.end}, since ${work.why}`);
      // The path may change under a running call.
      const path = history.path.slice(0, range.end);
      const { retracted } = history;
      const { models } = this;
      const result = await summarise(
        {
          path,
          range,
          models,
          sessionId: id,
          projectId: history.row.projectId,
          signal,
          previous: history.chain.findLast(({ end }) => end < range.start),
          directory,
          knownMemories: this.#client.knownMemories(),
        },
        calls,
        settings,
      );
      if ("outcome" in result) return this.#fail(result, range, models);
      this.#failed = [];
      const inRange = (list: readonly Retracted[]): number => retractionsIn(list, range.start, range.end);
      if (inRange(history.retracted) !== inRange(retracted)) continue;
      if (signal.aborted || !(await this.#publish(result, path, retracted, work, confirm))) return;
      this.finishedChunks++;
    }
  }

  async #publish(
    findings: Findings,
    path: readonly Entry[],
    retracted: readonly Retracted[],
    { range, generation }: Work,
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
          { ...summary, ...lastRead.anchor, ...basis, kind: "summary", generation },
          clock(),
        );
      }
      settleCompartments(db, path[0]?.id ?? "", lastRead.tag);
      for (const hook of hooks) hook(db);
      return true;
    });
  }

  async #fail({ outcome, error }: Failure, range: Range, models: readonly string[]): Promise<void> {
    const { store, clock } = this.#services;
    if (outcome === "cancelled") return;
    if (outcome === "failed" && !this.#failed.some(({ start }) => start === range.start)) this.#failed.push(range);
    const before = this.breaker;
    const breaker = afterFailure(before, error, clock());
    await store.write((db) => writeValue(db, breakerKey(models), breaker));
    if (before.failures > 0 && outcome !== "capped") return;
    const text = `The historian could not write a summary (${error}). Digests stand in, and it tries again by itself.`;
    this.#services.notifyOnce(`historian ${outcome} ${formatDate(clock())}`, {
      text,
      level: "warning",
      sessionId: this.#history.row.id,
    });
  }
}
