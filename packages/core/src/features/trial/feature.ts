// The engine's part in `doctor --live`, which can do no more with a host than send it prompts.

import { entriesIn, isPrompt } from "../../conversation/entry.ts";
import type { Services } from "../../services.ts";
import type { Controls, Feature } from "../../session/feature.ts";
import type { SessionView } from "../../session/view.ts";
import type { Database } from "../../store/driver.ts";
import { readValue, writeValue } from "../../store/values.ts";

/** The turn before it stays in the tail, and the one before that is summarised. */
const FOLDING_TURN = 3;
const NAME = "trial";

/** What the folded prompts that the provider answered held, in any of them. */
export interface Accepted {
  calls: boolean;
  thinking: boolean;
  isPlain: boolean;
}

export interface TrialNotes {
  sessionId: string;
  /** The number of the request that the trial folded. */
  foldedRequest?: number;
  accepted?: Accepted;
}

export const readTrialNotes = (db: Database): TrialNotes | undefined => readValue(db, NAME);

function withLastRequest({ history, plan, state }: SessionView, before: Accepted | undefined): Accepted {
  const tail = entriesIn(history.path, plan.tailStart, state.last?.entryTag);
  const thinks = tail.some(({ tag, message }) => message.reasoning !== undefined && tag > plan.reasoningThrough);
  return {
    calls: Boolean(before?.calls) || tail.some(({ message }) => message.calls?.length),
    thinking: Boolean(before?.thinking) || thinks,
    isPlain: Boolean(plan.isPlain),
  };
}

/** Makes a session of four turns go through a summary and a fold, and notes what the provider took. */
export function trialFeature({ store, clock, log }: Services): Feature {
  // Each turn is a process of its own.
  let notes = store.read(readTrialNotes);

  function note(session: SessionView, change: Partial<TrialNotes>): void {
    notes = { sessionId: session.id, ...notes, ...change };
    store.write((db) => writeValue(db, NAME, notes)).catch((error) => log.error("noting a trial failed", error));
  }

  return {
    async foldsFirst(session: SessionView, { historian }: Controls) {
      const { history, state } = session;
      const [kept, folding] = history.path.filter(isPrompt).slice(FOLDING_TURN - 2);
      if (!kept || !folding || (state.last?.entryTag ?? 0) >= folding.tag) return false;
      historian.setRebuild({ generation: clock(), ranges: [{ start: 1, end: kept.tag - 1 }], watched: true });
      await historian.start();
      historian.setRebuild(undefined);
      note(session, { foldedRequest: state.requests + 1 });
      return true;
    },

    onEntries(session, added) {
      const isAnswered = added.some(([{ message }]) => message.role === "assistant");
      const wasFolded = isAnswered && session.plan.tailStart > 1;
      note(session, wasFolded ? { accepted: withLastRequest(session, notes?.accepted) } : {});
    },
  };
}
