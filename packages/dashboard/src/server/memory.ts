// What a project knows: its memories, notes, key files and dreams.

import { InputError, plural } from "@magic-context/core/display";
import {
  CATEGORIES,
  type Category,
  type Change,
  changeBefore,
  changesOfProject,
  changesOfRun,
  cleanText,
  describeUndone,
  listDreamRuns,
  listMemories,
  listNotes,
  listObservations,
  listReadFiles,
  MemoryEditor,
  nextBatch,
  PROFILE,
  STATUSES,
  saveNote,
  sourceOf,
  undoBatch,
  undoDream,
  wordingHashOf,
} from "@magic-context/core/memory";
import type { Database } from "@magic-context/core/store";
import { hasProject } from "@magic-context/core/store";
import * as z from "zod/mini";
import { type Outcome, route } from "./route.ts";

const RECENT_CHANGES = 200;
const RECENT_RUNS = 200;
const PROJECT = { project: z.string() };
const DRAFT = {
  ...PROJECT,
  ids: z.array(z.int()),
  content: z.string(),
  category: z.enum([...CATEGORIES, "HABITS"]),
};

export type ChangeLine = Change & { before?: string };

const withBefore = (db: Database, changes: Change[]): ChangeLine[] =>
  changes.map((change) => ({ ...change, before: changeBefore(db, change)?.content }));

function editorOf(db: Database, project: string): MemoryEditor {
  if (project !== PROFILE && !hasProject(db, project)) {
    throw new InputError("There is no such project.");
  }
  return new MemoryEditor(db, project, { actor: "user" });
}

/** With no id it adds a memory, with one it edits, and with more it merges. */
function saveMemory(
  db: Database,
  { project, ids, category, ...draft }: z.output<z.ZodMiniObject<typeof DRAFT>>,
): Outcome {
  if ((category === "HABITS") !== (project === PROFILE)) throw new InputError("HABITS is the profile's category.");
  const editor = editorOf(db, project);
  const content = cleanText(draft.content);
  const others = editor.withWording(content).filter(({ id, status }) => status === "active" && !ids.includes(id));
  const twin = others.find((other) => wordingHashOf(other.content) === wordingHashOf(content));
  const advice = ids.length > 0 ? "Select both to merge them." : "There is no need to add it again.";
  if (twin) throw new InputError(`Memory #${twin.id} already says that. ${advice}`);

  const undo = { project, batch: editor.batch };
  if (ids.length > 1) return { message: `Merged into #${editor.merge(ids, { content, category }).id}.`, undo };
  const { id } = ids[0] ? editor.update(ids[0], { content, category }) : editor.write(content, category);
  return { message: `Saved #${id}.`, undo: nextBatch(db) > editor.batch ? undo : undefined };
}

export const MEMORY_QUERIES = {
  memories: route({ ...PROJECT, status: z.enum(STATUSES) }, ({ project, status }, { store: { db } }) => ({
    categories: (project === PROFILE ? ["HABITS"] : CATEGORIES) as readonly Category[],
    memories: listMemories(db, project, { status }).map((memory) => ({ ...memory, origin: sourceOf(db, memory) })),
    sightings: project === PROFILE ? listObservations(db) : [],
  })),
  recentChanges: route(PROJECT, ({ project }, { store: { db } }) =>
    withBefore(db, changesOfProject(db, project, RECENT_CHANGES)),
  ),
  notes: route(PROJECT, ({ project }, { store }) => listNotes(store.db, project).reverse()),
  files: route(PROJECT, ({ project }, { store }) => listReadFiles(store.db, project)),
  dreams: route(PROJECT, ({ project }, { store }) => listDreamRuns(store.db, project, RECENT_RUNS)),
  dream: route({ id: z.coerce.number() }, ({ id }, { store: { db } }) => withBefore(db, changesOfRun(db, id))),
};

export const MEMORY_ACTIONS = {
  saveMemory: route(DRAFT, (draft, { store }) => store.write((db) => saveMemory(db, draft))),
  moveMemories: route(
    { ...PROJECT, ids: z.array(z.int()).check(z.minLength(1)), verb: z.enum(["archive", "delete", "restore"]) },
    ({ project, ids, verb }, { store }) =>
      store.write((db): Outcome => {
        const editor = editorOf(db, project);
        for (const id of ids) editor[verb](id);
        return {
          message: `${plural(ids.length, "memory", "memories")} ${verb}d.`,
          undo: { project, batch: editor.batch },
        };
      }),
  ),
  undo: route({ ...PROJECT, batch: z.int() }, ({ project, batch }, { store }) =>
    store.write((db) => ({ message: describeUndone(undoBatch(db, project, batch)) })),
  ),
  undoDream: route({ ...PROJECT, id: z.int() }, ({ project, id }, { store }) =>
    store.write((db) => ({ message: describeUndone(undoDream(db, project, id)) })),
  ),
  saveNote: route(
    { ...PROJECT, id: z.int(), content: z.optional(z.string()), dismissed: z.optional(z.boolean()) },
    ({ project, id, dismissed, content }, { store }) =>
      store.write((db): Outcome => {
        const note = listNotes(db, project).find((own) => own.id === id);
        if (!note) throw new InputError(`There is no note ${id} in this project.`);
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
