import { entriesIn } from "../history/entry.ts";
import { calibrate, measure } from "../prompt/meter.ts";
import { sumOf } from "../text/numbers.ts";
import { lessonOf } from "./refusals.ts";
import type { Session } from "./session.ts";
import { cannotFit, LEAST_ROOM_TOKENS } from "./warnings.ts";

const MOST_REFUSALS = 4;

/** Learns from a provider's refusal of the last request, and demands a fold. False if that could not help. */
function learn(session: Session, errorText: string): boolean {
  const { history, state, engine, planner } = session;
  const { last, meter } = state;
  if (!last || !meter) return false;
  const { plan } = planner;
  const files = entriesIn(history.path, Math.max(plan.tailStart, plan.mediaThrough + 1)).flatMap(
    ({ message }) => message.attachments ?? [],
  );
  const lesson = lessonOf(errorText, {
    limits: planner.limits(last.model),
    promptTokens: measure(meter, last.estimated),
    fixedTokens: meter.fixedTokens,
    mediaBytes: sumOf(files, ({ bytes = 0 }) => bytes),
  });
  if (!lesson) return false;
  engine.lessons.learn(last.model, lesson);
  if (lesson.sentTokens) state.meter = calibrate(meter, { estimated: last.estimated, reported: lesson.sentTokens });
  state.demand = lesson.demand;
  return true;
}

/** Whether a refused request is worth sending again. */
export function recoverFromRefusal(session: Session, errorText: string): boolean {
  const { engine, state, planner } = session;
  if (!state.last || !engine.guarded("reading a provider's error", () => learn(session, errorText))) return false;
  const { model } = state.last;
  const retry =
    ++state.refusals <= MOST_REFUSALS &&
    (state.demand === "thinking" || state.refusals === 1 || planner.situation(model).budgets.most > 0);
  engine.log.info(
    `session ${session.id}: ${model.id} refused a request (${state.demand}); ${retry ? "trying again" : "giving up"}`,
  );
  if (!retry) {
    state.refusals = 0;
    engine.lessons.forgetGuesses(model);
    // Otherwise the host shows the provider's own words, which say more than we could.
    if (planner.situation(model).budgets.most < LEAST_ROOM_TOKENS) {
      session.notify("warning", cannotFit(model.id, planner.limits(model), state.meter?.fixedTokens ?? 0));
    }
  }
  session.save();
  return retry;
}
