import type { Engine } from "../engine/engine.ts";
import type { Feature } from "../engine/feature.ts";
import type { Session } from "../engine/session.ts";
import { isPrompt } from "../history/entry.ts";
import { endsPieceOfWork, nudgeOf } from "../memory/notes.ts";
import { noteTool } from "../tools/note.ts";

export function notesFeature({ store }: Engine): Feature {
  /** How far each session was summarised at its last step. */
  const summarised = new WeakMap<Session, number>();
  return {
    tools: [noteTool],
    annotate(session, entry) {
      const { history, planner } = session;
      const end = history.chain.at(-1)?.end ?? 0;
      const atPause = end > (summarised.get(session) ?? end) || endsPieceOfWork(history.path, entry);
      summarised.set(session, end);
      if (session.isSubagent || !(atPause || isPrompt(entry))) return [];
      return store.read((db) => nudgeOf(db, history, planner.annotations, atPause));
    },
  };
}
