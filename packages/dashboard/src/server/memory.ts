// What a project knows: its memories, notes and key files.

import { InputError, plural } from "@magic-context/core/display";
import {
  CATEGORIES,
  type Category,
  cleanText,
  listIds,
  listMemories,
  listNotes,
  listObservations,
  listReadFiles,
  logPosition,
  type Memory,
  MemoryEditor,
  nextBatch,
  PROFILE,
  STATUSES,
  saveNote,
  sourceOf,
  toldAtStart,
} from "@magic-context/core/memory";
import { type HostName, loadSettings } from "@magic-context/core/settings";
import type { Database } from "@magic-context/core/store";
import { hasProject, lastActiveSession } from "@magic-context/core/store";
import * as z from "zod/mini";
import { HISTORY_ACTIONS, HISTORY_QUERIES } from "./memory-history.ts";
import { type Outcome, route, type Workspace } from "./route.ts";

const PROJECT = { project: z.string() };
/** `seenAt` is the log's position when the page read these memories. */
const CHOSEN = { ...PROJECT, ids: z.array(z.int()), seenAt: z.int() };
const DRAFT = {
  ...CHOSEN,
  content: z.string(),
  category: z.enum([...CATEGORIES, "HABITS"]),
  confirmed: z.optional(z.boolean()),
};
const DEEDS = { confirm: "confirmed", archive: "archived", delete: "deleted", restore: "restored" } as const;
export type Verb = keyof typeof DEEDS;
type Given<Shape extends z.core.$ZodShape> = z.output<z.ZodMiniObject<Shape>>;

/** The user decides on what they saw, so a memory that has changed since is refused. */
function editorOf(db: Database, { project, ids, seenAt }: Given<typeof CHOSEN>): MemoryEditor {
  if (project !== PROFILE && !hasProject(db, project)) {
    throw new InputError("There is no such project.");
  }
  const editor = new MemoryEditor(db, project, { actor: "user" });
  editor.checkUnchanged(ids, seenAt);
  return editor;
}

const undoOf = (db: Database, project: string, { batch }: MemoryEditor): Outcome["undo"] =>
  nextBatch(db) > batch ? { project, batch } : undefined;

/** With no id it adds a memory, with one it edits, and with more it merges. */
function saveMemory(db: Database, draft: Given<typeof DRAFT>): Outcome {
  const { project, ids, category, confirmed } = draft;
  if ((category === "HABITS") !== (project === PROFILE)) throw new InputError("HABITS is the profile's category.");
  const editor = editorOf(db, draft);
  const [first] = ids.map((id) => editor.get(id));
  const content = draft.content === first?.content ? undefined : cleanText(draft.content);
  const twin = content && editor.twinOf(content, ids);
  const advice = first ? "Select both to merge them." : "There is no need to add it again.";
  if (twin) throw new InputError(`Memory #${twin.id} already says that. ${advice}`);

  function save(): Memory {
    if (!first) return editor.write(cleanText(draft.content), category);
    const edit = { content, category, confirmed };
    return ids.length > 1 ? editor.merge(ids, edit) : editor.update(first.id, edit);
  }
  const { id, unconfirmed } = save();
  const message = `${ids.length > 1 ? "Merged into" : "Saved"} #${id}${unconfirmed ? ", as an unconfirmed rule" : ""}.`;
  return { message, undo: undoOf(db, project, editor) };
}

function changeMemories(db: Database, chosen: Given<typeof CHOSEN>, verb: Verb): Outcome {
  const editor = editorOf(db, chosen);
  const results = [...new Set(chosen.ids)].map((id) => ({ id, resultId: editor[verb](id).id }));
  const repeats = verb === "restore" ? results.filter(({ id, resultId }) => id !== resultId) : [];
  const done = `${plural(results.length - repeats.length, "memory", "memories")} ${DEEDS[verb]}.`;
  const twins = listIds(repeats.map(({ resultId }) => resultId));
  const left = `Left out, as already said by ${twins}: ${listIds(repeats.map(({ id }) => id))}.`;
  return { message: repeats.length > 0 ? `${done} ${left}` : done, undo: undoOf(db, chosen.project, editor) };
}

/** What a new session would start with, if it had the host, folder and model of the last one. */
function forecastOf(project: string, { store: { db }, env }: Workspace): { told: Set<number>; offBy?: string } {
  const last = lastActiveSession(db, project === PROFILE ? undefined : project);
  const { settings } = loadSettings({ host: last?.host as HostName | undefined, projectDir: last?.directory, env });
  const switches = {
    enabled: settings.enabled,
    "memory.enabled": settings.memory.enabled,
    "dreamer.user_memories.enabled": project !== PROFILE || settings.dreamer.user_memories.enabled,
  };
  const [offBy] = Object.entries(switches).find(([, isOn]) => !isOn) ?? [];
  return { told: toldAtStart(db, last?.projectId ?? project, settings, last), offBy };
}

export const MEMORY_QUERIES = {
  ...HISTORY_QUERIES,
  /** The most useful first, which is the order in which they get room in the prompt. */
  memories: route({ ...PROJECT, status: z.enum(STATUSES) }, ({ project, status }, workspace) => {
    const { db } = workspace.store;
    // Read first: a change that lands in between then refuses an edit, rather than being overwritten by it.
    const seenAt = logPosition(db, project);
    const { told, offBy } = forecastOf(project, workspace);
    const memories = listMemories(db, project, { status });
    return {
      status,
      seenAt,
      offBy,
      categories: (project === PROFILE ? ["HABITS"] : CATEGORIES) as readonly Category[],
      memories: memories.map((memory) => ({ ...memory, isTold: told.has(memory.id), origin: sourceOf(db, memory) })),
      sightings: project === PROFILE ? listObservations(db) : [],
    };
  }),
  notes: route(PROJECT, ({ project }, { store }) => listNotes(store.db, project).reverse()),
  files: route(PROJECT, ({ project }, { store }) => listReadFiles(store.db, project)),
};

export const MEMORY_ACTIONS = {
  ...HISTORY_ACTIONS,
  saveMemory: route(DRAFT, (draft, { store }) => store.write((db) => saveMemory(db, draft))),
  changeMemories: route({ ...CHOSEN, verb: z.enum(Object.keys(DEEDS) as Verb[]) }, (chosen, { store }) =>
    store.write((db) => changeMemories(db, chosen, chosen.verb)),
  ),
  /** `was` is the text that the page showed. */
  saveNote: route(
    { ...PROJECT, id: z.int(), was: z.string(), content: z.optional(z.string()), dismissed: z.optional(z.boolean()) },
    ({ project, id, was, dismissed, content }, { store }) =>
      store.write((db): Outcome => {
        const note = listNotes(db, project).find((own) => own.id === id);
        if (!note) throw new InputError(`There is no note ${id} in this project.`);
        if (note.content !== was) throw new InputError(`Nothing was saved: the note has changed meanwhile.`);
        const reopened = { status: note.condition ? "waiting" : "open", undecided: 0 } as const;
        const state = dismissed === undefined ? {} : dismissed ? ({ status: "dismissed" } as const) : reopened;
        saveNote(
          db,
          { ...note, content: content === undefined ? note.content : cleanText(content), ...state },
          Date.now(),
        );
        return { message: dismissed ? "Note dismissed." : "Note saved." };
      }),
  ),
};
