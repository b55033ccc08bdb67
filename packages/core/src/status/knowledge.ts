import { sectionsOf } from "../prompt/plan.ts";
import type { Database } from "../store/driver.ts";
import type { SessionRow } from "../store/sessions.ts";
import type { Seen } from "./seen.ts";

export interface Knowledge {
  /** The project's active memories, and its open notes. */
  memories: number;
  notes: number;
  /** Attachments that have left the prompt, and of which a description stays. */
  preservedAttachments: number;
}

export function readKnowledge(_db: Database, _session: SessionRow, { plan }: Seen): Knowledge {
  const described = sectionsOf(plan).flatMap(
    ({ text }) => text.match(/<ctx-attachment [^>]*>(?!No longer shown)/g) ?? [],
  );
  return { memories: 0, notes: 0, preservedAttachments: described.length + Object.keys(plan.standIns).length };
}
