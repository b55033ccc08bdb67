import { type Entry, entriesIn, isPrompt, stepStart } from "../../conversation/entry.ts";
import type { Annotation } from "../../conversation/plan.ts";
import { commits, exchangesIn, failed, isSettled } from "../../exchanges/actions.ts";
import type { HistoryView } from "../../history/history.ts";
import type { Annotations } from "../../prompt/render.ts";
import type { Database } from "../../store/driver.ts";
import { type Note, type NoteStatus, notesAround } from "../../store/notes.ts";
import { opening } from "../../text/clip.ts";

const NUDGED_NOTES = 5;
const NUDGE_CHARS = 300;

/** A session's own notes, those that it had when it forked, and the project's. Newest first. */
export function notesOf(
  db: Database,
  { row, path, retracted }: HistoryView,
  statuses: readonly NoteStatus[] = ["open", "waiting", "ready", "retired"],
): Note[] {
  const isInherited = (note: Note): boolean =>
    note.createdAt <= row.createdAt && path.some(({ id }) => id === note.entryId);
  // The store hides a note only once no session shows its message.
  const deleted = new Set(retracted.flatMap(({ tag }) => (path[tag - 1]?.absent ? path[tag - 1]?.id : [])));
  return notesAround(db, { ...row, rootId: path[0]?.id }, statuses).filter(
    (note) => !deleted.has(note.entryId ?? "") && ((note.sessionId ?? row.id) === row.id || isInherited(note)),
  );
}

export function describeNote({ id, content, condition, status, finding }: Note, mostChars = content.length): string {
  const state = {
    waiting: "waits for",
    ready: "is due, as this came true",
    retired: "was retired, as nobody could check",
  };
  const smart = status in state ? ` [${state[status as keyof typeof state]}: ${condition}]` : "";
  return `#${id} ${opening(content, mostChars)}${smart}${finding ? ` [last check: ${finding}]` : ""}`;
}

/** Whether the step that ends in `entry` made a commit or finished the task list. */
export function endsPieceOfWork(path: readonly Entry[], entry: Entry): boolean {
  return exchangesIn(entriesIn(path, stepStart(path, entry.tag), entry.tag)).some((exchange) => {
    const [action] = exchange.actions;
    const tasks = action?.kind === "tasks" && !failed(exchange) ? action.tasks : [];
    return commits(exchange) || (tasks.length > 0 && tasks.every(isSettled));
  });
}

/** The notes that have been brought up from a tag on. */
function broughtUp(annotations: Annotations, fromTag: number): Set<string> {
  const since = [...annotations].flatMap(([tag, own]) => (tag >= fromTag ? own : []));
  return new Set(since.flatMap((annotation) => (annotation.source === "notes" ? annotation.stamp : [])));
}

/** Whether the newest step wrote the note, which then hangs on that step or on the entry before it. */
function isJustWritten({ entryId, status }: Note, path: readonly Entry[]): boolean {
  if (status !== "open" || path.at(-1)?.message.role !== "tool") return false;
  return entriesIn(path, stepStart(path, path.length) - 1, path.length).some(({ id }) => id === entryId);
}

/**
 * Reminds the agent of notes. At a pause in the work: the open and due ones, each at most once a turn. With any prompt
 * of the user's: the smart notes whose outcome this session has not heard.
 */
export function nudgeOf(db: Database, history: HistoryView, annotations: Annotations, atPause: boolean): Annotation[] {
  const statuses: NoteStatus[] = atPause ? ["ready", "retired", "open"] : ["ready", "retired"];
  const notes = statuses
    .flatMap((status) => notesOf(db, history, [status]))
    .filter((note) => !isJustWritten(note, history.path));
  if (notes.length === 0) return [];
  const keyOf = ({ id, status }: Note): string => `${id} ${status}`;
  const ever = broughtUp(annotations, 0);
  const thisTurn = broughtUp(annotations, history.path.findLast(isPrompt)?.tag ?? 0);
  const due = notes.filter((note) => !(atPause && note.status !== "retired" ? thisTurn : ever).has(keyOf(note)));
  if (due.length === 0) return [];
  const lines = due.slice(0, NUDGED_NOTES).map((note) => describeNote(note, NUDGE_CHARS));
  const isCut = due.length > NUDGED_NOTES || due.some(({ content }) => content.length > NUDGE_CHARS);
  const rest = isCut ? "\nctx_note reads the rest." : "";
  const text = `Notes left for later. Bring them up if the time is right, and dismiss those that are settled.\n${lines.join("\n")}${rest}`;
  return [{ source: "notes", text, stamp: due.map(keyOf) }];
}
