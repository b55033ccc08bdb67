// What outlives a session: memories, notes and key files, and the dreams that tend them.

export { dreamTasks } from "../features/dream-tasks.ts";
export { runDream } from "../features/dreamer/run.ts";
export { MemoryEditor } from "../features/memory/editor.ts";
export { categoryNamed } from "../features/memory/markdown.ts";
export { toldAtStart } from "../features/memory/room.ts";
export { exportFile, importFile } from "../features/memory/sharing.ts";
export { outline } from "../features/memory/shown.ts";
export { toMarkdown } from "../features/memory/team-file.ts";
export type { CleanText } from "../features/memory/text.ts";
export { cleanText, ifClean } from "../features/memory/text.ts";
export { describeUndone, listIds, standingOf, undoBatch, undoDream } from "../features/memory/undo.ts";
export type { DreamRun } from "../store/dreams.ts";
export { insertDreamRun, listDreamRuns, saveDreamRun } from "../store/dreams.ts";
export { countRead, listReadFiles, pinKeyFiles } from "../store/key-files.ts";
export type { Category, Change, Memory, Status } from "../store/memories.ts";
export {
  CATEGORIES,
  changeBefore,
  changesOfBatch,
  changesOfProject,
  changesOfRun,
  isUndone,
  listMemories,
  logPosition,
  nextBatch,
  PROFILE,
  recentBatches,
  STATUSES,
  sourceOf,
} from "../store/memories.ts";
export type { Note } from "../store/notes.ts";
export { hasNote, insertNote, listNotes, saveNote } from "../store/notes.ts";
export { listObservations } from "../store/observations.ts";
