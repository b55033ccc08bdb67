// What a session learns from the provider's answer to its last request: a reply's usage, or a refusal.

import { promptTokensOf, type Usage } from "../conversation/message.ts";
import type { Plan } from "../conversation/plan.ts";
import { recordUsage } from "../cost/account.ts";
import { isBadRequest, wordsOf } from "../providers/bad-request.ts";
import type { Model } from "../providers/model.ts";
import { redact } from "../secrets/redact.ts";
import type { Database } from "../store/driver.ts";
import { waiveRequest } from "../store/requests.ts";
import { opening } from "../text/clip.ts";
import type { Lessons } from "./lessons.ts";
import {
  hasPlainerForm,
  isPossibleCount,
  isWorthRetrying,
  lessonOf,
  refusedRequestOf,
  truncationOf,
} from "./limits.ts";
import type { SessionEvent } from "./state.ts";
import type { SessionView } from "./view.ts";
import { cannotFit, LEAST_ROOM_TOKENS, silentlyCut, tookPlainForm } from "./warnings.ts";

const LOGGED_ERROR_CHARS = 600;

/** The session's side. It makes each change, and saves its state afterwards. */
interface Answered {
  view: SessionView;
  apply(event: SessionEvent): void;
  setPlan(plan: Plan): void;
  write(work: (db: Database) => void): void;
  warn(text: string, onceKey?: string): void;
  log(text: string, level?: "warn"): void;
}

export class Answers {
  #session: Answered;
  #lessons: Lessons;
  /** The plan that a provider has refused, while its plain form is being tried. */
  #refusedPlan: Plan | undefined;

  constructor(session: Answered, lessons: Lessons) {
    this.#session = session;
    this.#lessons = lessons;
  }

  takeReply(usage: Usage | undefined): void {
    const { view } = this.#session;
    const { last, meter, requests, triesPlainOn } = view.state;
    if (!last || last.measured) return;
    if (triesPlainOn && view.plan.isPlain) this.#learnPlainForm(last.model);
    this.#session.apply({ type: "answered" });
    const reported = usage ? promptTokensOf(usage) : 0;
    if (!usage || reported === 0) return;
    this.#session.write((db) => recordUsage(db, view.id, requests, { ...last, meter }, usage));

    const limits = view.limits(last.model);
    const cutTo = truncationOf(view, reported);
    const isBelievable = !cutTo && isPossibleCount(reported, last.estimated, limits);
    this.#session.apply({ type: "measured", tokens: isBelievable ? reported : undefined });
    if (cutTo) {
      this.#lessons.learn(last.model, { demand: "overflow", learnt: { windowTokens: cutTo }, guessed: true });
      this.#session.apply({ type: "demanded", demand: "overflow" });
      this.#session.warn(silentlyCut(last.model.id, cutTo), `truncated ${last.model.id}`);
    } else if (reported > limits.windowTokens) {
      // The user has raised the server's window.
      this.#lessons.forgetGuesses(last.model);
    }
  }

  /** True if the host should send the request again. */
  takeRefusal(errorText: string): boolean {
    const { view } = this.#session;
    const model = view.state.last?.model;
    const refused = refusedRequestOf(view);
    const lesson = refused && lessonOf(errorText, refused);
    if (!model || !(lesson || isBadRequest(errorText))) return false;
    const { requests } = view.state;
    this.#session.write((db) => waiveRequest(db, view.id, requests));
    if (!lesson) return this.#takeUnknownRefusal(model, errorText);
    this.#lessons.learn(model, lesson);
    this.#session.apply({ type: "refused", demand: lesson.demand, tokens: lesson.sentTokens });
    const tryAgain = isWorthRetrying(view.state, view.situation(model).budgets);
    this.#session.log(`${model.id} refused a request (${lesson.demand}); ${tryAgain ? "trying again" : "giving up"}`);
    if (!tryAgain) {
      this.#session.apply({ type: "gave up" });
      this.#lessons.forgetGuesses(model);
      // Otherwise the host shows the provider's own words, which say more than we could.
      if (view.situation(model).budgets.most < LEAST_ROOM_TOKENS) {
        this.#session.warn(cannotFit(model.id, view.limits(model), view.state.meter?.fixedTokens ?? 0));
      }
    }
    return tryAgain;
  }

  /** Our fold may be at fault, so a folded prompt gets one more try in the plain form. */
  #takeUnknownRefusal(model: Model, errorText: string): boolean {
    const { view } = this.#session;
    const tryAgain = hasPlainerForm(view);
    const outcome = tryAgain ? "trying a plainer form" : "giving up";
    const words = opening(redact(wordsOf(errorText)), LOGGED_ERROR_CHARS);
    this.#session.log(`${model.id} refused a request (form); ${outcome}: ${words}`, "warn");
    if (tryAgain) {
      this.#refusedPlan = view.plan;
      this.#session.apply({ type: "refused", demand: "form" });
      return true;
    }
    // The form was not at fault, so the agent gets back the steps that the plain one took.
    if (view.state.triesPlainOn && this.#refusedPlan) {
      this.#session.setPlan(this.#refusedPlan);
    }
    this.#session.apply({ type: "gave up" });
    return false;
  }

  #learnPlainForm(model: Model): void {
    if (this.#lessons.needsPlainForm(model)) return;
    this.#lessons.learnPlainForm(model);
    this.#session.log(`${model.id} took the plainer form`);
    this.#session.warn(tookPlainForm(model.id));
  }
}
