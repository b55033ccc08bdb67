import { setImmediate as yieldToHost } from "node:timers/promises";
import { type Embedder, modelName, prefixesOf } from "../embedding/embedder.ts";
import { cosine, quantise, signScorer } from "../embedding/vectors.ts";
import { withLease } from "../store/leases.ts";
import { type Kind, kindOf, type Passage, passagesAfter, readProjectIndex, serialOf } from "../store/passages.ts";
import { addVectors, createSpace, readSigns, readSpaces, readVectors, type Space } from "../store/vectors.ts";
import { opening } from "../text/clip.ts";
import { passageReader } from "./passages.ts";
import { topIds } from "./rank.ts";
import type { SearchOwner } from "./search.ts";

const PASSAGES_PER_BATCH = 32;
const LEASE_MS = 600_000;
const SIGNS_PER_PAGE = 4096;
const PROSE_CHARS = 1250;
/** Code and logs are found by their words. Their opening is enough to say what they are about. */
const TOOL_CHARS = 300;
const deservesVector = ({ id, start }: Passage): boolean => kindOf(id) !== "tool" || start === 0;

/** A query's view of one project's vectors. */
export interface Likeness {
  nearest(kinds: ReadonlySet<Kind>, count: number): number[];
  /** Cosines, by serial number, for those of the passages that have a vector. */
  of(ids: readonly number[]): Map<number, number>;
}

export interface EmbedOptions {
  /** Gets the share that is done. */
  onProgress?: (share: number) => void;
  /** No batch starts after this long. */
  forMs?: number;
}

interface Signs {
  ids: number[];
  pages: { from: number; signs: Uint8Array }[];
}

/** Search by meaning: makes a project's vectors, and compares a query with them. */
export class Meaning {
  readonly embedder: Embedder;
  #owner: SearchOwner;
  #report: (text: string) => void;
  #model: string;
  /** By space. Only signs stay in memory, a thirty-second of the vectors' full size. */
  #signs = new Map<number, Signs>();

  constructor(owner: SearchOwner, embedder: Embedder, report: (text: string) => void) {
    this.#owner = owner;
    this.embedder = embedder;
    this.#report = report;
    this.#model = modelName(owner.settings.embedding);
  }

  /** False if another process is doing it. */
  async embedBacklog(projectId: string, { onProgress, forMs = Infinity }: EmbedOptions): Promise<boolean> {
    const deadline = Date.now() + forMs;
    const { store, settings } = this.#owner;
    const first = this.#pending(projectId)[0];
    if (!first) return true;
    const prefix = prefixesOf(settings.embedding.model).passage;
    const done = await withLease(store, `embedding ${projectId} ${this.#model}`, LEASE_MS, async (confirm) => {
      for (
        let batch = this.#pending(projectId);
        batch.length > 0 && Date.now() < deadline;
        batch = this.#pending(projectId)
      ) {
        const before = this.#space(projectId);
        const chosen = batch.filter((passage, position) => (position === 0 && !before) || deservesVector(passage));
        const read = passageReader(store.db);
        const texts: string[] = [];
        for (const { id } of chosen)
          texts.push(
            prefix + (opening((await read(id))?.text ?? "", kindOf(id) === "tool" ? TOOL_CHARS : PROSE_CHARS) || "-"),
          );
        const vectors = texts.length > 0 ? await this.embedder.embed(texts) : [];
        const space = vectors[0] ? await this.#spaceFor(projectId, vectors[0].length) : before;
        // A space that has just replaced another starts from the first passage.
        if (!space || (before && before.id !== space.id)) continue;
        const rows = chosen.map(({ id }, position) => ({ passageId: id, ...quantise(vectors[position] as number[]) }));
        const lastId = (batch.at(-1) as Passage).id;
        await store.write((db) => {
          confirm(db);
          addVectors(db, space.id, rows, lastId);
        });
        const lastSerial = readProjectIndex(store.db, projectId)?.lastSerial ?? 0;
        onProgress?.((serialOf(lastId) - serialOf(first.id) + 1) / (lastSerial - serialOf(first.id) + 1));
      }
      return true;
    });
    return done ?? false;
  }

  hasVectors(projectId: string): boolean {
    return this.#space(projectId) !== undefined;
  }

  /** The query must be redacted. Undefined while the project has no vectors from this model. */
  async compare(projectId: string, query: string): Promise<Likeness | undefined> {
    const { store, settings } = this.#owner;
    const text = prefixesOf(settings.embedding.model).query + opening(query, PROSE_CHARS);
    const [vector = []] = await this.embedder.embed([text]);
    const space = this.#space(projectId) && (await this.#spaceFor(projectId, vector.length));
    const held = space && (await this.#load(space));
    if (!space || !held?.ids.length) return undefined;
    return {
      nearest(kinds, count) {
        const [score, scores] = [signScorer(vector), new Float32Array(held.ids.length)];
        for (const { from, signs } of held.pages) score(signs, scores.subarray(from));
        return topIds(held.ids, scores, count, kinds);
      },
      of: (ids) =>
        new Map(readVectors(store.db, space.id, ids).map((row) => [serialOf(row.id), cosine(vector, row.vector)])),
    };
  }

  #space(projectId: string): Space | undefined {
    return this.#owner.store.read((db) => readSpaces(db, projectId)).find(({ model }) => model === this.#model);
  }

  #pending(projectId: string): Passage[] {
    const { db } = this.#owner.store;
    const index = readProjectIndex(db, projectId);
    if (!index) return [];
    return passagesAfter(db, this.#space(projectId)?.throughId || index.firstId, index.lastId, PASSAGES_PER_BATCH);
  }

  async #spaceFor(projectId: string, dimensions: number): Promise<Space | undefined> {
    const { store } = this.#owner;
    const known = this.#space(projectId);
    if (known?.dimensions === dimensions) return known;
    const other = known ?? readSpaces(store.db, projectId).at(-1);
    if (other) {
      this.#report(
        `This project's vectors are from ${other.model}, with ${other.dimensions} dimensions. They are being made again with ${this.#model}, with ${dimensions}. If another host still uses the other model, give both the same \`embedding\` settings.`,
      );
    }
    await store.write((db) => createSpace(db, projectId, this.#model, dimensions));
    return this.#space(projectId);
  }

  async #load(space: Space): Promise<Signs> {
    const held = this.#signs.get(space.id) ?? { ids: [], pages: [] };
    this.#signs.set(space.id, held);
    for (;;) {
      const rows = readSigns(this.#owner.store.db, space.id, held.ids.at(-1) ?? 0, SIGNS_PER_PAGE);
      if (rows.length > 0)
        held.pages.push({ from: held.ids.length, signs: Buffer.concat(rows.map(({ signs }) => signs)) });
      held.ids.push(...rows.map(({ id }) => id));
      if (rows.length < SIGNS_PER_PAGE) return held;
      await yieldToHost();
    }
  }
}
