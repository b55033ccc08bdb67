// What outlives a session: memories, notes and key files, and the dreams that tend them.

export { dreamTasks } from "../features/dream-tasks.ts";
export { runDream } from "../features/dreamer/run.ts";
export { describeUndone, MemoryEditor, undoBatch, undoDream } from "../features/memory/editor.ts";
export { categoryNamed } from "../features/memory/markdown.ts";
export { exportFile, importFile } from "../features/memory/sharing.ts";
export { outline } from "../features/memory/shown.ts";
export { toMarkdown } from "../features/memory/team-file.ts";
export type { CleanText } from "../features/memory/text.ts";
export { cleanText, ifClean, wordingHashOf } from "../features/memory/text.ts";
export type { DreamRun } from "../store/dreams.ts";
export { insertDreamRun, listDreamRuns, saveDreamRun } from "../store/dreams.ts";
export { countRead, listReadFiles, pinKeyFiles } from "../store/key-files.ts";
export type { Category, Change, Status } from "../store/memories.ts";
export {
  CATEGORIES,
  changeBefore,
  changesOfProject,
  changesOfRun,
  listMemories,
  nextBatch,
  PROFILE,
  STATUSES,
  sourceOf,
} from "../store/memories.ts";
export type { Note } from "../store/notes.ts";
export { hasNote, insertNote, listNotes, saveNote } from "../store/notes.ts";
export { listObservations } from "../store/observations.ts";
