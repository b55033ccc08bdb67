import { afterFailure, type Breaker, CLOSED, isOpen } from "../background/breaker.ts";
import { type Failure, modelsFor } from "../background/calls.ts";
import { chunkOf, dueChunk } from "../historian/chunks.ts";
import type { Findings } from "../historian/reply.ts";
import { longestRunMs, summarise } from "../historian/summarise.ts";
import { basisOf } from "../history/compartments.ts";
import { type Entry, type Retracted, retractionsIn } from "../history/entry.ts";
import { movedOnCut, protectedStart } from "../prompt/cuts.ts";
import { coveredThrough } from "../prompt/plan.ts";
import { insertCompartment, type Range } from "../store/compartments.ts";
import type { Database } from "../store/driver.ts";
import { readMessage } from "../store/entries.ts";
import { readFact, writeFact } from "../store/facts.ts";
import { type ConfirmLease, withLease } from "../store/leases.ts";
import { settleCompartments } from "../store/tree.ts";
import { Refusal } from "../text/errors.ts";
import type { Session } from "./session.ts";

interface Work {
  range: Range;
  generation: number;
  why: string;
}

const breakerKey = (models: readonly string[]): string => `historian ${models.join(" ")}`;

/** Every session and process that uses these models shares it. */
export const readBreaker = (db: Database, models: readonly string[]): Breaker =>
  readFact<Breaker>(db, breakerKey(models)) ?? CLOSED;

/** Writes a session's compartments in the background, one chunk at a time. Only new input or the user starts it. */
export class HistorianJob {
  /** Why it last had nothing to do. */
  idleBecause = "";
  /** Chunks finished in the current or last run. */
  finishedChunks = 0;
  #session: Session;
  /** Chunks that have failed since the last success. */
  #failed: Range[] = [];
  #run: { done: Promise<void>; abort: AbortController } | undefined;

  constructor(session: Session) {
    this.#session = session;
  }

  get running(): boolean {
    return this.#run !== undefined;
  }

  get models(): string[] {
    const { engine, state } = this.#session;
    return modelsFor(engine.settings.historian, state.last?.model.id);
  }

  get breaker(): Breaker {
    return this.#session.engine.store.read((db) => readBreaker(db, this.models));
  }

  /** The user's word ends any wait after failures. */
  closeBreaker(): Promise<void> {
    return this.#session.engine.store.write((db) => writeFact(db, breakerKey(this.models), CLOSED));
  }

  /** Resolves when no work is left, or none can be done. Never rejects. */
  start(): Promise<void> {
    const { engine, history, id } = this.#session;
    if (this.#run || !engine.guarded("the historian's trigger", () => this.#next())) {
      return this.#run?.done ?? Promise.resolve();
    }
    const abort = new AbortController();
    const done = withLease(engine.store, `historian ${history.row.rootId}`, longestRunMs(engine.settings), (confirm) =>
      this.#work(confirm, abort.signal),
    )
      .catch((error) => {
        if (error instanceof Refusal) engine.log.info(`session ${id}: ${error.message}`);
        else if (!abort.signal.aborted) engine.log.error(`session ${id}: the historian failed`, error);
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

  #next(): Work | undefined {
    const { engine, history, planner, state, backlogEnd } = this.#session;
    const idle = (why: string): undefined => {
      this.idleBecause = why;
    };
    if (engine.settings.historian.disable) return idle("historian.disable is set");
    if (history.isDeleted) return idle("the session was deleted");
    if (!state.last) return idle("the session has made no request yet");
    const situation = planner.situation(state.last.model);
    const due = (passedOver: readonly Range[]): ReturnType<typeof dueChunk> =>
      dueChunk({
        path: history.path,
        covered: [{ start: 1, end: backlogEnd }, ...history.compartments.shown.runs, ...passedOver],
        settings: engine.settings,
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
    return Date.now() < retryAt ? idle(`it waits to try again after: ${error}`) : work;
  }

  #nextRebuild(): Work | undefined {
    const { history, state } = this.#session;
    if (!state.rebuild) return undefined;
    const { generation, watched } = state.rebuild;
    const [gap] = history.compartments.unwritten(state.rebuild);
    if (gap) {
      return { range: chunkOf(history.path, gap, { isOpenEnded: false }), generation, why: "the user asked for it" };
    }
    state.rebuild = undefined;
    this.#session.save();
    if (!watched) {
      this.#session.notify(
        "info",
        "The new summaries are written. They come into use at the next fold, or with /ctx-flush.",
      );
    }
    return undefined;
  }

  async #work(confirm: ConfirmLease, signal: AbortSignal): Promise<void> {
    const session = this.#session;
    const { engine, history, id } = session;
    this.finishedChunks = 0;
    for (history.compartments.refresh(); !signal.aborted; history.compartments.refresh()) {
      const work = this.#next();
      if (!work) return;
      const { range } = work;
      engine.log.info(`session ${id}: the historian reads ${range.start}-${range.end}, since ${work.why}`);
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
          directory: engine.directory,
          knownMemories: engine.features
            .map((feature) => feature.knownMemories?.(session))
            .find((text) => text !== undefined),
        },
        engine.calls,
        engine.settings,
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
    const session = this.#session;
    const { engine } = session;
    const lastRead = path[(findings.summaries.at(-1)?.end ?? 0) - 1] as Entry;
    const basis = basisOf(retracted, { start: range.start, end: lastRead.tag });
    const hooks = await Promise.all(
      engine.features.map((feature) =>
        feature
          .onFindings?.(session, findings, lastRead)
          .catch((error) => engine.log.error("keeping facts failed", error)),
      ),
    );
    if (isOpen(this.breaker)) session.notify("info", "The historian works again, and is catching up.");
    const key = breakerKey(this.models);
    return engine.store.write((db) => {
      confirm(db);
      writeFact(db, key, CLOSED);
      // The session may have been deleted meanwhile.
      if (!readMessage(db, lastRead.id) && !engine.store.replaced) return false;
      for (const summary of findings.summaries) {
        insertCompartment(
          db,
          path[0]?.id ?? "",
          { ...summary, ...lastRead.anchor, ...basis, kind: "summary", generation },
          Date.now(),
        );
      }
      settleCompartments(db, path[0]?.id ?? "", lastRead.tag);
      for (const hook of hooks) hook?.(db);
      return true;
    });
  }

  async #fail({ outcome, error }: Failure, range: Range, models: readonly string[]): Promise<void> {
    const session = this.#session;
    if (outcome === "cancelled") return;
    if (outcome === "failed" && !this.#failed.some(({ start }) => start === range.start)) this.#failed.push(range);
    const before = this.breaker;
    const breaker = afterFailure(before, error, Date.now());
    await session.engine.store.write((db) => writeFact(db, breakerKey(models), breaker));
    if (before.failures > 0 && outcome !== "capped") return;
    const text = `The historian could not write a summary (${error}). Digests stand in, and it tries again by itself.`;
    session.engine.notifyOnce(`historian ${outcome} ${new Date().toDateString()}`, {
      text,
      level: "warning",
      sessionId: session.id,
    });
  }
}
