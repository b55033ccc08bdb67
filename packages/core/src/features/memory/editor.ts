import { InputError } from "../../basics/errors.ts";
import { sumOf } from "../../basics/numbers.ts";
import type { Database } from "../../store/driver.ts";
import type { Actor, Category, Change, Memory, MemoryState } from "../../store/memories.ts";
import * as table from "../../store/memories.ts";
import { flawInCorrection, flawInRewording, saysAllOf } from "./particulars.ts";
import { commands, isRule, isUsersRule } from "./provenance.ts";
import { type CleanText, indexKeyOf, wordingHashOf } from "./text.ts";

export interface Author {
  actor: Exclude<Actor, "history">;
  /** When it was said. By default, now. */
  at?: number;
  /** The entry that it came from, and the entry whose undoing takes the change back. */
  entryId?: string;
  anchorId?: string;
  runId?: number;
  task?: string;
}

export interface MemoryEdit {
  content?: CleanText;
  category?: Category;
  /** The user stands behind these words. By default, only when they write or import new ones. */
  confirmed?: boolean;
  /** By default a gloss stays for as long as the content that it explains. */
  gloss?: CleanText | null;
  reason?: string;
}

/** What an undo did to a memory, or why it left the memory as it is. */
export interface Undone {
  id: number;
  effect: "put back" | "changed back" | "removed" | "changed since" | "duplicate";
}

function effectOf(from: MemoryState, to: MemoryState): Undone["effect"] {
  if ((from.status === "active") === (to.status === "active")) return "changed back";
  return to.status === "active" ? "put back" : "removed";
}

export const saysTheSame = (a: MemoryState, b: MemoryState): boolean =>
  a.content === b.content &&
  a.gloss === b.gloss &&
  a.category === b.category &&
  a.status === b.status &&
  a.unconfirmed === b.unconfirmed;

export const isPerson = (actor: Actor): boolean => actor === "user" || actor === "import";

/** Those that have this wording or once had it, an active one first. */
export function findByWording(db: Database, projectId: string, content: string): Memory[] {
  const fingerprint = wordingHashOf(content);
  return table
    .findByFingerprint(db, projectId, indexKeyOf(content))
    .filter(({ id }) => table.changesOfMemory(db, id).some((change) => wordingHashOf(change.content) === fingerprint));
}

/** Why a model may not make these memories one, with this text. Undefined if it may. */
export function flawInMerge(memories: readonly Memory[], text: string): string | undefined {
  const dropped = memories.find((own) => isUsersRule(own) && wordingHashOf(own.content) !== wordingHashOf(text));
  if (dropped) return `#${dropped.id} is a rule of the user's, which keeps its words`;
  return flawInRewording(
    memories.map(({ content }) => content),
    text,
  );
}

/**
 * Every change to one project's memory, or with PROFILE to the profile. Make one inside `store.write`: all that it
 * does is logged as one batch, and undone as one. Bad input throws an InputError.
 */
export class MemoryEditor {
  readonly batch: number;
  #db: Database;
  #projectId: string;
  #author: Author;

  constructor(db: Database, projectId: string, author: Author) {
    this.#db = db;
    this.#projectId = projectId;
    this.#author = author;
    this.batch = table.nextBatch(db);
  }

