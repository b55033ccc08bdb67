import { type Retracted, retractionsIn } from "../conversation/entry.ts";
import type { Range } from "../conversation/range.ts";
import { gapsIn, mergeRanges } from "../conversation/range.ts";
import type { Anchor, Basis, Compartment, StoredCompartment } from "../conversation/summary.ts";
import { insertCompartment, readCompartments } from "../store/compartments.ts";
import type { Database } from "../store/driver.ts";
import { chainOf, endingsIn } from "./chain.ts";

/** The session whose path decides which compartments apply. */
interface Holder {
  path: readonly unknown[];
  retracted: readonly Retracted[];
  clock(): number;
  holds(anchor: Anchor): boolean;
  read<T>(work: (db: Database) => T): T;
  write(work: (db: Database) => unknown): void;
}

/** The basis to record for a compartment of `range`, given the entries that its session has deleted or reworded. */
export const basisOf = (retracted: readonly Retracted[], { start, end }: Range): Basis => ({
  readFrom: start,
  retractions: retractionsIn(retracted, start, end),
});

/** Whether a session still has a compartment's entries as they were when it was written. */
export const isUpToDate = (
  { readFrom, entryTag, retractions }: Basis & Anchor,
  retracted: readonly Retracted[],
): boolean => retractionsIn(retracted, readFrom, entryTag) === retractions;

/** The compartments of one tree, as one path sees them. */
export class Compartments {
  #holder: Holder;
  #rootId: string;
  #ofTree: StoredCompartment[] = [];
  #anchorIds = new Set<string>();
  #deepestAnchorTag = 0;
  #lastId = 0;
  #shown: { chain: Compartment[]; runs: Range[] } | undefined;

  constructor(holder: Holder, rootId: string) {
    this.#holder = holder;
    this.#rootId = rootId;
    if (rootId) this.refresh();
  }

  /** The chain that the path shows, and its unbroken runs, which are few however long it is. */
  get shown(): { chain: readonly Compartment[]; runs: readonly Range[] } {
    if (this.#shown) return this.#shown;
    const chain = chainOf(this.#onPath());
    this.#shown = { chain, runs: mergeRanges(chain) };
    return this.#shown;
  }

  get endings(): Compartment[] {
    return endingsIn(this.#onPath());
  }

  /** The parts of `ranges` that a rebuild has yet to write. */
  unwritten({ ranges, generation }: { ranges: readonly Range[]; generation: number }): Range[] {
    const written = this.#onPath().filter((compartment) => compartment.generation === generation);
    return ranges.flatMap(({ start, end }) => gapsIn({ start, end: Math.min(end, this.#holder.path.length) }, written));
  }

  /** An entry has joined or left the path, and so have the compartments that are anchored to it. */
  moved(entryId: string): void {
    if (this.#anchorIds.has(entryId)) this.#shown = undefined;
  }

  /** Picks up what this or another process has published. */
  refresh(): void {
    for (const compartment of this.#holder.read((db) => readCompartments(db, this.#rootId, this.#lastId))) {
      this.#add(compartment);
      this.#lastId = compartment.id;
    }
  }

  /** A host's own summary serves at once, ahead of the id that the store will give it. */
  adopt(compartment: Omit<Compartment, "id">): void {
    const adopted = { ...compartment, ...basisOf(this.#holder.retracted, compartment) };
    this.#add({ ...adopted, id: -compartment.end });
    this.#holder.write((db) => insertCompartment(db, this.#rootId, adopted, this.#holder.clock()));
  }

  /** A message was deleted, reworded or brought back. Digests stand in for what no longer applies. */
  retractionChanged(tag: number): void {
    if (tag <= this.#deepestAnchorTag) this.#shown = undefined;
  }

  /** The store has deleted these. */
  forget(ids: readonly number[]): void {
    if (ids.length === 0) return;
    this.#ofTree = this.#ofTree.filter(({ id }) => !ids.includes(id));
    this.#shown = undefined;
  }

  #onPath(): Compartment[] {
    const { retracted } = this.#holder;
    return this.#ofTree.filter((own) => this.#holder.holds(own) && isUpToDate(own, retracted));
  }

  #add(compartment: StoredCompartment): void {
    this.#ofTree.push(compartment);
    this.#anchorIds.add(compartment.entryId);
    this.#deepestAnchorTag = Math.max(this.#deepestAnchorTag, compartment.entryTag);
    this.#shown = undefined;
  }
}
