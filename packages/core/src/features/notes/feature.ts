import { isPrompt } from "../../conversation/entry.ts";
import type { Services } from "../../services.ts";
import type { Feature } from "../../session/feature.ts";
import type { SessionView } from "../../session/view.ts";
import { endsPieceOfWork, nudgeOf } from "./nudge.ts";
import { noteTool } from "./tool.ts";

export function notesFeature({ store }: Services): Feature {
  /** How far each session was summarised at its last step. */
  const summarised = new WeakMap<SessionView, number>();
  return {
    tools: [noteTool],
    annotate(session, entry) {
      const { history } = session;
      const end = history.chain.at(-1)?.end ?? 0;
      const atPause = end > (summarised.get(session) ?? end) || endsPieceOfWork(history.path, entry);
      summarised.set(session, end);
      if (session.isSubagent || !(atPause || isPrompt(entry))) return [];
      return store.read((db) => nudgeOf(db, history, session.annotations, atPause));
    },
  };
}
