import type { Files } from "../files/port.ts";
import { type Entry, isPlaced } from "../history/entry.ts";
import { History, type Synced } from "../history/history.ts";
import { limitsOf } from "../prompt/budgets.ts";
import type { Verdict } from "../prompt/decide.ts";
import { fold } from "../prompt/fold.ts";
import { renderRecords } from "../prompt/render.ts";
import type { Model } from "../providers/model.ts";
import type { Message } from "../store/message.ts";
import type { SessionRow } from "../store/sessions.ts";
import { shortHash } from "../text/hash.ts";
import { estimateTokens } from "../text/tokens.ts";
import { adoptHostSummary, backlogEndOf, setBacklogAside } from "./adoption.ts";
import { annotate } from "./contributions.ts";
import type { Engine } from "./engine.ts";
import { fallbackPrompt, fallbackRoom, type LastGood } from "./fallback.ts";
import { HistorianJob } from "./historian-job.ts";
import type { ModelRequest, Notice, Prompt } from "./host.ts";
import { Planner } from "./planner.ts";
import { recoverFromRefusal } from "./recovery.ts";
import { type LastRequest, parseState, type SessionState } from "./state.ts";
import { offerUpgrade } from "./upgrade.ts";
import { type Cursor, cursorOf, firstTagOf, tailOf, type View, viewFromCursor, wholeView } from "./view.ts";
import { entryTooLarge, limitWarnings } from "./warnings.ts";

/** One conversation of a host. */
export class Session {
  readonly engine: Engine;
  readonly history: History;
  readonly state: SessionState;
  readonly files: Files;
  readonly planner: Planner = new Planner(this);
  readonly historian: HistorianJob = new HistorianJob(this);
  selectedModelId: string | undefined;
  #cursor: Cursor | undefined;
  #preparing = 0;
  #lastGood: LastGood<unknown> | undefined;
  #fixed: { text: string; measured: LastRequest["fixed"] } | undefined;

  constructor(engine: Engine, row: SessionRow, files: Files) {
    this.files = files;
    this.engine = engine;
    this.history = new History(engine.store, row, engine.log);
    this.state = parseState(row.state);
  }

  get id(): string {
    return this.history.row.id;
  }
  get projectId(): string {
    return this.history.row.projectId;
  }
  /** The top folder of the checkout that it works in. */
  get directory(): string {
    return this.history.row.directory;
  }
  get isSubagent(): boolean {
    return this.history.row.parentId !== null;
  }
  get modelId(): string | undefined {
    return this.selectedModelId ?? this.state.last?.model.id;
  }
  /** The host's system prompt and tools, as far as it has told us. */
  get fixedText(): string {
    return this.#fixed?.text ?? "";
  }
  /** The last tag of the history that we met too late to summarise unasked. */
  get backlogEnd(): number {
    return backlogEndOf(this.history);
  }

