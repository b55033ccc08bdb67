import { sectionsOf } from "../prompt/plan.ts";
import type { Database } from "../store/driver.ts";
import { countMemories } from "../store/memories.ts";
import { listNotes } from "../store/notes.ts";
import type { SessionRow } from "../store/sessions.ts";
import type { Seen } from "./seen.ts";

const DESCRIBED_ATTACHMENT = /<ctx-attachment [^>]*>(?!No longer shown)/g;

export interface Knowledge {
  /** The project's active memories. */
  memories: number;
  /** The session's and the project's, but for dismissed and retired ones. */
  notes: number;
  /** Attachments that have left the prompt, and of which it keeps a description. */
  preservedAttachments: number;
}

export function readKnowledge(db: Database, { id, projectId }: SessionRow, { plan }: Seen): Knowledge {
  const notes = listNotes(db, projectId).filter(
    ({ sessionId, status }) => (sessionId ?? id) === id && status !== "dismissed" && status !== "retired",
  );
  const described = sectionsOf(plan).flatMap(({ text }) => text.match(DESCRIBED_ATTACHMENT) ?? []);
  return {
    memories: countMemories(db, projectId),
    notes: notes.length,
    preservedAttachments: described.length + Object.values(plan.standIns).filter(Boolean).length,
  };
}
