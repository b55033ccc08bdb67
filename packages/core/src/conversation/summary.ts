import type { Range } from "./range.ts";
export const COMPARTMENT_TYPES = ["feature", "bug", "refactor", "research", "review", "planning", "other"] as const;

/** The entry that something hangs on. It applies while that entry is on the path. */
export interface Anchor {
  entryId: string;
  entryTag: number;
}

export interface Summary extends Range {
  title: string;
  importance: number;
  type: (typeof COMPARTMENT_TYPES)[number];
  p1: string;
  p2: string;
  p3: string;
  p4: string;
}

export interface Compartment extends Summary, Anchor {
  id: number;
  /** A flat one is a host's own summary, which has no real tiers. An ending is for other sessions, and joins no chain. */
  kind: "summary" | "flat" | "ending";
  /** 0, or the start time of the rebuild that wrote it. */
  generation: number;
}

/**
 * What a compartment was written from: the entries from `readFrom` to its anchor, as one session had them. It applies
 * to a session only while the retractions of those entries add up to the same.
 */
export interface Basis {
  /** One call may write several compartments, and any of them may tell of all that it read. */
  readFrom: number;
  retractions: number;
}

export type StoredCompartment = Compartment & Basis;
