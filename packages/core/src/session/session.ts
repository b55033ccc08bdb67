import { branchOf } from "../basics/branch.ts";
import { shortHash } from "../basics/hash.ts";
import type { Entry } from "../conversation/entry.ts";
import { entriesIn, isPlaced, isPrompt } from "../conversation/entry.ts";
import type { HostTools } from "../conversation/host-tools.ts";
import type { Message, Usage } from "../conversation/message.ts";
import type { Plan } from "../conversation/plan.ts";
import { recordRequest } from "../cost/account.ts";
import type { Files } from "../files/port.ts";
import { hostCompartmentOf, newBacklogEnd } from "../historian/adoption.ts";
import { HistorianJob } from "../historian/job.ts";
import type { Synced } from "../history/history.ts";
import { History } from "../history/history.ts";
import { limitsOf } from "../prompt/budgets.ts";
import type { ColdCause, FoldDecision } from "../prompt/decide.ts";
import { decide, whyNoFold } from "../prompt/decide.ts";
import { fold } from "../prompt/fold.ts";
import { lookBackStart } from "../prompt/look-back.ts";
import { newMeter } from "../prompt/meter.ts";
import { reminderToDrop } from "../prompt/reminder.ts";
import { renderRecords } from "../prompt/render.ts";
import type { FoldSituation, Situation } from "../prompt/situation.ts";
import { isOutdated } from "../prompt/situation.ts";
import { promptTokens } from "../prompt/sizes.ts";
import type { Model } from "../providers/model.ts";
import type { Services } from "../services.ts";
import type { SessionRow } from "../store/sessions.ts";
import { estimateTokens } from "../text/tokens.ts";
import { Answers } from "./answers.ts";
import type { Contributions } from "./contributions.ts";
import { annotationsThatFit } from "./contributions.ts";
import { Fallback } from "./fallback.ts";
import type { Controls, Wanted } from "./feature.ts";
import { FileWatch } from "./file-watch.ts";
import type { Lessons } from "./lessons.ts";
import { type LiveMessages, MessageReader } from "./live-messages.ts";
import type { Causes } from "./planning.ts";
import { coldCauseOf, propose, sentRequestOf, signalsOf, survivingTokens } from "./planning.ts";
import type { ModelRequest, Prompt } from "./request.ts";
import type { FixedPart, LastRequest, SessionEvent } from "./state.ts";
import { next, parseState } from "./state.ts";
import type { Running } from "./view.ts";
import { SessionView } from "./view.ts";
import { cannotFit, entryTooLarge, limitWarnings } from "./warnings.ts";

/** An undo further back than these costs one fold, and loses nothing. */
const PLANS_KEPT = 3;
/** After an undo further back than these, what the prompt shows is compared with the disk afresh. */
const SIGHTINGS_KEPT = 6;
const USUAL_FIXED_TOKENS = 8000;
const MOST_RECOUNTS = 3;
/** A prompt that no fold can shrink is still sent while it leaves a tenth of the window for the reply. */
const FULLEST_SHARE = 0.9;

/** What a session is given by its engine. */
export interface SessionParts {
  services: Services;
  hostTools: HostTools;
  contributions: Contributions;
  lessons: Lessons;
  files: Files;
  /** Our text for the system prompt, and what it and our tools add to every request. */
  guidance: string;
  ownTokens(): number;
}

/** The reply to the last request, if it is on the path and has not been seen before. */
function newReplyIn({ history, state: { last } }: SessionView): Entry | undefined {
  if (!last || last.answered || !history.holds(last)) return undefined;
  return entriesIn(history.path, last.entryTag + 1).find(({ message }) => message.role === "assistant");
}

/** One conversation of a host. It alone changes its history and its state; all else sees `view`. */
export class Session {
  readonly view: SessionView;
  readonly controls: Controls;
  #parts: SessionParts;
  #services: Services;
  #history: History;
  #running: Running;
  #reader: MessageReader;
  #watch = new FileWatch();
  #fallback = new Fallback();
  #fixed: FixedPart | undefined;
  #answers: Answers;
  /** Those of the last request, as the account has them. */
  #causes: Causes = {};
  /** Requests and flushes wait their turn here. */
  #queue: Promise<unknown> = Promise.resolve();
  #preparing = 0;

