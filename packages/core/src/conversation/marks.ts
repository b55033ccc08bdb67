import type { Annotation, Plan, Sightings } from "./plan.ts";
/** What can hang on an entry, by its kind. */
export interface MarkValues {
  plan: Plan;
  annotations: Annotation[];
  /** Tags that the agent has asked to drop. */
  drop: number[];
  /** The last tag of a long history that we met late. It is summarised only if the user asks. */
  backlog: number;
  sightings: Sightings;
  /** Values that the entry has from a secrets file. They stay in its session, wherever they are repeated. */
  secrets: string[];
}

export type MarkKind = keyof MarkValues;