  get(id: number): Memory {
    const memory = table.readMemory(this.#db, this.#projectId, id);
    if (!memory) throw new InputError(`There is no memory ${id} in this project.`);
    return memory;
  }

  withWording(content: string): Memory[] {
    return findByWording(this.#db, this.#projectId, content);
  }

  /** An active memory, other than these, that says the same. */
  twinOf(content: string, except: readonly number[]): Memory | undefined {
    const fingerprint = wordingHashOf(content);
    return this.withWording(content).find(
      (other) =>
        other.status === "active" && !except.includes(other.id) && wordingHashOf(other.content) === fingerprint,
    );
  }

  /** Refuses to go on if one of these is no longer as the user saw it, at that position in the log. */
  checkUnchanged(ids: readonly number[], position: number): void {
    for (const memory of ids.map((id) => this.get(id))) {
      const seen = table.changeBefore(this.#db, { memoryId: memory.id, id: position + 1 });
      if (seen && saysTheSame(seen, memory)) continue;
      const now = memory.status === "active" ? `now reads "${memory.content}"` : `is now ${memory.status}`;
      throw new InputError(`Nothing was saved: #${memory.id} has changed meanwhile, and ${now}`);
    }
  }

  /** A repeat strengthens the memory that says the same, and makes it active. */
  write(content: CleanText, category: Category, confirmed?: boolean, gloss?: MemoryEdit["gloss"]): Memory {
    const fingerprint = wordingHashOf(content);
    const known = this.withWording(content);
    const same = known.find((memory) => wordingHashOf(memory.content) === fingerprint);
    if (same?.status === "active") return this.repeat(same.id, confirmed);
    if (same) return this.#log("restore", same, { ...this.#worded([same], { category, confirmed }), status: "active" });
    const { actor, at = Date.now() } = this.#author;
    const blank = this.get(table.insertMemory(this.#db, this.#projectId, actor, at));
    const wording = this.#worded([blank], { content, category, confirmed, gloss });
    return this.#log("write", blank, { ...wording, status: "active", strength: 1 });
  }

  repeat(id: number, confirmed?: boolean): Memory {
    const memory = this.#active(id);
    const { unconfirmed } = this.#worded([memory], { confirmed });
    return this.#log("repeat", memory, { strength: memory.strength + 1, unconfirmed });
  }

  /** If another memory already has the new wording, the two are merged. */
  update(id: number, given: MemoryEdit): Memory {
    const memory = this.#active(id);
    const isUsers = isPerson(this.#author.actor) && (given.content !== undefined || this.#isInUsersWords(memory));
    const edit = { ...given, confirmed: given.confirmed ?? isUsers };
    const wording = this.#worded([memory], edit);
    if (saysTheSame(memory, { ...memory, ...wording })) return memory;
    const flaw = this.#flawInUpdate(memory, edit);
    // The historian cannot be asked to try again, so its text stands beside the old one.
    if (flaw && edit.content && this.#author.actor === "historian") {
      return this.write(edit.content, wording.category, edit.confirmed, edit.gloss);
    }
    if (flaw) throw new InputError(`Not updated: ${flaw}. If #${id} no longer holds, archive it and write a new one.`);
    const twin = this.withWording(wording.content).find(
      (other) => other.id !== id && other.status === "active" && other.content === wording.content,
    );
    return twin ? this.#merge(memory, [twin], edit) : this.#log("update", memory, wording, edit.reason);
  }

  /** The user stands behind all of it, so a gloss becomes part of the rule. */
  confirm(id: number): Memory {
    const { content, gloss } = this.#active(id);
    return this.update(id, { content: (gloss ? `${content} (${gloss})` : content) as CleanText, confirmed: true });
  }

  /**
   * The first memory gets the new wording, and the strength of them all. Only the user may leave anything out.
   * What takes in an unconfirmed rule is unconfirmed, unless the edit says otherwise.
   */
  merge(ids: readonly number[], edit: MemoryEdit): Memory {
    const [kept, ...others] = [...new Set(ids)].map((id) => this.#active(id));
    if (!kept || others.length === 0) throw new InputError("A merge takes two memories or more.");
    if (isPerson(this.#author.actor)) {
      const { confirmed = [kept, ...others].every(({ unconfirmed }) => !unconfirmed) } = edit;
      return this.#merge(kept, others, { ...edit, confirmed });
    }
    const flaw = flawInMerge([kept, ...others], edit.content ?? kept.content);
    if (flaw) throw new InputError(`Not merged: ${flaw}. Leave them apart, or archive one that no longer holds.`);
    const rule = [kept, ...others].find(isUsersRule);
    if (!rule) return this.#merge(kept, others, edit);
    const rest = [kept, ...others].filter((memory) => memory !== rule);
    return this.#merge(rule, rest, { reason: edit.reason });
  }

  #merge(kept: Memory, others: readonly Memory[], edit: MemoryEdit): Memory {
    const strength = sumOf([kept, ...others], (memory) => memory.strength);
    const merged = this.#log("merge", kept, { ...this.#worded([kept, ...others], edit), strength }, edit.reason);
    for (const other of others) {
      this.#log("merge", other, { status: "merged", anchorId: merged.anchorId }, `merged into ${kept.id}`);
    }
    return merged;
  }

  archive(id: number, reason?: string): Memory {
    return this.#log("archive", this.#active(id), { status: "archived" }, reason);
  }

  /** Its words stay in the log, so that it can be undone and is not learnt again. */
  delete(id: number): Memory {
    const memory = this.get(id);
    return memory.status === "deleted" ? memory : this.#log("delete", memory, { status: "deleted" });
  }

  /** If an active memory says the same, nothing changes, and that one is returned. */
  restore(id: number): Memory {
    const memory = this.get(id);
    if (memory.status === "active") return memory;
    return this.twinOf(memory.content, [id]) ?? this.#log("restore", memory, { status: "active" });
  }

  /** Takes back changes of this project, given oldest first. */
  undo(changes: readonly Change[]): Undone[] {
    const groups = [...Map.groupBy(changes, ({ memoryId }) => memoryId)];
    const unchanged = groups.filter(([id, own]) => saysTheSame(this.get(id), own.at(-1) as Change)).map(([id]) => id);
    return groups.map(([id, own]) => {
      if (!unchanged.includes(id)) return { id, effect: "changed since" };
      const memory = this.get(id);
      const before = table.changeBefore(this.#db, own[0] as Change) ?? { ...memory, status: "withdrawn" as const };
      const bringsWordsBack =
        before.status === "active" && (memory.status !== "active" || before.content !== memory.content);
      if (bringsWordsBack && this.twinOf(before.content, unchanged)) return { id, effect: "duplicate" };
      this.#log("undo", memory, before);
      table.markUndone(this.#db, own);
      return { id, effect: effectOf(memory, before) };
    });
  }

  /** Whether the user wrote these words or has confirmed them, under whatever category. Only theirs have a gloss. */
  #isInUsersWords({ id, content, gloss, statedBy }: Memory): boolean {
    const asRule = table
      .changesOfMemory(this.#db, id)
      .findLast((change) => change.content === content && isRule(change.category, content));
    return asRule ? isUsersRule(asRule) : isPerson(statedBy) || gloss !== null;
  }

  #flawInUpdate(memory: Memory, { content, confirmed }: MemoryEdit): string | undefined {
    if (!content || content === memory.content || isPerson(this.#author.actor)) return undefined;
    if (!isUsersRule(memory)) return flawInCorrection(memory.content, content);
    if (confirmed) return undefined;
    // The historian may report, in its own words, that the user has changed a rule. It may not restate one.
    const isRestated = commands(content) && saysAllOf(content, memory.content);
    const reportsChange = this.#author.actor === "historian" && !isRestated;
    return reportsChange ? flawInCorrection(memory.content, content) : "only the user's own words replace their rule";
  }

  #active(id: number): Memory {
    const memory = this.get(id);
    if (memory.status !== "active") throw new InputError(`Memory ${id} is ${memory.status}.`);
    return memory;
  }

  /** All new wording passes through here. A rule counts as confirmed only if the edit says so, or it already was. */
  #worded(
    from: [Memory, ...Memory[]],
    edit: MemoryEdit,
  ): Pick<MemoryState, "content" | "gloss" | "category" | "unconfirmed"> {
    const { content = from[0].content, category = from[0].category } = edit;
    const { confirmed = isPerson(this.#author.actor) } = edit;
    const wasUsers = from.some((memory) => memory.content === content && isUsersRule(memory));
    const { gloss = from.find((memory) => memory.content === content)?.gloss ?? null } = edit;
    return { content, gloss, category, unconfirmed: Number(isRule(category, content) && !confirmed && !wasUsers) };
  }

  #log(action: Change["action"], memory: Memory, state: Partial<MemoryState>, reason?: string): Memory {
    const { actor, at = Date.now(), entryId, anchorId, runId = null, task = null } = this.#author;
    // The dreamer only rewords what was said, so its changes go when that is undone.
    const origin = {
      entryId: (state.content && entryId) || memory.entryId,
      anchorId: anchorId ?? (actor === "dreamer" ? memory.anchorId : null),
    };
    const about = { memoryId: memory.id, batch: this.batch, action, actor, runId, task, reason: reason ?? null, at };
    const change = { ...memory, ...origin, ...state, ...about };
    table.insertChange(this.#db, change, indexKeyOf(change.content));
    return this.get(memory.id);
  }
}