  constructor(row: SessionRow, parts: SessionParts) {
    const { services, hostTools, contributions, lessons, files } = parts;
    this.#parts = parts;
    this.#services = services;
    this.#history = new History(row, { ...services, hostTools });
    this.#reader = new MessageReader(this.#history);
    this.#running = { state: parseState(row.state), firstLiveTag: 1, fixedText: "" };
    const view = new SessionView(this.#history, this.#running, services, lessons, files);
    this.view = view;
    this.#answers = new Answers(
      {
        view,
        apply: (event) => this.#apply(event),
        setPlan: (plan) => this.#setPlan(plan),
        write: (work) => this.#history.write(work),
        warn: (text, onceKey) => this.#warn(text, onceKey),
        log: (text, level) => this.#log(text, level),
      },
      lessons,
    );
    const historian = new HistorianJob(services, this.#history, {
      situation: () => view.lastSituation,
      modelId: () => view.state.last?.model.id,
      hasSeenEnd: () => (view.history.path.findLast(isPrompt)?.tag ?? 1) <= (view.state.last?.entryTag ?? 0),
      rebuild: () => view.state.rebuild,
      setRebuild: (rebuild) => this.#commit({ type: "rebuild set", rebuild }),
      knownMemories: () => contributions.knownMemories(view),
      onFindings: (findings, lastRead) => contributions.onFindings(view, findings, lastRead),
    });
    this.controls = {
      historian,
      flush: (wanted) => this.#inTurn(() => this.#flush(wanted)),
      drop: (tags) => this.#history.mark("drop", tags),
    };
  }

  /** It has been deleted, or another process has gone on with it. */
  get isStale(): boolean {
    return this.#history.isStale;
  }

  /** Takes what the host says of the session outside a request. */
  describe({
    title,
    keptIn,
    modelId,
    systemPrompt,
  }: {
    title?: string;
    keptIn?: string;
    modelId?: string;
    systemPrompt?: string;
  }): void {
    if (keptIn) this.#history.row.keptIn = keptIn;
    if (title) this.#history.row.title = title;
    if (modelId) this.#running.selectedModelId = modelId;
    if (systemPrompt !== undefined) this.#apply({ type: "system prompt seen", tokens: estimateTokens(systemPrompt) });
  }

  /** Before each request to the session's model. It waits for no model, and never rejects. */
  prepare<M>(request: ModelRequest<M>): Promise<Prompt<M>> {
    this.#preparing++;
    return this.#inTurn(() => this.#prepareToFit(request)).finally(() => this.#preparing--);
  }

  /**
   * What a host that holds the prompt is to hold from now on. Nothing is sent, so nothing is charged. With `refold` it
   * folds first, which is needed unless `prepare` has just done so: the disk and the tail have moved on since.
   */
  rewrite<M>(request: ModelRequest<M>, { refold }: { refold: boolean }): Promise<Prompt<M>> {
    return this.#inTurn(async () => {
      const live = await this.#takeIn(request);
      if (refold) {
        const targetTokens = this.view.situation(request.model).budgets.target;
        const order = { targetTokens, shed: true, rebuild: true, prefixChanged: true };
        const isFolded = this.#fold(request.model, { reason: "compaction", ...order });
        if (isFolded) this.#sendAgainIfUnanswered();
        this.#save();
      }
      const { plan, annotations } = this.view;
      const tail = this.#reader.tailOf(live, request.dialect, plan, annotations);
      return { records: renderRecords(plan), tail, folded: refold };
    });
  }

  /** Whether a request made now would fold. For a held prompt that can be replaced only between turns. */
  isFoldDue(model: Model): boolean {
    const situation = this.view.situation(model);
    return decide(situation, signalsOf(situation, this.view.state, model)) !== undefined;
  }

  /**
   * Takes note of the host's newest messages between requests: at the end of a turn, or after an undo.
   * Unless they are the `whole` history they must overlap what we hold; if not, the result is false.
   */
  observe(messages: readonly Message[], { whole = false } = {}): boolean {
    // A request has the newest list. An older one would put another branch's plan into its prompt.
    if (this.#preparing > 0) return true;
    const isSynced = this.#services.guarded("observing messages", () => {
      const synced = this.#history.sync(messages, whole ? 1 : undefined);
      if (!synced) return false;
      this.#absorb(synced.added);
      this.#save();
      return true;
    });
    return isSynced ?? false;
  }

  /** The usage of the reply to the last request. A host whose messages carry their usage need not call it. */
  onReply(usage: Usage): void {
    this.#services.guarded("reading a reply's usage", () => {
      this.#answers.takeReply(usage);
      this.#save();
    });
  }

  /** The provider refused the last request. True if the host should send it again, which `prepare` then makes fit. */
  onProviderError(errorText: string): boolean {
    const tryAgain = this.#services.guarded("reading a provider's error", () => {
      const isMendable = this.#answers.takeRefusal(errorText);
      this.#save();
      return isMendable;
    });
    return tryAgain ?? false;
  }

  /** The host has kept the provider's cache warm by itself. */
  onCacheRefresh(): void {
    this.#commit({ type: "cache refreshed", at: this.#services.clock() });
  }

  /**
   * Our summary for the host's own compaction, made with no model call, and the first entry that it leaves out.
   * It covers at least what comes before `keptFromTag`, and all that the current plan has folded.
   */
  summaryForHost(model: Model, keptFromTag = 1): { summary: string; firstKept: Entry | undefined } {
    const situation = { ...this.view.situation(model), firstLiveTag: keptFromTag };
    const mustFold = keptFromTag > situation.plan.tailStart;
    const order = { targetTokens: situation.budgets.target, shed: false, rebuild: true };
    const plan = mustFold ? fold(this.#withSources(situation), order) : situation.plan;
    const records = renderRecords(plan).map(({ text }) => text);
    return {
      summary: records.join("\n") || "<ctx-record>Nothing came before.</ctx-record>",
      firstKept: this.#history.path.slice(plan.tailStart - 1).find(isPlaced),
    };
  }

  #apply(event: SessionEvent): void {
    this.#running.state = next(this.#running.state, event);
  }

  #save(): void {
    this.#history.row.state = JSON.stringify(this.#running.state);
    if (this.#history.path.length > 0) this.#history.save();
  }

  #commit(event: SessionEvent): void {
    this.#apply(event);
    this.#save();
  }

  #inTurn<T>(work: () => T | Promise<T>): Promise<T> {
    const result = this.#queue.then(work);
    this.#queue = result.catch(() => {});
    return result;
  }

  #warn(text: string, onceKey?: string): void {
    const notice = { level: "warning" as const, text, sessionId: this.view.id };
    if (onceKey) this.#services.notifyOnce(onceKey, notice);
    else this.#services.notify(notice);
  }

  #setPlan(plan: Plan): void {
    this.#history.mark("plan", plan, { keep: PLANS_KEPT });
  }

  #log(text: string, level: "info" | "warn" = "info"): void {
    this.#services.log[level](`session ${this.view.id}: ${text}`);
  }

  /** Where the host can count a request exactly, folds again until that count fits. */
  async #prepareToFit<M>(request: ModelRequest<M>): Promise<Prompt<M>> {
    const { model, count, fixedTokens = 0 } = request;
    for (let recounts = 0; ; recounts++) {
      const { requests } = this.view.state;
      const prompt = await this.#prepareOnce(request).catch((error) => this.#fallBack(request, error));
      const tokens = await this.#services.guardedAsync("counting a request", () => count?.(prompt));
      if (tokens === undefined || this.view.state.requests === requests) return prompt;
      this.#apply({ type: "counted", tokens, fixedTokens });
      const limits = this.view.limits(model);
      const isLast = recounts === MOST_RECOUNTS;
      if (tokens <= limits.usableTokens || (isLast && tokens <= limits.windowTokens * FULLEST_SHARE)) return prompt;
      this.#apply({ type: "withheld" });
      if (!isLast) continue;
      this.#warn(cannotFit(model.id, limits, fixedTokens));
      return { ...prompt, isTooLarge: true };
    }
  }

  /** Brings the history up to the host's list. */
  async #takeIn<M>(request: ModelRequest<M>): Promise<LiveMessages<M>> {
    const live = await this.#reader.read(request, () => this.view.plan);
    this.#running.firstLiveTag = live.firstLiveTag ?? this.#running.firstLiveTag;
    this.#absorb(live.added);
    if (this.#history.newest) this.#takeInOlderHistory(live.offset === 0 ? request.compaction?.summary : undefined);
    return live;
  }

  async #prepareOnce<M>(request: ModelRequest<M>): Promise<Prompt<M>> {
    const history = this.#history;
    const live = await this.#takeIn(request);
    const { newest } = history;
    if (!newest) return { records: [], tail: [...request.messages], folded: false };
    if (await this.#parts.contributions.foldsFirst(this.view, this.controls)) {
      this.#apply({ type: "demanded", demand: "flush" });
    }

    const { model } = request;
    const planBefore = this.view.plan;
    const fixed = this.#measureFixed(request.fixedText);
    const cold = coldCauseOf(this.view, { model, fixed }, this.#services.settings, this.#services.clock());
    const { reason, whyNot } = this.#foldIfDue(request, fixed, cold);
    this.#annotate(newest, model);
    const situation = this.view.situation(model);
    const { plan, annotations, budgets } = situation;
    const limits = this.view.limits(model);
    const estimated = promptTokens(plan, situation);
    const pricedAs = plan.isPlain ? { ...model, lacksBreakpoint: true } : model;
    const sent = { ...newest.anchor, at: this.#services.clock(), model: pricedAs, limits, estimated, fixed };
    this.#send(sent, { fold: reason, cold }, reason ? survivingTokens(planBefore, plan) : 0);

    for (const [key, text] of limitWarnings(model.id, limits, budgets)) this.#warn(text, key);
    const { historian } = this.controls;
    void historian.start();
    // Folds and historian runs are logged as they happen. Why there was none is logged once a turn.
    if (newest.message.role === "user") {
      this.#log(
        `turn at tag ${history.path.length}: ${reason ? "folded" : `no fold (${whyNot})`}; ${historian.activity}`,
      );
    }
    const tail = this.#reader.tailOf(live, request.dialect, plan, annotations);
    const prompt = { records: renderRecords(plan), tail, folded: reason !== undefined, isPlain: plan.isPlain };
    this.#fallback.remember(prompt, history.path);
    history.releaseBefore(Math.min(plan.tailStart, lookBackStart(situation)));
    return prompt;
  }

  #fallBack<M>(request: ModelRequest<M>, error: unknown): Prompt<M> {
    const { log, settings } = this.#services;
    log.error(`session ${this.view.id}: preparing a request failed`, error);
    this.#warn("An internal error was logged. The prompt is being cut to fit in a simpler way.", "fallback");
    this.#reader.forgetPlace();
    this.#apply({ type: "fell back" });
    const prompt = this.#services.guarded("the fallback", () =>
      this.#fallback.prompt(request, limitsOf(request.model, settings), this.view.state.meter),
    );
    return prompt ?? { records: [], tail: [...request.messages], folded: false };
  }

  /** Entries have joined the path, perhaps with the reply to the last request among them. */
  #absorb(added: Synced["added"]): void {
    const reply = newReplyIn(this.view);
    if (reply) this.#answers.takeReply(reply.message.usage);
    for (const [{ tag, message }] of added) if (message.cutChars) this.#warn(entryTooLarge(tag, message.cutChars));
    if (added.length === 0) return;
    this.#apply({ type: "branch seen", branch: branchOf(this.view.directory) });
    this.#parts.contributions.onEntries(this.view, added);
  }

  /** Deals with history that we meet late: a summary of the host's own, or more entries than may be summarised unasked. */
  #takeInOlderHistory(hostSummary: string | undefined): void {
    const { view } = this;
    const adopted = hostSummary !== undefined && hostCompartmentOf(view.history, hostSummary, view.firstLiveTag);
    if (adopted) this.#history.compartments.adopt(adopted);
    const backlogEnd = newBacklogEnd(view.history, view.state.last?.entryTag ?? 0);
    if (backlogEnd !== undefined) this.#history.mark("backlog", backlogEnd);
    if ((!adopted && backlogEnd === undefined) || view.state.upgradeOffered || view.isSubagent) return;
    // After this request, whose plan and model decide what there is to summarise.
    void this.#inTurn(() => {
      if (this.controls.historian.offerUpgrade()) this.#commit({ type: "upgrade offered" });
    }).catch((error) => this.#services.log.error("offering an upgrade failed", error));
  }

  #measureFixed(text: string | undefined): FixedPart | undefined {
    if (text === undefined) return undefined;
    // Our guidance changes when a feature is turned off, and a host's text may not include it.
    if (!this.#fixed || this.#running.fixedText !== text) {
      this.#fixed = { hash: shortHash(text, this.#parts.guidance), tokens: estimateTokens(text) };
      this.#running.fixedText = text;
    }
    return this.#fixed;
  }

  /** Folds if a fold is due. `reason` is set if the model will see a change; `whyNot` is for the log. */
  #foldIfDue(
    { model, fixedTokens, held }: Pick<ModelRequest<unknown>, "model" | "fixedTokens" | "held">,
    fixed: FixedPart | undefined,
    cold: ColdCause | undefined,
  ): { reason?: FoldDecision["reason"]; whyNot: string } {
    const { view } = this;
    const { last } = view.state;
    const guessTokens =
      fixedTokens ?? fixed?.tokens ?? Math.min(USUAL_FIXED_TOKENS, view.limits(model).windowTokens / 4);
    this.#apply({ type: "requested", model, fixed, guessTokens, isUndone: !!last && !view.history.holds(last) });
    const situation = view.situation(model);
    const signals = { ...signalsOf(situation, view.state, model, cold), isHeld: held !== undefined };
    if (held?.canRewrite === false) {
      this.#apply({ type: "put off", rent: signals.rent });
      return { whyNot: "the host's history cannot be replaced now" };
    }
    this.#apply({ type: "decided", rent: signals.rent });
    const decision = decide(situation, signals);
    const isFolded = decision !== undefined && this.#fold(model, decision);
    return { reason: isFolded ? decision.reason : undefined, whyNot: whyNoFold(situation, signals) };
  }

  #withSources(situation: Situation): FoldSituation {
    const { contributions, files } = this.#parts;
    return { ...situation, files, knowledge: contributions.knowledge(this.view, situation.budgets.knowledge) };
  }

  /** Returns whether the model will see a change. */
  #fold(model: Model, decision: FoldDecision, wanted?: Wanted): boolean {
    this.#history.compartments.refresh();
    const situation = this.view.situation(model);
    const { plan, isTaken, report } = propose(this.#withSources(situation), decision);
    if (wanted && !wanted(situation, plan)) return false;
    if (report) this.#log(report);
    if (isTaken || !this.view.hasPlan || isOutdated(situation)) this.#setPlan(plan);
    this.#apply({ type: "folded", taken: isTaken, cause: decision.reason });
    return isTaken;
  }

  /** Folds at the user's request. Before the first request the model is unknown, so the fold is put off until then. */
  #flush(wanted?: Wanted): boolean {
    const { last } = this.view.state;
    if (!last) {
      this.#commit({ type: "demanded", demand: "flush" });
      return false;
    }
    const { budgets, reasoning } = this.view.situation(last.model);
    const decision: FoldDecision = { reason: "flush", targetTokens: budgets.target, shed: true, rebuild: true };
    const isFolded = this.#fold(last.model, decision, wanted);
    // A reply that we have yet to see holds thinking that is bound to the old prompt, so the next request must drop it.
    if (isFolded && reasoning === "bound" && !last.answered && !this.view.state.demand) {
      this.#apply({ type: "demanded", demand: "thinking" });
    }
    this.#save();
    return isFolded;
  }

  /** Only an entry that has never been sent may gain text, or the cache would miss. */
  #annotate(entry: Entry, model: Model): void {
    const { view } = this;
    const { id, tag, message } = entry;
    const situation = view.situation(model);
    const wasSent = view.state.last?.entryId === id || situation.annotations.has(tag);
    if (wasSent || message.role === "assistant" || message.foreign || tag < situation.plan.tailStart) return;
    const files = this.#services.guarded("watching files", () => this.#watch.look(view, situation, tag));
    if (files?.sightings) this.#history.mark("sightings", files.sightings, { keep: SIGHTINGS_KEPT });
    const offered = [files?.note, ...this.#parts.contributions.annotations(view, entry), reminderToDrop(situation)];
    const annotations = annotationsThatFit(
      offered.filter((annotation) => annotation !== undefined),
      situation,
    );
    if (annotations.length > 0) this.#history.mark("annotations", annotations);
  }

  /** Notes what is about to be sent, and enters it in the account. */
  #send(request: LastRequest, why: Causes, survivingTokens: number): void {
    const { meter = newMeter(0) } = this.view.state;
    const row = sentRequestOf(this.view, request, why, this.#parts.ownTokens());
    this.#causes = { fold: row.fold ?? undefined, cold: row.cold ?? undefined };
    this.#history.write((db) => recordRequest(db, row, { ...request, meter, survivingTokens }));
    this.#commit({ type: "sent", request });
  }

  /** The host has compacted between our preparing a request and its sending it, so a smaller one goes in its place. */
  #sendAgainIfUnanswered(): void {
    const { last } = this.view.state;
    if (!last || last.answered || !this.#history.holds(last)) return;
    const situation = this.view.situation(last.model);
    this.#apply({ type: "taken back" });
    this.#send({ ...last, estimated: promptTokens(situation.plan, situation) }, this.#causes, 0);
  }
}
