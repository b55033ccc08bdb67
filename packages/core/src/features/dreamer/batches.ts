import type { Memory } from "../../store/memories.ts";
import { readValue, writeValue } from "../../store/values.ts";
import { TooMuchAsked } from "./agent.ts";
import type { Dream } from "./dream.ts";

/** How many batches one task may put to the model in one dream. The rest wait for the next dream. */
const MOST_BATCHES = 5;
/** A timeout takes minutes, so a task goes on halving in the next dream. */
const MOST_TIMEOUTS = 3;

export interface BatchSize {
  memories: number;
  chars?: number;
}

/** What timeouts have taught a task. It is forgotten once the task has caught up. */
interface Pace {
  mostMemories?: number;
  /** Memories that timed out even alone. They go last, so that they hold up no others. */
  slowIds: number[];
}

/** The first few memories, small enough for a modest model. */
export function firstBatch<T extends Memory>(memories: readonly T[], { chars = 8000, ...size }: BatchSize): T[] {
  const batch: T[] = [];
  let room = chars;
  for (const memory of memories.slice(0, size.memories)) {
    room -= memory.content.length;
    if (room < 0 && batch.length > 0) break;
    batch.push(memory);
  }
  return batch;
}

/** Has `check` go through what is due, halves a batch that is too much for the model, and reports what is left. */
export async function inBatches<T extends Memory>(
  dream: Dream,
  due: readonly T[],
  size: BatchSize,
  check: (batch: T[], mostMemories: number) => Promise<void>,
): Promise<void> {
  if (due.length === 0) return;
  const { report } = dream;
  const paceName = `dream pace ${dream.agent.projectId} ${report.task}`;
  const pace = dream.read((db) => readValue<Pace>(db, paceName)) ?? { slowIds: [] };
  let waiting = due.toSorted((a, b) => pace.slowIds.indexOf(a.id) - pace.slowIds.indexOf(b.id));
  let batches = 0;
  let timeouts = 0;
  report.unchecked += due.length;
  while (waiting.length > 0 && batches < MOST_BATCHES) {
    const mostMemories = pace.mostMemories ?? size.memories;
    const batch = firstBatch(waiting, { ...size, memories: mostMemories });
    try {
      await check(batch, mostMemories);
      waiting = waiting.slice(batch.length);
      report.unchecked -= batch.length;
      batches++;
    } catch (error) {
      if (!(error instanceof TooMuchAsked)) throw error;
      const slowId = batch.length === 1 ? batch[0]?.id : undefined;
      pace.mostMemories = Math.ceil(batch.length / 2);
      if (slowId) pace.slowIds = [...pace.slowIds.filter((id) => id !== slowId), slowId];
      await dream.write((db) => writeValue(db, paceName, pace));
      if (slowId || ++timeouts === MOST_TIMEOUTS) throw error;
    }
  }
  if (waiting.length === 0 && pace.mostMemories) await dream.write((db) => writeValue(db, paceName, { slowIds: [] }));
}
