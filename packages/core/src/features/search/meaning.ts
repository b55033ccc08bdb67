import { setImmediate as yieldToHost } from "node:timers/promises";
import { modelName } from "../../embedding/embedder.ts";
import { familyOf } from "../../embedding/families.ts";
import type { Embedder } from "../../embedding/port.ts";
import { cosines, quantise, signScorer } from "../../embedding/vectors.ts";
import { withLease } from "../../store/leases.ts";
import { genreOf, isTool, passagesToEmbed, readProjectIndex, serialOf } from "../../store/passages.ts";
import { addVectors, createSpace, readSigns, readSpaces, readVectors, type Space } from "../../store/vectors.ts";
import { opening } from "../../text/clip.ts";
import { usableIndex } from "./index-version.ts";
import type { SearchOwner } from "./owner.ts";
import { passageReader } from "./passages.ts";
import { type Quota, topIds } from "./rank.ts";

const PASSAGES_PER_BATCH = 32;
const LEASE_MS = 600_000;
const SIGNS_PER_PAGE = 16_384;
const PROSE_CHARS = 1250;
/** The opening of a log is enough to say what it is about. */
const TOOL_CHARS = 300;

/** A query's view of one project's vectors. */
export interface Likeness {
  nearest(quotas: readonly Quota[]): number[];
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
  pages: Uint8Array[];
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
    const { store } = this.#owner;
    const [firstId] = this.#pending(projectId);
    if (!firstId) return true;
    const serials = (readProjectIndex(store.db, projectId)?.lastSerial ?? 0) - serialOf(firstId) + 1;
    const done = await withLease(store, `embedding ${projectId} ${this.#model}`, LEASE_MS, async (confirm) => {
      for (let ids = this.#pending(projectId); ids[0] && Date.now() < deadline; ids = this.#pending(projectId)) {
        onProgress?.((serialOf(ids[0]) - serialOf(firstId)) / serials);
        const before = this.spaceOf(projectId);
        const vectors = await this.embedder.embed(this.#textsOf(ids));
        const space = await this.#spaceFor(projectId, vectors[0]?.length ?? 0);
        // A space that has just replaced another starts from the first passage.
        if (!space || (before && before.id !== space.id)) continue;
        const rows = ids.map((passageId, position) => ({ passageId, ...quantise(vectors[position] as number[]) }));
        await store.write((db) => {
          confirm(db);
          addVectors(db, space.id, rows);
        });
      }
      return true;
    });
    return done ?? false;
  }

  spaceOf(projectId: string): Space | undefined {
    return this.#owner.store.read((db) => readSpaces(db, projectId)).find(({ model }) => model === this.#model);
  }

  /** The query must be redacted. Undefined while the project has no vectors from this model. */
  async compare(projectId: string, query: string): Promise<Likeness | undefined> {
    const { store, settings } = this.#owner;
    const text = familyOf(settings.embedding.model).queryPrefix + opening(query, PROSE_CHARS);
    const [vector = []] = await this.embedder.embed([text]);
    const space = this.spaceOf(projectId) && (await this.#spaceFor(projectId, vector.length));
    if (!space?.throughId) return undefined;
    const { ids, pages } = await this.#signsOf(space);
    const score = signScorer(vector);
    const scores = new Float32Array(ids.length);
    let scored = 0;
    for (const page of [...pages]) {
      scored += score(page, scores.subarray(scored));
      await yieldToHost();
    }
    return {
      nearest: (quotas) => topIds(ids, scores, quotas),
      of(wanted) {
        const rows = readVectors(store.db, space.id, wanted);
        const alike = cosines(
          vector,
          rows.map((row) => row.vector),
        );
        return new Map(rows.map(({ id }, position) => [serialOf(id), alike[position] as number]));
      },
    };
  }

  #pending(projectId: string): number[] {
    const { db } = this.#owner.store;
    const index = usableIndex(this.#owner.store, projectId);
    if (!index) return [];
    return passagesToEmbed(db, this.spaceOf(projectId)?.throughId ?? index.firstId, index.lastId, PASSAGES_PER_BATCH);
  }

  #textsOf(ids: readonly number[]): string[] {
    const { store, settings } = this.#owner;
    const [read, { passagePrefix }] = [passageReader(store.db), familyOf(settings.embedding.model)];
    return ids.map((id) => {
      const passage = read(id);
      // What the user has deleted or undone goes to no endpoint. Should it return, keywords still find it.
      const text = opening(
        passage && !passage.hidden ? passage.text : "",
        isTool(genreOf(id)) ? TOOL_CHARS : PROSE_CHARS,
      );
      // An endpoint refuses an empty text.
      return passagePrefix + (text || "-");
    });
  }

  async #spaceFor(projectId: string, dimensions: number): Promise<Space | undefined> {
    const { store } = this.#owner;
    const known = this.spaceOf(projectId);
    if (known?.dimensions === dimensions) return known;
    const other = known ?? readSpaces(store.db, projectId).at(-1);
    if (other) {
      this.#report(
        `This project's vectors are from ${other.model}, with ${other.dimensions} dimensions. They are being made again with ${this.#model}, with ${dimensions}. If another host still uses the other model, give both the same \`embedding\` settings.`,
      );
    }
    await store.write((db) => createSpace(db, projectId, this.#model, dimensions));
    return this.spaceOf(projectId);
  }

  async #signsOf(space: Space): Promise<Signs> {
    const held = this.#signs.get(space.id) ?? { ids: [], pages: [] };
    this.#signs.set(space.id, held);
    for (;;) {
      const page = readSigns(this.#owner.store.db, space.id, held.ids.at(-1) ?? 0, SIGNS_PER_PAGE);
      if (!page) return held;
      held.pages.push(page.signs);
      held.ids.push(...page.ids);
      await yieldToHost();
    }
  }
}
