import type { Database } from "../../store/driver.ts";
import { listMemories, PROFILE } from "../../store/memories.ts";
import { listObservations, type Observation, useObservation } from "../../store/observations.ts";
import { type Author, MemoryEditor } from "./editor.ts";
import { holdsName } from "./names.ts";
import { type CleanText, likeness, wordingHashOf } from "./text.ts";

const REWORDED = 0.6;
/** What is said in one project only may hold only there. */
const LEAST_PROJECTS = 2;

/** Whether the sightings are from enough separate messages and projects. */
export const couldShowHabit = (sightings: readonly Observation[], threshold: number): boolean =>
  new Set(sightings.map(({ entryId }) => entryId)).size >= threshold &&
  new Set(sightings.map(({ projectId }) => projectId)).size >= LEAST_PROJECTS;

/** Puts a habit in the profile, unless it is seen too little, names someone, or was taken out by the user before. */
export function promoteHabit(
  db: Database,
  habit: { content: CleanText; sightings: readonly Observation[] },
  threshold: number,
  author: Author,
): void {
  const { content, sightings } = habit;
  if (!couldShowHabit(sightings, threshold) || holdsName(content)) return;
  for (const { id } of sightings) useObservation(db, id);
  const deleted = listMemories(db, PROFILE, { status: "deleted" });
  if (deleted.some((dead) => likeness(dead.content, content) >= REWORDED)) return;
  const entryId = sightings[0]?.entryId;
  new MemoryEditor(db, PROFILE, { ...author, entryId, anchorId: entryId }).write(content, "HABITS");
}

/** Promotes habits that were observed in the same words each time. The dreamer groups those worded differently. */
export function promoteRepeatedHabits(db: Database, threshold: number): void {
  for (const sightings of Map.groupBy(listObservations(db), ({ content }) => wordingHashOf(content)).values()) {
    promoteHabit(db, { content: sightings[0]?.content as CleanText, sightings }, threshold, { actor: "historian" });
  }
}
