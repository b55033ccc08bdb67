// Writes out a hit: where it is from, its lines, and what the reader should know of them.
import type { Place } from "../../store/documents.ts";
import type { Database } from "../../store/driver.ts";
import { isTool, matchingIds } from "../../store/passages.ts";
import { sessionLabel } from "../../store/sessions.ts";
import { formatRange, formatTag } from "../../text/format.ts";
import { changesFiles, commandOf, filesOf } from "./calls.ts";
import type { Candidate, Reading } from "./candidates.ts";
import { linesOf } from "./excerpt.ts";
import { changeTerm } from "./labels.ts";
import { briefSubjectOf, type OpenPassage, subjectOf } from "./passages.ts";
import type { Sequel } from "./sequels.ts";

/** The newest changes of a file may have been undone, so a few are looked at. */
const CHANGES_READ = 5;
const MOST_JUDGED_LINES = 20;

/** A document's best passage, and any other of it that matches about as well. */
export type Group = [Candidate, ...Candidate[]];

export const placeName = ({ label, tag, endTag }: Place): string =>
  tag ? `${formatRange(tag, endTag ?? tag)} ${label}` : label;

/** In their order, with `…` between them, and at an end where a message goes on. */
function excerptsOf(group: Group): string {
  const inOrder = group.toSorted((a, b) => a.id - b.id);
  const pieces = inOrder.map(({ passage, excerpt }, position) => {
    const before = inOrder[position - 1]?.passage;
    if (isTool(passage.genre)) return before ? `\n… ${excerpt.text}` : excerpt.text;
    if (before && before.start + before.text.length === passage.start) return passage.text;
    return `${before ? "\n" : ""}${passage.isCut.before ? "… " : ""}${passage.text.trimStart()}`;
  });
  const { genre, isCut } = (inOrder.at(-1) as Candidate).passage;
  return `${pieces.join("").trimEnd()}${isCut.after && !isTool(genre) ? " …" : ""}`;
}

/** The command or the file, unless the excerpt names it. */
function subjectLine({ passage: { part, result } }: Candidate, shown: string): string | undefined {
  if (!part.call || shown.includes(subjectOf(part).replace(/…$/, ""))) return undefined;
  if (commandOf(part.call)) return `$ ${subjectOf(part)}`;
  return `${result ? "" : `${part.call.name} `}${briefSubjectOf(part)}:`;
}

/** Whether the rest of the text has a line that matches as well as the best one shown. */
function hasMoreLines(group: Group, shown: string, { fitOf, query }: Reading): boolean {
  const [{ passage, excerpt }] = group;
  const rest = group.reduce((text, each) => text.replace(each.excerpt.text, "\n"), passage.part.text);
  const bestLine = excerpt.matching[0]?.toLowerCase() ?? "";
  // Judging a line is slow, so only those are judged that share the longest matching word.
  const [word] = query.spellings.filter((each) => bestLine.includes(each)).sort((a, b) => b.length - a.length);
  if (!word) return false;
  const mentions = new RegExp(word, "i");
  const mentioning = rest.split("\n").filter((line) => mentions.test(line));
  return linesOf(mentioning.join("\n"))
    .filter((line) => !shown.includes(line))
    .slice(0, MOST_JUDGED_LINES)
    .some((line) => fitOf(line).together >= excerpt.together);
}

/** Names the last entry that changed a hit's file, if that came later. */
function laterChange(db: Database, { id, passage }: Candidate, { index, read }: Reading): string | undefined {
  const { part, place } = passage;
  const terms = (part.call ? filesOf(part.call) : []).map((path) => `"${changeTerm(db, place.session, path)}"`);
  if (terms.length === 0) return undefined;
  const newestFirst = matchingIds(db, terms.join(" OR "), index.firstId, index.lastId, CHANGES_READ);
  let change: OpenPassage | undefined;
  // A step may edit one file several times, and all their results come after its calls.
  let isPastOwn = false;
  for (const changeId of newestFirst) {
    const other = read(changeId);
    if (!other) continue;
    const isSameSession = other.place.session === place.session;
    isPastOwn ||= isSameSession && other.part.call?.id === part.call?.id;
    // An import may index old sessions after new ones.
    if (isSameSession ? changeId > id && !isPastOwn : other.place.timestamp > place.timestamp) {
      change = other;
      break;
    }
  }
  if (!change) return undefined;
  const { tag = 0, session = "" } = change.place;
  const elsewhere = session === place.session ? "" : ` ${sessionLabel(session)}`;
  return `file changed later, at ${formatTag(tag)}${elsewhere}`;
}

/** A command, a checkout or the user may have changed a file since it was read, and no entry tells of that. */
function laterWrite({ passage: { part, place, result } }: Candidate, { visible }: Reading): string | undefined {
  const [path] = result && part.call && !changesFiles(part.call.name) ? filesOf(part.call) : [];
  const isNewer = path !== undefined && (visible?.writtenAt(path) ?? 0) > place.timestamp;
  return isNewer ? "the file on disk is newer" : undefined;
}

export function hitText(db: Database, group: Group, sequels: readonly Sequel[], reading: Reading): string {
  const [best] = group;
  const shown = excerptsOf(group);
  const notes = [
    hasMoreLines(group, shown, reading) && "more lines match",
    laterChange(db, best, reading) ?? laterWrite(best, reading),
  ];
  const lines = [
    subjectLine(best, shown),
    shown,
    notes.some(Boolean) && `[${notes.filter(Boolean).join("; ")}]`,
    ...sequels.map(({ passage, text }) => `→ ${placeName(passage.place)}: ${text}`),
  ];
  return lines.filter(Boolean).join("\n");
}
