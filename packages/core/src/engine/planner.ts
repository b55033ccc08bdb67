import { modelSettings } from "../config/per-model.ts";
import { recordRequest, recordUsage } from "../cost/account.ts";
import { entriesIn } from "../history/entry.ts";
import { budgetsOf, type Limits, limitsOf } from "../prompt/budgets.ts";
import { type ColdCause, decide, isWorthIt, type Signals, type Verdict, whyNoFold } from "../prompt/decide.ts";
import { foldCostOf, prospectOf, rentOf } from "../prompt/economy.ts";
import { fold, promptTokens, sameView } from "../prompt/fold.ts";
import { annotationsIn, dropsIn, planIn } from "../prompt/marks.ts";
import { calibrate, type Meter, measure, newMeter, offsetOf } from "../prompt/meter.ts";
import { EMPTY_PLAN, type Plan } from "../prompt/plan.ts";
import type { Annotations } from "../prompt/render.ts";
import { isOutdated, type Situation } from "../prompt/situation.ts";
import { cacheTtlOf, type Model, ratesOf, reasoningRuleOf } from "../providers/model.ts";
import { promptTokensOf } from "../store/message.ts";
import { formatTokens } from "../text/format.ts";
import { knowledgeOf } from "./contributions.ts";
import { MOST_MEDIA_BYTES } from "./refusals.ts";
import type { Session } from "./session.ts";
import type { LastRequest } from "./state.ts";
import { learnFromTruncation } from "./truncation.ts";

/** An undo further back than these costs one fold, and loses nothing. */
const PLANS_KEPT = 3;
const USUAL_FIXED_TOKENS = 8000;

/** Keeps a session's plan: measures each request, and folds when `decide` says so. */
export class Planner {
  /** The first tag that the host's list still has. */
  firstLiveTag = 1;
  /** What spoke against a fold at the last request. */
  idleBecause = "";
  #session: Session;

  constructor(session: Session) {
    this.#session = session;
  }

  get plan(): Plan {
    return this.#stored ?? EMPTY_PLAN;
  }

  get #stored(): Plan | undefined {
    return planIn(this.#session.history.marks("plan"));
  }

