import type { Plan } from "../conversation/plan.ts";
import { EMPTY_PLAN } from "../conversation/plan.ts";
import type { Files } from "../files/port.ts";
import type { HistoryView } from "../history/history.ts";
import type { Limits } from "../prompt/budgets.ts";
import { budgetsOf, limitsOf } from "../prompt/budgets.ts";
import { annotationsIn, dropsIn, planIn } from "../prompt/marks.ts";
import { measure, newMeter, offsetOf } from "../prompt/meter.ts";
import type { Annotations } from "../prompt/render.ts";
import type { Situation } from "../prompt/situation.ts";
import { promptTokens } from "../prompt/sizes.ts";
import type { Model } from "../providers/model.ts";
import { reasoningRuleOf } from "../providers/model.ts";
import type { Services } from "../services.ts";
import type { Lessons } from "./lessons.ts";
import type { SessionState } from "./state.ts";

const MOST_MEDIA_BYTES = 16 << 20;

/** What a session learns as it runs, beside its history. Only the session itself sets these. */
export interface Running {
  state: SessionState;
  /** The first tag that the host's list still has. */
  firstLiveTag: number;
  /** The host's system prompt and tools, as far as it has told us. */
  fixedText: string;
  /** The model that the user has selected, which may not have been sent a request yet. */
  selectedModelId?: string;
}

/** A session as features, jobs and adapters see it. It is always current, and nothing can be changed through it. */
export class SessionView {
  readonly history: HistoryView;
  readonly files: Files;
  #running: Readonly<Running>;
  #services: Pick<Services, "settings" | "directory">;
  #lessons: Lessons;

  constructor(history: HistoryView, running: Running, services: Services, lessons: Lessons, files: Files) {
    this.history = history;
    this.files = files;
    this.#running = running;
    this.#services = services;
    this.#lessons = lessons;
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
  get state(): Readonly<SessionState> {
    return this.#running.state;
  }
  get modelId(): string | undefined {
    return this.#running.selectedModelId ?? this.state.last?.model.id;
  }
  get fixedText(): string {
    return this.#running.fixedText;
  }
  get firstLiveTag(): number {
    return this.#running.firstLiveTag;
  }

  get hasPlan(): boolean {
    return planIn(this.history.marks("plan")) !== undefined;
  }
  get plan(): Plan {
    return planIn(this.history.marks("plan")) ?? EMPTY_PLAN;
  }
  get annotations(): Annotations {
    return annotationsIn(this.history.marks("annotations"));
  }

  /** What a request would hold now, in the provider's tokens. Zero before the first. */
  get promptTokens(): number {
    const { meter } = this.state;
    const { plan, annotations, history } = this;
    return meter ? measure(meter, promptTokens(plan, { path: history.path, annotations })) : 0;
  }

  /** The situation with the model of the last request, if there has been one. */
  get lastSituation(): Situation | undefined {
    const model = this.state.last?.model;
    return model && this.situation(model);
  }

  limits(model: Model): Limits {
    return limitsOf(model, this.#services.settings, this.#lessons.of(model).windowTokens);
  }

  situation(model: Model): Situation {
    const { history } = this;
    const { settings, directory } = this.#services;
    const meter = this.state.meter ?? newMeter(0);
    const learnt = this.#lessons.of(model);
    // Should the last reading show more than the meter explains, the prompt has that much less room.
    const fixedTokens = Math.max(meter.fixedTokens, offsetOf(meter));
    return {
      path: history.path,
      plan: this.plan,
      chain: history.chain,
      drops: dropsIn(history.marks("drop")),
      annotations: this.annotations,
      retracted: history.retracted,
      firstLiveTag: this.firstLiveTag,
      isSubagent: this.isSubagent,
      directory,
      settings,
      budgets: budgetsOf(limitsOf(model, settings, learnt.windowTokens), settings, fixedTokens, meter.scale),
      mediaBytes: learnt.mediaBytes ?? MOST_MEDIA_BYTES,
      reasoning: learnt.bound ? "bound" : reasoningRuleOf(model),
      dropsStaleThinking: model.dropsStaleThinking ?? false,
      foldsPlainly: this.state.triesPlainOn === model.id || this.#lessons.needsPlainForm(model),
    };
  }
}
