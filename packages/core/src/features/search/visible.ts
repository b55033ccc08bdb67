import { type Entry, isPrompt } from "../../conversation/entry.ts";
import { sectionsOf } from "../../conversation/plan.ts";
import { isText, nameOf } from "../../files/port.ts";
import { isUpToDate } from "../../history/compartments.ts";
import type { SessionView } from "../../session/view.ts";
import type { Document } from "./documents.ts";

/** What the asking session's prompt already shows. Search leaves that out of its hits. */
export interface Visible {
  entry(document: Document): boolean;
  line(line: string): boolean;
  /** The asking session has undone, deleted or reworded it. The store may still hold it for a fork, or lag behind. */
  isUndone(document: Document): boolean;
  /** When the file was last written, if the session may read it. */
  writtenAt(path: string): number | undefined;
  /** The entry of the prompt that is being answered. */
  questionId?: string;
}

const isCapped = (entry: Entry | undefined): boolean => entry?.saidTokens === (entry?.message.capTokens ?? -1);

/** An entry from format 1 may have no fingerprint yet, and then has no other version either. */
const differs = ({ absent, row }: Entry, fingerprint: Document["fingerprint"]): boolean =>
  absent || (fingerprint !== null && row.fingerprint !== null && fingerprint !== row.fingerprint);

/** What a session's prompt holds. A section may shorten its entry, so sections are judged by their text. */
export function visibleTo({ id, history, plan, files, directory }: SessionView): Visible {
  const sections = sectionsOf(plan);
  return {
    entry: ({ entryId = "", place: { tag: entryTag = 0 } }) =>
      history.holds({ entryId, entryTag }) &&
      entryTag >= plan.tailStart &&
      !plan.stubbed.includes(entryTag) &&
      !plan.clips[entryTag] &&
      !isCapped(history.path[entryTag - 1]),
    line: (line) => sections.some(({ text }) => text.includes(line)),
    isUndone({ entryId, fingerprint, basis, place: { session, tag = 0, endTag = 0 } }) {
      if (entryId)
        return history.holds({ entryId, entryTag: tag })
          ? differs(history.path[tag - 1] as Entry, fingerprint)
          : session === id;
      if (basis && history.holds(basis) && !isUpToDate(basis, history.retracted)) return true;
      return (
        session === id && !history.compartments.shown.runs.some(({ start, end }) => start <= endTag && endTag <= end)
      );
    },
    writtenAt(path) {
      const found = files.look(nameOf(path, directory));
      return isText(found) ? found.changedAt : undefined;
    },
    questionId: history.path.findLast(isPrompt)?.id,
  };
}