  get annotations(): Annotations {
    return annotationsIn(this.#session.history.marks("annotations"));
  }

  get drops(): Set<number> {
    return dropsIn(this.#session.history.marks("drop"));
  }

  /** What a fold aims for with the model last used. Undefined before the first request. */
  get targetTokens(): number | undefined {
    const model = this.#session.state.last?.model;
    return model && this.situation(model).budgets.target;
  }

  limits(model: Model): Limits {
    const { settings, lessons } = this.#session.engine;
    return limitsOf(model, settings, lessons.of(model).windowTokens);
  }

  situation(model: Model): Situation {
    const { history, engine, state, isSubagent } = this.#session;
    const meter = state.meter ?? newMeter(0);
    const lessons = engine.lessons.of(model);
    // Should the last reading show more than the meter explains, the prompt has that much less room.
    const fixedTokens = Math.max(meter.fixedTokens, offsetOf(meter));
    return {
      path: history.path,
      plan: this.plan,
      chain: history.chain,
      drops: this.drops,
      annotations: this.annotations,
      retracted: history.retracted,
      firstLiveTag: this.firstLiveTag,
      isSubagent,
      directory: engine.directory,
      files: this.#session.files,
      settings: engine.settings,
      knowledge: knowledgeOf(this.#session),
      budgets: budgetsOf(this.limits(model), engine.settings, fixedTokens, meter.scale),
      mediaBytes: lessons.mediaBytes ?? MOST_MEDIA_BYTES,
      reasoning: lessons.bound ? "bound" : reasoningRuleOf(model),
      dropsStaleThinking: model.dropsStaleThinking ?? false,
    };
  }

  /** Takes the usage of the reply to the last request. Older readings, and impossible ones, teach nothing. */
  readUsage(): void {
    const { history, state, id } = this.#session;
    const { last, meter, requests } = state;
    if (!last || last.answered || !history.holds(last)) return;
    const reply = entriesIn(history.path, last.entryTag + 1).find(({ message }) => message.role === "assistant");
    if (!reply) return;
    last.answered = true;
    state.refusals = 0;
    const { usage } = reply.message;
    if (!usage || promptTokensOf(usage) === 0) return;
    history.write((db) => recordUsage(db, id, requests, { ...last, meter }, usage));
    const reported = promptTokensOf(usage);
    if (learnFromTruncation(this.#session, reported)) return;
    const { windowTokens, source } = this.limits(last.model);
    const possible = reported >= last.estimated / 4 && (source === "assumed" || reported <= windowTokens * 1.1);
    if (meter && possible && last.estimated > 0) {
      state.meter = calibrate(meter, { estimated: last.estimated, reported });
    }
  }

  /** Folds if that is due before a request. Returns the reason if the model will see a change. */
  advance(
    model: Model,
    fixed: LastRequest["fixed"],
    fixedGuess?: number,
  ): { reason?: Verdict["reason"]; cold?: ColdCause } {
    const { history, state, engine } = this.#session;
    const cold = this.#coldCause(model, fixed);
    state.meter = this.#meterFor(model, fixed, fixedGuess);
    if (state.last && !history.holds(state.last)) state.rent = 0;
    const situation = this.situation(model);
    const rates = ratesOf(model);
    const prospect = prospectOf(situation);
    state.rent += rentOf(prospect, rates);
    const signals: Signals = {
      tokens: promptTokens(situation.plan, situation),
      prospect,
      cold,
      demand: state.demand ?? (isOutdated(situation) ? "flush" : undefined),
      rent: state.rent,
      foldCost: foldCostOf(prospect, rates),
      economy: modelSettings(engine.settings, model.id).fold === "economy",
    };
    const verdict = decide(situation, signals);
    this.idleBecause = whyNoFold(situation, signals);
    state.demand = undefined;
    return { reason: verdict && this.fold(model, verdict) ? verdict.reason : undefined, cold };
  }

  /** Returns whether the model will see a change. */
  fold(model: Model, verdict: Verdict): boolean {
    const { history, state, engine, id } = this.#session;
    history.compartments.refresh();
    const situation = this.situation(model);
    const plan = fold(situation, verdict);
    const [before, after] = [situation.plan, plan].map((own) => promptTokens(own, situation)) as [number, number];
    const changes = !sameView(plan, situation.plan);
    const taken = changes && isWorthIt(verdict, before, after) && (verdict.accepts?.(situation, plan) ?? true);
    const sizes = `${formatTokens(before)} to ${formatTokens(after)} tokens of messages`;
    if (changes) {
      engine.log.info(
        `session ${id}: ${taken ? "folded" : "did not fold, for too little gain"} (${verdict.reason}) at tag ${plan.madeAt}: ${sizes}`,
      );
    }
    if (taken || !this.#stored || isOutdated(situation)) history.mark("plan", plan, { keep: PLANS_KEPT });
    if (taken && state.meter) state.meter = { ...state.meter, reading: undefined };
    state.rent = 0;
    return taken;
  }

  /** Notes what is about to be sent. */
  record(model: Model, fixed: LastRequest["fixed"], outcome: ReturnType<Planner["advance"]>): void {
    const { history, state, engine, id } = this.#session;
    const newest = history.newest;
    if (!newest || !state.meter) return;
    const estimated = promptTokens(this.plan, { path: history.path, annotations: this.annotations });
    state.last = { ...newest.anchor, at: Date.now(), model, limits: this.limits(model), estimated, fixed };
    const tokens = measure(state.meter, estimated);
    const row = {
      sessionId: id,
      number: ++state.requests,
      at: state.last.at,
      tag: newest.tag,
      model: model.id,
      tokens: Math.round(tokens),
      unmanagedTokens: Math.round(tokens + history.tokens - estimated - engine.ownTokens),
      fold: outcome.reason ?? (state.flushed ? "flush" : null),
      cold: outcome.cold ?? null,
    };
    state.flushed = undefined;
    const terms = { ...state.last, meter: state.meter };
    history.write((db) => recordRequest(db, row, terms));
  }

  #coldCause(model: Model, fixed: LastRequest["fixed"]): ColdCause | undefined {
    const { history, state, engine } = this.#session;
    const { last } = state;
    if (!this.#stored) return "start";
    if (last && last.model.id !== model.id) return "model";
    if (fixed && last?.fixed && fixed.hash !== last.fixed.hash) return "system";
    const ttlMs = cacheTtlOf(model, engine.settings) ?? Number.POSITIVE_INFINITY;
    // A fork has sent nothing yet, but shares the cache of the session that it came from.
    const touchedAt =
      last?.at ?? history.path.findLast(({ message }) => message.role === "assistant")?.message.time ?? 0;
    return Date.now() - touchedAt > ttlMs ? "idle" : undefined;
  }

  /** Readings hold for one model, one system prompt and one branch. */
  #meterFor(model: Model, fixed: LastRequest["fixed"], fixedGuess: number | undefined): Meter {
    const { history, state } = this.#session;
    const { last, meter } = state;
    if (!last || !meter) {
      return newMeter(fixedGuess ?? fixed?.tokens ?? Math.min(USUAL_FIXED_TOKENS, this.limits(model).windowTokens / 4));
    }
    const grown = fixed && last.fixed ? fixed.tokens - last.fixed.tokens : 0;
    const fixedTokens = Math.max(0, meter.fixedTokens + grown * meter.scale);
    if (last.model.id !== model.id) return { ...newMeter(fixedTokens), scale: Math.max(1, meter.scale) };
    return grown === 0 && history.holds(last) ? meter : { ...meter, fixedTokens, reading: undefined };
  }
}
