// What the marks of a path add up to, whether they come from memory or from the store.
import type { Mark } from "../store/marks.ts";
import type { Annotation, Plan } from "./plan.ts";
import type { Annotations } from "./render.ts";

/** The deepest, then newest. */
export const planIn = (marks: readonly Mark<Plan>[]): Plan | undefined =>
  marks.toSorted((a, b) => a.entryTag - b.entryTag).at(-1)?.value;

export const annotationsIn = (marks: readonly Mark<Annotation[]>[]): Annotations =>
  new Map(marks.map(({ entryTag, value }) => [entryTag, value]));

export const dropsIn = (marks: readonly Mark<number[]>[]): Set<number> => new Set(marks.flatMap(({ value }) => value));
