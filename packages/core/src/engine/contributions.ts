// What the features put into a session's prompt. One that fails or is slow is left out.
import { ifInTime } from "../background/waiting.ts";
import type { Entry } from "../history/entry.ts";
import { promptTokens } from "../prompt/fold.ts";
import type { Section } from "../prompt/plan.ts";
import { reminderToDrop } from "../prompt/reminder.ts";
import type { Knowledge } from "../prompt/situation.ts";
import type { Model } from "../providers/model.ts";
import { sumOf } from "../text/numbers.ts";
import { estimateTokens } from "../text/tokens.ts";
import type { Session } from "./session.ts";

const ANNOTATION_WAIT_MS = 45;

/** For a fold. Each feature gets what those before it have left of the budget. */
export function knowledgeOf(session: Session): Knowledge {
  const { engine } = session;
  const gather = (hook: "baseline" | "delta", budgetTokens: number): Section[] =>
    engine.features.reduce<Section[]>((sections, feature) => {
      const left = budgetTokens - sumOf(sections, ({ tokens }) => tokens);
      return sections.concat(engine.guarded(`a feature's ${hook}`, () => feature[hook]?.(session, left)) ?? []);
    }, []);
  return {
    baseline: (budgetTokens) => gather("baseline", budgetTokens),
    delta: (budgetTokens) => gather("delta", budgetTokens),
    attachment: (file) =>
      engine.features
        .map((feature) => engine.guarded("attachment memory", () => feature.attachment?.(file)))
        .find(Boolean),
  };
}

/** Only an entry that has never been sent may gain text, or the cache would miss. */
export async function annotate(session: Session, entry: Entry, model: Model): Promise<void> {
  const { engine, history, planner, state } = session;
  const { id, tag, message } = entry;
  const situation = planner.situation(model);
  const sent = state.last?.entryId === id || situation.annotations.has(tag);
  if (sent || message.role === "assistant" || message.foreign || tag < situation.plan.tailStart) return;
  const answers = await Promise.all(
    engine.features.map((feature) =>
      engine.guardedAsync("a feature's annotation", () => {
        const answer = feature.annotate?.(session, entry) ?? [];
        return Array.isArray(answer) ? answer : ifInTime(ANNOTATION_WAIT_MS, answer);
      }),
    ),
  );
  const offered = [...answers, reminderToDrop(situation)].flatMap((answer) => answer ?? []);
  let room = situation.budgets.most - promptTokens(situation.plan, situation);
  const fitting = offered.filter(({ text, essential }) => {
    room -= estimateTokens(text) + 10;
    return essential || room >= 0;
  });
  if (fitting.length > 0) history.mark("annotations", fitting);
}
