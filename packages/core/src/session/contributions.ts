import { memoised } from "../basics/memo.ts";
import { sumOf } from "../basics/numbers.ts";
import type { Entry } from "../conversation/entry.ts";
import type { Annotation, Section } from "../conversation/plan.ts";
import type { Findings } from "../historian/reply.ts";
import type { Synced } from "../history/history.ts";
import type { Knowledge, Situation } from "../prompt/situation.ts";
import { promptTokens } from "../prompt/sizes.ts";
import type { Services } from "../services.ts";
import type { Database } from "../store/driver.ts";
import { estimateTokens } from "../text/tokens.ts";
import type { Controls, Feature, Fitting } from "./feature.ts";
import type { SessionView } from "./view.ts";
/** What all features together give a session. One that fails is left out. */
export class Contributions {
  #features: readonly Feature[];
  #services: Services;

  constructor(features: readonly Feature[], services: Services) {
    this.#features = features;
    this.#services = services;
  }

  /** Reads what one fold needs. Each feature gets what those before it have left of a budget. */
  knowledge(session: SessionView, mostTokens: number): Knowledge {
    const read = (hook: "baseline" | "recent"): Fitting => {
      const fittings = this.#ask(hook, (feature) => feature[hook]?.(session, mostTokens));
      return (budgetTokens, wordsTokens = 0) => {
        const sections: Section[] = [];
        for (const fit of fittings) {
          const used = sumOf(sections, ({ tokens }) => tokens);
          const fitted = this.#services.guarded(`a feature's ${hook}`, () =>
            fit(budgetTokens - used, wordsTokens - used),
          );
          sections.push(...(fitted ?? []));
        }
        return sections;
      };
    };
    return {
      baseline: read("baseline"),
      recent: read("recent"),
      attachment: memoised((file) => this.#ask("attachment", (feature) => feature.attachment?.(file))[0]),
    };
  }

  async foldsFirst(session: SessionView, controls: Controls): Promise<boolean> {
    const answers = await Promise.all(this.#ask("foldsFirst", (feature) => feature.foldsFirst?.(session, controls)));
    return answers.includes(true);
  }

  annotations(session: SessionView, entry: Entry): Annotation[] {
    return this.#ask("annotation", (feature) => feature.annotate?.(session, entry)).flat();
  }

  onEntries(session: SessionView, added: Synced["added"]): void {
    this.#ask("onEntries", (feature) => feature.onEntries?.(session, added));
  }

  knownMemories(session: SessionView): string | undefined {
    return this.#ask("knownMemories", (feature) => feature.knownMemories?.(session))[0];
  }

  /** The writes that keep what the historian has found. */
  onFindings(session: SessionView, findings: Findings, lastRead: Entry): ((db: Database) => void)[] {
    return this.#ask("onFindings", (feature) => feature.onFindings?.(session, findings, lastRead));
  }

  /** The answers of the features that have one. */
  #ask<T>(hook: string, ask: (feature: Feature) => T | undefined): T[] {
    return this.#features
      .map((feature) => this.#services.guarded(`a feature's ${hook}`, () => ask(feature)))
      .filter((answer) => answer !== undefined);
  }
}

const NOTE_FRAME_TOKENS = 10;

/** The offered annotations that the prompt has room for. */
export function annotationsThatFit(offered: readonly Annotation[], situation: Situation): Annotation[] {
  if (offered.length === 0) return [];
  let room = situation.budgets.most - promptTokens(situation.plan, situation);
  return offered.filter(({ text, essential }) => {
    room -= estimateTokens(text) + NOTE_FRAME_TOKENS;
    return essential || room >= 0;
  });
}
