import type { Session } from "../engine/session.ts";
import { sectionsOf } from "../prompt/plan.ts";
import type { Visible } from "./hits.ts";

/** What a session's prompt holds. A section may shorten its entry, so sections are judged by their text. */
export function visibleTo({ history, planner: { plan } }: Session): Visible {
  const sections = sectionsOf(plan);
  return {
    entry: (entryId, entryTag) =>
      history.holds({ entryId, entryTag }) &&
      entryTag >= plan.tailStart &&
      !plan.stubbed.includes(entryTag) &&
      !plan.clips[entryTag],
    line: (line) => sections.some(({ text }) => text.includes(line)),
  };
}
