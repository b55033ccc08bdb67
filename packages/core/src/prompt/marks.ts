// What the marks of a path add up to, whether they come from memory or from the store.
import * as z from "zod/mini";
import { memoised } from "../basics/memo.ts";
import type { Annotation, Plan } from "../conversation/plan.ts";
import type { Mark } from "../store/marks.ts";
import type { Annotations } from "./render.ts";

const count = z.number();
const sections = z.array(
  z.pipe(
    z.looseObject({ part: z.string(), text: z.string(), tokens: count }),
    // In version 1, which the dashboard may still show, a section's tag was its stamp.
    z.transform(({ stamp, ...section }) => (typeof stamp === "number" ? { ...section, tag: stamp } : section)),
  ),
);
const storedPlan = z.object({
  version: z._default(count, 1),
  madeAt: count,
  baselineAt: count,
  tailStart: count,
  retracted: count,
  shown: z.array(z.object({ id: z.optional(count), start: count, end: count, tier: z.literal([1, 2, 3, 4, 5]) })),
  landmarks: z.array(count),
  historyBudgetTokens: count,
  chapters: z.array(sections),
  recent: sections,
  standIns: z.record(z.string(), z.optional(z.string())),
  stubbed: z.array(count),
  clips: z.record(z.string(), count),
  reasoningThrough: count,
  mediaThrough: count,
  isPlain: z.optional(z.boolean()),
});

const planOf = memoised(({ value }: Mark) => z.safeParse(storedPlan, value).data as Plan | undefined);

/**
 * The plan that hangs furthest along the path, and of those the newest. If it does not parse, the next request folds.
 */
export function planIn(marks: readonly Mark[]): Plan | undefined {
  const mark = marks.toSorted((a, b) => a.entryTag - b.entryTag).at(-1);
  return mark && planOf(mark);
}

export const annotationsIn = (marks: readonly Mark<Annotation[]>[]): Annotations =>
  new Map(marks.map(({ entryTag, value }) => [entryTag, value]));

export const dropsIn = (marks: readonly Mark<number[]>[]): Set<number> => new Set(marks.flatMap(({ value }) => value));
