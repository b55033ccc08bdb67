import * as z from "zod/mini";
import { InputError } from "../../basics/errors.ts";
import type { Settings } from "../../config/schema.ts";
import { OWN_TOOLS } from "../../conversation/own-tools.ts";
import type { HistoryView } from "../../history/history.ts";
import { defineTool } from "../../session/feature.ts";
import type { Database } from "../../store/driver.ts";
import { insertNote, type Note, openNotesOf, saveNote } from "../../store/notes.ts";
import { recentSessions, sessionLabel } from "../../store/sessions.ts";
import { headWithin } from "../../text/clip.ts";
import { formatDate } from "../../text/format.ts";
import { saveOrRefuse } from "../memory/saving.ts";
import { cleanText } from "../memory/text.ts";
import { describeNote, notesOf } from "./nudge.ts";

const READ_TOKENS = 4000;
const CONDITION_CHARS = 500;

function whoChecks({ model, schedule }: Settings["dreamer"]): string {
  if (model && schedule) return `The dreamer checks it at ${schedule}.`;
  return `Tell the user: until dreamer.${model ? "schedule" : "model"} is set, only /ctx-dream checks it.`;
}

/** What other sessions have left open. Newest first, and without those that this one has from its origin. */
function leftByOthers(db: Database, history: HistoryView): Note[] {
  const { id, projectId } = history.row;
  const others = recentSessions(db, projectId).filter((other) => other.id !== id);
  const deletedHere = new Set<string | null>(history.path.flatMap((entry) => (entry.absent ? entry.id : [])));
  const known = new Set(notesOf(db, history).map((note) => note.id));
  return openNotesOf(db, projectId, others).filter((note) => !known.has(note.id) && !deletedHere.has(note.entryId));
}

const withOrigin = (note: Note): string =>
  `${describeNote(note)} [${formatDate(note.createdAt)}, ${sessionLabel(note.sessionId ?? "")}]`;

export const noteTool = defineTool({
  name: OWN_TOOLS.note,
  description: "Keep an intention for later, not a current task. It is brought up at pauses, and in later sessions.",
  arguments: z.object({
    action: z.enum(["write", "read", "update", "dismiss"]),
    content: z.optional(z.string()),
    id: z.optional(z.coerce.number()),
    surface_condition: z.optional(
      z
        .string()
        .check(
          z.describe(
            "Hides it until this holds, in any session. Checked offline against files, git, GitHub or an https URL written here; anything else, like the chat, stays undecided and is retired.",
          ),
        ),
    ),
  }),
  async run({ action, id, content: text, surface_condition: when }, { session, services }) {
    const { history, projectId } = session;
    const { dreamer } = services.settings;
    if (action === "read") {
      const own = services.store.read((db) => notesOf(db, history)).map((note) => describeNote(note));
      const others = services.store.read((db) => leftByOthers(db, history)).map(withOrigin);
      const all = [...own, ...others].join("\n");
      const shown = headWithin(all, READ_TOKENS);
      return (shown === all ? all : `${shown}\n[Older notes are left out: use ctx_search.]`) || "There are no notes.";
    }
    if (session.isSubagent) throw new InputError("A subagent cannot change notes. Put it in your report instead.");
    if (when && dreamer.disable) {
      throw new InputError("The dreamer is disabled, so nothing checks a condition. Leave it out.");
    }
    if (action !== "dismiss" && !text && !(action === "update" && when)) {
      throw new InputError(`"content" is needed to ${action}.`);
    }
    const content = text ? cleanText(text) : undefined;
    const condition = when && action !== "dismiss" ? cleanText(when, CONDITION_CHARS) : undefined;
    const smart = condition && { condition, sessionId: null, status: "waiting" as const, finding: null, undecided: 0 };
    const remark = smart ? ` ${whoChecks(dreamer)}` : "";
    const entryId = history.newest?.id ?? null;

    return saveOrRefuse(services.store, (db) => {
      if (action === "write") {
        const plain = { projectId, entryId, sessionId: session.id, content: content ?? "", condition: null };
        return `Saved as note #${insertNote(db, { ...plain, status: "open", ...smart }, services.clock())}.${remark}`;
      }
      const note = [...notesOf(db, history), ...leftByOthers(db, history)].find((known) => known.id === id);
      if (!note) throw new InputError(id ? `There is no note ${id} here.` : `"id" is needed to ${action}.`);
      const change =
        action === "dismiss" ? { status: "dismissed" as const } : { content: content ?? note.content, ...smart };
      saveNote(db, { ...note, ...change }, services.clock());
      return `${action === "dismiss" ? "Dismissed" : "Updated"} note #${id}.${remark}`;
    });
  },
});
