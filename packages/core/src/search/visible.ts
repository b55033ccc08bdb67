import type { Session } from "../engine/session.ts";
import type { Entry } from "../history/entry.ts";
import { sectionsOf } from "../prompt/plan.ts";
import type { Visible } from "./hits.ts";

const isCapped = (entry: Entry | undefined): boolean => entry?.saidTokens === (entry?.message.capTokens ?? -1);

/** What a session's prompt holds. A section may shorten its entry, so sections are judged by their text. */
export function visibleTo({ history, planner: { plan } }: Session): Visible {
  const sections = sectionsOf(plan);
  return {
    entry: (entryId, entryTag) =>
      history.holds({ entryId, entryTag }) &&
      entryTag >= plan.tailStart &&
      !plan.stubbed.includes(entryTag) &&
      !plan.clips[entryTag] &&
      !isCapped(history.path[entryTag - 1]),
    line: (line) => sections.some(({ text }) => text.includes(line)),
  };
}
