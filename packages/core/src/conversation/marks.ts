import type { Annotation, Plan, Sightings } from "./plan.ts";
/** What can hang on an entry, by its kind. */
export interface MarkValues {
  plan: Plan;
  annotations: Annotation[];
  /** Tags that the agent has asked to drop. */
  drop: number[];
  /** The last tag of the history that we met too late to summarise unasked. */
  backlog: number;
  sightings: Sightings;
}

export type MarkKind = keyof MarkValues;