  /** Before each request to the session's model. It waits for no model, and never rejects. */
  async prepare<M>(request: ModelRequest<M>): Promise<Prompt<M>> {
    this.#preparing++;
    try {
      const prompt = await this.#prepare(request);
      this.#lastGood = { prompt, newestKey: this.history.path.findLast(({ absent }) => !absent)?.row.key ?? "" };
      return prompt;
    } catch (error) {
      this.engine.log.error(`session ${this.id}: preparing a request failed`, error);
      this.engine.notifyOnce("fallback", {
        level: "warning",
        sessionId: this.id,
        text: "An internal error was logged. The prompt is being cut to fit in a simpler way.",
      });
      this.#cursor = undefined;
      // Whatever usage comes back is not that of the plan.
      if (this.state.last) this.state.last.answered = true;
      const fallback = this.engine.guarded("the fallback", () => {
        const roomTokens = fallbackRoom(limitsOf(request.model, this.engine.settings), this.state.meter);
        return fallbackPrompt(request, this.#lastGood as LastGood<M> | undefined, roomTokens);
      });
      return fallback ?? { records: [], tail: [...request.messages], folded: false };
    } finally {
      this.#preparing--;
    }
  }

  /**
   * Takes note of the host's newest messages between requests: at the end of a turn, or after an undo.
   * Unless they are the `whole` history they must overlap what we hold; if not, the result is false.
   */
  observe(messages: readonly Message[], { whole = false } = {}): boolean {
    // A request has the newest list. An older one would put another branch's plan into its prompt.
    if (this.#preparing > 0) return true;
    const synced = this.engine.guarded("observing messages", () => {
      const result = this.history.sync(messages, whole ? 1 : undefined);
      if (!result) return false;
      this.#absorb(result.added);
      this.save();
      return true;
    });
    return synced ?? false;
  }

  /** Lets the status views tell the system prompt from the tool definitions. At any time before or after `prepare`. */
  noteSystemPrompt(text: string): void {
    this.state.systemTokens = estimateTokens(text);
  }

  /** The host has kept the provider's cache warm by itself. */
  cacheRefreshed(): void {
    if (this.state.last) this.state.last.at = Date.now();
    this.save();
  }

  /** The provider refused the last request. True if the host should send it again, which `prepare` then makes fit. */
  onProviderError(errorText: string): boolean {
    return recoverFromRefusal(this, errorText);
  }

  /** Folds now, as far as is safe. Before the first request the model is unknown, and the fold waits for it. */
  flush(accepts?: Verdict["accepts"]): void {
    const model = this.state.last?.model;
    if (!model) this.state.demand = "flush";
    else {
      const { budgets, reasoning } = this.planner.situation(model);
      if (
        this.planner.fold(model, { reason: "flush", targetTokens: budgets.target, shed: true, rebuild: true, accepts })
      ) {
        this.state.flushed = true;
        // A reply that we have yet to see was thought out behind the old prefix.
        if (reasoning === "bound" && !this.state.last?.answered) this.state.demand ??= "thinking";
      }
    }
    this.save();
  }

  /**
   * Our summary for the host's own compaction, made with no model call, and the first entry that it leaves out.
   * It covers at least what comes before `keptFromTag`, and all that the current plan has folded.
   */
  summaryForHost(model: Model, keptFromTag = 1): { summary: string; firstKept: Entry | undefined } {
    const situation = { ...this.planner.situation(model), firstLiveTag: keptFromTag };
    const order = { targetTokens: situation.budgets.target, shed: false, rebuild: true };
    const plan = keptFromTag > situation.plan.tailStart ? fold(situation, order) : situation.plan;
    const summary =
      renderRecords(plan)
        .map(({ text }) => text)
        .join("\n") || "<ctx-record>Nothing came before.</ctx-record>";
    return {
      summary,
      firstKept: this.history.path.slice(plan.tailStart - 1).find(isPlaced),
    };
  }

  notify(level: Notice["level"], text: string): void {
    this.engine.notify({ level, text, sessionId: this.id });
  }

  save(): void {
    this.history.row.state = JSON.stringify(this.state);
    if (this.history.path.length > 0) this.history.save();
  }

  async #prepare<M>(request: ModelRequest<M>): Promise<Prompt<M>> {
    const { engine, history, planner, state } = this;
    const { model } = request;
    const view = await this.#view(request);
    if (!history.newest) return { records: [], tail: [...request.messages], folded: false };
    const adopted =
      request.compaction &&
      view.offset === 0 &&
      adoptHostSummary(history, request.compaction.summary, planner.firstLiveTag);
    const backlog = setBacklogAside(history, state.last?.entryTag ?? 0);

    const fixed = this.#measureFixed(request.fixedText);
    const outcome = planner.advance(model, fixed, request.fixedTokens);
    await annotate(this, history.newest, model);
    planner.record(model, fixed, outcome);
    this.save();

    const { plan, annotations, budgets } = planner.situation(model);
    for (const [key, text] of limitWarnings(model.id, planner.limits(model), budgets)) {
      engine.notifyOnce(key, { text, level: "warning", sessionId: this.id });
    }
    if (adopted || backlog) offerUpgrade(this).catch((error) => engine.log.error("offering an upgrade failed", error));
    void this.historian.start();
    if (history.newest.message.role === "user") this.#logTurn(outcome.reason !== undefined);
    this.#cursor = cursorOf(view, plan);
    return {
      records: renderRecords(plan),
      tail: tailOf(view, request, plan, annotations),
      folded: outcome.reason !== undefined,
    };
  }

  /** Folds and historian runs are logged as they happen. Why there was none is logged once a turn. */
  #logTurn(folded: boolean): void {
    const { planner, historian } = this;
    const fold = folded ? "folded" : `no fold (${planner.idleBecause})`;
    const run = historian.running ? "the historian is running" : `no historian run (${historian.idleBecause})`;
    this.engine.log.info(`session ${this.id}: turn at tag ${this.history.path.length}: ${fold}; ${run}`);
  }

  async #view<M>(request: ModelRequest<M>): Promise<View<M>> {
    const { history, planner } = this;
    const recent = this.#cursor && viewFromCursor(history, request, this.#cursor);
    if (recent) this.#absorb(recent.added);
    // An undo may have gone back to a plan with a longer tail.
    if (recent && (cursorOf(recent, planner.plan)?.index ?? -1) >= recent.offset) return recent;
    const view = await wholeView(history, request);
    planner.firstLiveTag = request.compaction ? firstTagOf(view) : 1;
    this.#absorb(view.added);
    return view;
  }

  #absorb(added: Synced["added"]): void {
    this.planner.readUsage();
    if (added.length === 0) return;
    for (const [{ tag, message }] of added) {
      if (message.cutChars) this.notify("warning", entryTooLarge(tag, message.cutChars));
    }
    for (const feature of this.engine.features) {
      this.engine.guarded("a feature's onEntries", () => feature.onEntries?.(this, added));
    }
  }

  #measureFixed(text: string | undefined): LastRequest["fixed"] {
    if (text === undefined) return undefined;
    // Our guidance changes when a feature is turned off, and a host's text may not include it.
    if (this.#fixed?.text !== text) {
      this.#fixed = { text, measured: { hash: shortHash(text, this.engine.guidance), tokens: estimateTokens(text) } };
    }
    return this.#fixed.measured;
  }
}
