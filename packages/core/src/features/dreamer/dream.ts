import { InputError } from "../../basics/errors.ts";
import { DAY_MS } from "../../config/duration.ts";
import { plain } from "../../historian/reply.ts";
import { redact } from "../../secrets/redact.ts";
import { type Candidate, listCandidates, readCheck, saveCheck, type TaskReport } from "../../store/dreams.ts";
import type { Database } from "../../store/driver.ts";
import type { ConfirmLease } from "../../store/leases.ts";
import { changesOfRun, countMemories, type Memory, readMemory } from "../../store/memories.ts";
import { opening } from "../../text/clip.ts";
import { formatDate } from "../../text/format.ts";
import { element } from "../../text/markup.ts";
import { type Author, MemoryEditor } from "../memory/editor.ts";
import { type CleanText, ifClean, MOST_CHARS, UNCONFIRMED } from "../memory/text.ts";
import { type Agent, type Assignment, answersIn, runAgent } from "./agent.ts";

/** One dream archives at most this share of a project's memories, within these bounds. */
const ARCHIVE_LIMIT = { share: 0.1, least: 3, most: 20 };
/** A memory that the user has put back is left alone for this long. */
const RESPITE_MS = 90 * DAY_MS;

export interface Question extends Omit<Assignment<unknown>, "read"> {
  /** The elements that an answer consists of. `<done/>` alone is an answer with none. */
  kinds: string[];
}

/** One element of a model's answer. */
export interface Ruling {
  kind: string;
  ids: number[];
  attributes: Record<string, string | undefined>;
  body: string;
  /** The body, unless it is empty or too long for a memory. */
  text: CleanText | undefined;
}

/** Memories as a task's model is shown them. */
export function listing(memories: readonly Memory[]): string {
  const lines = memories.flatMap(({ id, category, statedAt, content, gloss }) => [
    `#${id} [${category}, ${formatDate(statedAt)}] ${content}`,
    ...(gloss ? [`  ${UNCONFIRMED}gloss: ${gloss}`] : []),
  ]);
  return element("memories", { today: formatDate(Date.now()) }, lines.join("\n"));
}

export const reasonOf = (text = ""): string | undefined => opening(redact(text), 200) || undefined;

export const isUnchecked = ({ version, checked }: Candidate): boolean => checked !== version;

/** What one task of a dream works with. */
export class Dream {
  readonly agent: Agent;
  readonly root: string;
  readonly report: TaskReport & { unchecked: number };
  readonly author: Author;
  #confirm: ConfirmLease;
  #runId: number;
  #spared = new Set<number>();

  constructor(run: { id: number; agent: Agent; root: string; confirm: ConfirmLease }, task: string) {
    this.root = run.root;
    this.report = { task, calls: 0, tokens: 0, remarks: [], unchecked: 0 };
    this.author = { actor: "dreamer", runId: run.id, task };
    this.#confirm = run.confirm;
    this.#runId = run.id;
    const onCall = (tokens: number): Promise<void> => {
      this.report.calls++;
      this.report.tokens += tokens;
      return this.write(() => {});
    };
    this.agent = { ...run.agent, onCall };
  }

  read<T>(work: (db: Database, projectId: string) => T): T {
    return this.agent.owner.store.read((db) => work(db, this.agent.projectId));
  }

  /** Extends the lease, and fails if it has been lost. Each `editor()` makes one change that can be undone alone. */
  write(work: (db: Database, editor: () => MemoryEditor) => void): Promise<void> {
    return this.agent.owner.store.write((db) => {
      this.#confirm(db);
      work(db, () => new MemoryEditor(db, this.agent.projectId, this.author));
    });
  }

  /** The memories that it may change, the most useful first. A longer, imported one could not be written back. */
  memories(): Candidate[] {
    const all = this.read((db, projectId) => listCandidates(db, projectId, this.report.task, Date.now() - RESPITE_MS));
    return all.filter(({ content }) => content.length <= MOST_CHARS);
  }

  /** What this task last saw of a project as a whole. */
  lastSeen(projectId = this.agent.projectId): string | undefined {
    return this.read((db) => readCheck(db, projectId, this.report.task, 0));
  }

  /** The subject is a memory's id, or 0 for the project. */
  markChecked(db: Database, subject: number, stamp: string, projectId = this.agent.projectId): void {
    if (!this.#spared.has(subject)) saveCheck(db, projectId, this.report.task, subject, stamp);
  }

  /** Past the dream's limit the memory stays, unchecked, so that one bad answer cannot empty the project's memory. */
  archive(editor: MemoryEditor, id: number, reason: string | undefined): void {
    const changes = this.read((db) => changesOfRun(db, this.#runId));
    const archived = changes.filter(({ action }) => action === "archive").length;
    const { share, least, most } = ARCHIVE_LIMIT;
    const limit = Math.min(most, Math.max(least, Math.floor((this.read(countMemories) + archived) * share)));
    if (archived < limit) editor.archive(id, reason);
    else if (!this.#spared.has(id)) {
      if (this.#spared.size === 0) this.report.remarks.push(`stopped archiving at one dream's limit of ${limit}`);
      this.#spared.add(id);
      this.report.unchecked++;
    }
  }

  /** Reports an answer that code did not let through. */
  decline(memories: readonly Memory[], flaw: string): void {
    const ids = memories.map(({ id }) => `#${id}`).join(" + ");
    this.report.remarks.push(`left ${ids} unchanged (${reasonOf(flaw)})`);
  }

  /** A model is slow, so a memory may have been edited since it was shown. */
  isAsShown({ id, projectId, content, category, unconfirmed }: Memory): boolean {
    const now = this.read((db) => readMemory(db, projectId, id));
    return (
      now?.status === "active" &&
      now.content === content &&
      now.category === category &&
      now.unconfirmed === unconfirmed
    );
  }

  ask({ kinds, ...assignment }: Question): Promise<Ruling[]> {
    return runAgent(this.agent, {
      ...assignment,
      read(reply) {
        const rulings = kinds.flatMap((kind) =>
          answersIn(reply, kind).map(({ attributes, body }) => {
            const ids = new Set((attributes.ids ?? attributes.id)?.match(/\d+/g)?.map(Number));
            return { kind, attributes, body, ids: [...ids], text: ifClean(plain(body)) };
          }),
        );
        if (rulings.length > 0 || /<done\b/i.test(reply)) return rulings;
        throw new InputError(`the reply held no <${kinds.join(">, <")}> or <done/>`);
      },
    });
  }

  /**
   * Asks the model about `batch`. A ruling is applied only if its memories were all shown, and have not changed
   * since.
   */
  async review(
    question: Omit<Question, "material">,
    { batch, shown = batch }: { batch: readonly Candidate[]; shown?: readonly Memory[] },
    apply: (editor: MemoryEditor, group: [Memory, ...Memory[]], ruling: Ruling) => void,
  ): Promise<void> {
    const rulings = await this.ask({ ...question, material: listing(shown) });
    await this.write((db, editor) => {
      for (const ruling of rulings) {
        const { ids } = ruling;
        const [first, ...others] = shown.filter((memory) => ids.includes(memory.id) && this.isAsShown(memory));
        if (first && others.length + 1 === ids.length) apply(editor(), [first, ...others], ruling);
      }
      for (const { id, version } of batch) this.markChecked(db, id, version);
    });
  }
}
