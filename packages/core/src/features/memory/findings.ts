import { type Entry, entriesIn, isPrompt } from "../../conversation/entry.ts";
import type { Fact, Findings, Retirement } from "../../historian/reply.ts";
import type { Database } from "../../store/driver.ts";
import { CATEGORIES, type Category, changesOfMemory, listMemories, readMemory } from "../../store/memories.ts";
import { insertObservation } from "../../store/observations.ts";
import { MemoryEditor } from "./editor.ts";
import { promoteRepeatedHabits } from "./profile.ts";
import { isRule, isUsersRule, mentions, outsideEntries } from "./provenance.ts";
import { isReadableFromFiles } from "./readable.ts";
import { ifClean, likeness, wordingHashOf } from "./text.ts";
import { amending, knownAs, type Wording, worderOf, writeWording } from "./wording.ts";

const MOST_FACT_CHARS = 600;
const MOST_FACTS = 20;
/** How far back the files are taken from that a value may stand in. */
const FILE_ENTRIES = 300;
/** A fact this much like a deleted memory is taken for it. Less likeness will do when both came from one entry. */
const REWORDED = { anywhere: 0.75, sameEntry: 0.3 };

interface Vetted extends Wording {
  category: Category;
  source: Entry;
  replaces?: number;
}

/** Keeps only the lasting facts that the user said or the agent established. */
function vet(facts: readonly Fact[], entries: readonly Entry[], path: readonly Entry[]): Vetted[] {
  if (facts.length === 0) return [];
  const lastTag = entries.at(-1)?.tag ?? 0;
  const outside = outsideEntries(entries);
  const wordingOf = worderOf(entries, path);
  return facts.slice(0, MOST_FACTS).flatMap(({ text, from, replaces, category: named }) => {
    const cited = entries.find(({ tag }) => tag === from);
    const category = CATEGORIES.find((known) => known === named) ?? "ARCHITECTURE";
    const proposed = ifClean(text, MOST_FACT_CHARS);
    if (!proposed || !cited) return [];
    const wording = wordingOf(proposed, category, cited);
    const source = wording.saidIn ?? cited;
    if (outside.includes(source) || wording.objection === "passing") return [];
    // The agent may vouch for a fact that it read, but not for a rule.
    if (wording.objection === "copied" && (isRule(category, text) || !mentions(source, text))) return [];
    const isNewValue = category === "CONFIG_VALUES" && !replaces && !wording.confirmed;
    if (isNewValue && isReadableFromFiles(text, entriesIn(path, lastTag - FILE_ENTRIES, lastTag))) return [];
    return { ...wording, category, source, replaces };
  });
}

/** Changes one project's memory on the word of the entries that the historian has read. */
class Keeper {
  #db: Database;
  #projectId: string;
  #anchorId: string;

  constructor(db: Database, { projectId, lastRead }: Reading) {
    this.#db = db;
    this.#projectId = projectId;
    this.#anchorId = lastRead.id;
  }

  keep(fact: Vetted): void {
    const { content, category, source, confirmed, replaces = 0 } = fact;
    const editor = this.#editorFor(source);
    const known = knownAs(editor, fact);
    if (known?.status === "deleted" || (known?.status !== "active" && this.#wasDeleted(fact))) return;

    const corrected = readMemory(this.#db, this.#projectId, replaces);
    if (corrected?.status === "active" && wordingHashOf(corrected.content) !== wordingHashOf(content)) {
      if (!this.#mayOverrule(source, corrected.id)) return;
      const amended = amending(corrected, fact);
      if (amended) editor.update(corrected.id, { content: amended.content, gloss: amended.gloss, confirmed });
      else writeWording(editor, fact, category);
      return;
    }
    if (known) {
      const hasTheseWords = [content, fact.proposed].map(wordingHashOf).includes(wordingHashOf(known.content));
      const isSaidAgain = isUsersRule(known) ? confirmed : isPrompt(source);
      const mayReturn = known.status === "active" || (known.status === "archived" && isSaidAgain);
      if (!hasTheseWords || !mayReturn || !this.#isNews(source, known.id)) return;
    }
    writeWording(editor, fact, category);
  }

  retire(id: number, source: Entry): void {
    if (this.#mayOverrule(source, id)) this.#editorFor(source).archive(id, "withdrawn in a session");
  }

  #editorFor({ id: entryId, message }: Entry): MemoryEditor {
    const author = { actor: "historian" as const, at: Math.round(message.time), entryId, anchorId: this.#anchorId };
    return new MemoryEditor(this.#db, this.#projectId, author);
  }

  /** The historian reads old entries, so it must not undo a change that was made to a memory after that entry. */
  #isNews({ message }: Entry, id: number): boolean {
    const changes = changesOfMemory(this.#db, id);
    return changes.every(({ at, actor }) => at < Math.round(message.time) || ["dreamer", "history"].includes(actor));
  }

  /** Only the user ends or changes a rule of theirs. */
  #mayOverrule(source: Entry, id: number): boolean {
    const memory = readMemory(this.#db, this.#projectId, id);
    return memory?.status === "active" && this.#isNews(source, id) && (isPrompt(source) || !isUsersRule(memory));
  }

  #wasDeleted({ content, proposed, source }: Vetted): boolean {
    return listMemories(this.#db, this.#projectId, { status: "deleted" }).some((dead) => {
      const least = REWORDED[dead.entryId === source.id ? "sameEntry" : "anywhere"];
      return [content, proposed].some((text) => likeness(dead.content, text) >= least);
    });
  }
}

export interface Reading {
  projectId: string;
  path: readonly Entry[];
  lastRead: Entry;
  /** How often a habit must be observed before it joins the profile. Undefined keeps no profile. */
  promotionThreshold?: number;
}

/** Tool output retires nothing. */
function vetRetirements(retired: readonly Retirement[], entries: readonly Entry[]): { id: number; source: Entry }[] {
  return retired.slice(0, MOST_FACTS).flatMap(({ id, from }) => {
    const source = entries.find(({ tag }) => tag === from);
    return source && !outsideEntries(entries).includes(source) ? { id, source } : [];
  });
}

/** Vets the historian's facts, retirements and preferences, and returns the write that keeps them. */
export function keepFindings(findings: Findings, reading: Reading): (db: Database) => void {
  const { path, lastRead, promotionThreshold } = reading;
  const entries = entriesIn(path, findings.summaries[0]?.start ?? 1, lastRead.tag);
  const facts = vet(findings.facts, entries, path);
  const retired = vetRetirements(findings.retired, entries);
  const preferences = findings.preferences.map((preference) => ({ ...preference, category: "PROJECT_RULES" }));
  const habits = promotionThreshold ? vet(preferences, entries, path).filter(({ source }) => isPrompt(source)) : [];
  return (db) => {
    const keeper = new Keeper(db, reading);
    for (const fact of facts) keeper.keep(fact);
    for (const { id, source } of retired) keeper.retire(id, source);
    for (const { source, proposed } of habits) insertObservation(db, source.id, proposed);
    if (promotionThreshold && habits.length > 0) promoteRepeatedHabits(db, promotionThreshold);
  };
}
