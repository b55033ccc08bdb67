// Taking back what was done to memories, and telling what came of it.
import { InputError } from "../../basics/errors.ts";
import type { Database } from "../../store/driver.ts";
import { type Change, changesOfBatch, changesOfRun, isUndone, PROFILE, readMemory } from "../../store/memories.ts";
import { plural } from "../../text/format.ts";
import { MemoryEditor, saysTheSame, type Undone } from "./editor.ts";

const MOST_NAMED = 10;

export function listIds(ids: readonly number[]): string {
  const named = ids.slice(0, MOST_NAMED).map((id) => `#${id}`);
  return named.join(", ") + (ids.length > MOST_NAMED ? ` and ${ids.length - MOST_NAMED} more` : "");
}

export function describeUndone(undone: readonly Undone[]): string {
  const idsOf = (wanted: Undone["effect"]): number[] =>
    undone.flatMap(({ id, effect }) => (effect === wanted ? id : []));
  const done = (["put back", "changed back", "removed"] as const)
    .filter((effect) => idsOf(effect).length > 0)
    .map((effect) => `${plural(idsOf(effect).length, "memory", "memories")} ${effect}`);
  const leftAlone = (effect: Undone["effect"], why: string): string[] =>
    idsOf(effect).length > 0 ? [`${why}, and left alone: ${listIds(idsOf(effect))}.`] : [];
  return [
    `${done.join(", ") || "Nothing was undone"}.`,
    ...leftAlone("changed since", "Changed since"),
    ...leftAlone("duplicate", "Said by another memory now"),
  ].join(" ");
}

/** Whether what some changes did to one memory still holds, and so can be undone. They are given oldest first. */
export function standingOf(db: Database, changes: readonly Change[]): "holds" | "undone" | "changed since" {
  const last = changes.findLast((change) => !isUndone(db, change));
  if (!last) return "undone";
  const memory = readMemory(db, last.projectId, last.memoryId);
  return memory && saysTheSame(memory, last) ? "holds" : "changed since";
}

function undoChanges(db: Database, changes: readonly Change[], subject: string): Undone[] {
  const standing = changes.filter((change) => !isUndone(db, change));
  if (standing.length === 0) throw new InputError(`${subject} has been undone already.`);
  return [...Map.groupBy(standing, ({ projectId }) => projectId)].flatMap(([owner, own]) =>
    new MemoryEditor(db, owner, { actor: "user" }).undo(own),
  );
}

/** The user takes back one operation, or what it did to one memory. Undoing that undo does it again. */
export function undoBatch(db: Database, projectId: string, batch: number, memoryId?: number): Undone[] {
  const all = changesOfBatch(db, projectId, batch);
  const changes = all.filter((change) => memoryId === undefined || change.memoryId === memoryId);
  if (changes.length === 0) throw new InputError(`There is no change ${batch} in this project.`);
  return undoChanges(db, changes, `Change ${batch}`);
}

/** The user takes back all that one of a project's dreams did to its memory and to the profile. */
export function undoDream(db: Database, projectId: string, runId: number): Undone[] {
  const changes = changesOfRun(db, runId).filter((change) => [projectId, PROFILE].includes(change.projectId));
  if (changes.length === 0) throw new InputError(`Dream ${runId} has changed no memory of this project.`);
  return undoChanges(db, changes, `Dream ${runId}`);
}
