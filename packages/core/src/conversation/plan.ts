import { estimateTokens } from "../text/tokens.ts";
import type { Range } from "./range.ts";

/** Which versions of which memories the model was told of. */
export interface ToldMemories {
  /** The change log's position at the time. */
  position: number;
  /** By id. An empty one says that the memory no longer holds. */
  versions: Record<number, string>;
}

/** The version of a file that the model was shown, or told of, when the entry with this tag was the newest. */
export interface Sighting {
  version: string;
  tag: number;
  /** The version that the prompt shows, once the file has changed from it. Empty if we never saw that one. */
  shown?: string;
  /** The name under which the prompt shows it, once it has been moved. */
  movedFrom?: string;
}

export type Sightings = Record<string, Sighting>;

/** The version of each file that some text of ours was made from, by name. */
export type Versions = Record<string, string>;

/** A labelled piece of our own text in the prompt. */
export interface Section {
  /** What it counts as in the status views. */
  part: "docs" | "rules" | "profile" | "memories" | "history" | "user" | "bridge" | "working-set" | "files" | "notes";
  text: string;
  tokens: number;
  /** For a section that stands for entries: the first of them, or for a tool exchange its result. */
  tag?: number;
  /** For memories and the profile. */
  told?: ToldMemories;
  /** The files that it was made from. The model is told when one of them changes. */
  files?: Versions;
}

export const section = (part: Section["part"], text: string, tag?: number): Section => ({
  part,
  text,
  tokens: estimateTokens(text),
  tag,
});

export const byTag = (a: Section, b: Section): number => (a.tag ?? 0) - (b.tag ?? 0);

/** 1 to 4 are P1 to P4. At 5, neighbours share one line. */
export type Tier = 1 | 2 | 3 | 4 | 5;

/** A stretch of the path as a plan shows it. Without an id it is a digest. */
export interface ShownStretch extends Range {
  id?: number;
  tier: Tier;
}

/** Which feature wrote an annotation. `stamp` records what it said, so that the feature does not say it again. */
type Authorship =
  | { source: "files" | "pause" | "reminder" }
  /** The key of the search document that it points to. */
  | { source: "hint"; stamp: string }
  /** The id and status of each note that it brought up. */
  | { source: "notes"; stamp: string[] }
  | { source: "memory"; stamp: ToldMemories };

/** Text of ours that follows an entry from the first time that it is sent. */
export type Annotation = Authorship & {
  text: string;
  /** It still matters once its entry has left the tail, until the baseline is rebuilt. */
  lasting?: boolean;
  /** It says that something shown earlier no longer holds, so the next fold rebuilds the baseline. */
  corrects?: boolean;
  /** Without it the prompt would mislead, so it is sent even when there is no room. */
  essential?: boolean;
};

/** Changes to entries that stay in the tail. */
export interface TailEdits {
  /** Tags of results that show only a placeholder. */
  stubbed: number[];
  /** Tokens that an oversized entry may keep, by tag. */
  clips: Record<number, number>;
  /** Entries up to these tags lose their reasoning, or their attachments. */
  reasoningThrough: number;
  mediaThrough: number;
}

/** A plan of another version is never sent: the next request folds. Version 1 took file text from the transcript. */
export const PLAN_VERSION = 2;

/** What the model sees of a path. It changes only at a fold. */
export interface Plan extends TailEdits {
  version: number;
  /** The newest tag when it was made, and when its baseline was. */
  madeAt: number;
  baselineAt: number;
  tailStart: number;
  /** The sum of the retractions ahead of the tail, which tells what had been deleted or reworded there. */
  retracted: number;
  shown: ShownStretch[];
  /** The tags that later folds read, however far back they are. */
  landmarks: number[];
  historyBudgetTokens: number;
  /** The baseline, then one chapter for each fold since. They only grow, so the cache keeps them across folds. */
  chapters: Section[][];
  /** Rewritten at each fold: the bridge, the ledger, the working set and the like. */
  recent: Section[];
  /** What stands in for attachments that have left the tail's entries, by hash. */
  standIns: Record<string, string>;
  /** It was made for a provider that refuses the usual form: one record, no breakpoint, and no earlier step in the tail. */
  isPlain?: boolean;
}

export const EMPTY_PLAN: Plan = {
  version: PLAN_VERSION,
  madeAt: 0,
  baselineAt: 0,
  tailStart: 1,
  retracted: 0,
  shown: [],
  landmarks: [],
  historyBudgetTokens: 0,
  chapters: [],
  recent: [],
  standIns: {},
  stubbed: [],
  clips: {},
  reasoningThrough: 0,
  mediaThrough: 0,
};

export const sectionsOf = (plan: Plan): Section[] => [...plan.chapters.flat(), ...plan.recent];

/** The last tag that a compartment or digest covers. The bridge runs from there to the tail. */
export const coveredThrough = (plan: Pick<Plan, "shown">): number => plan.shown.at(-1)?.end ?? 0;
