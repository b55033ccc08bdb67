import { type Entry, entriesIn, isPrompt } from "../../conversation/entry.ts";
import type { Fact, Findings } from "../../historian/reply.ts";
import type { Database } from "../../store/driver.ts";
import { CATEGORIES, type Category, changesOfMemory, listMemories, readMemory } from "../../store/memories.ts";
import { insertObservation } from "../../store/observations.ts";
import { MemoryEditor } from "./editor.ts";
import { promoteRepeatedHabits } from "./profile.ts";
import { isRule, isUsersRule, mentions, outsideEntries, tracerOf } from "./provenance.ts";
import { type CleanText, ifClean, likeness, wordingHashOf } from "./text.ts";

const MOST_FACT_CHARS = 600;
const MOST_FACTS = 20;
/** A fact this much like a deleted memory is taken for it. Less likeness will do when both came from one entry. */
const REWORDED = { anywhere: 0.75, sameEntry: 0.3 };

interface Vetted {
  content: CleanText;
  category: Category;
  source: Entry;
  confirmed: boolean;
  replaces?: number;
}

/** Keeps only the facts that the user said or the agent established. */
function vet(facts: readonly Fact[], entries: readonly Entry[]): Vetted[] {
  if (facts.length === 0) return [];
  const outside = outsideEntries(entries);
  const trace = tracerOf(entries);
  return facts.slice(0, MOST_FACTS).flatMap(({ text, from, replaces, category: named }) => {
    const source = entries.find(({ tag }) => tag === from);
    const category = CATEGORIES.find((known) => known === named) ?? "ARCHITECTURE";
    const content = ifClean(text, MOST_FACT_CHARS);
    if (!content || !source || outside.includes(source)) return [];
    const origin = trace(text);
    // The agent may vouch for a fact that it read, but not for a rule.
    if (origin === "outside" && (isRule(category, text) || !mentions(source, text))) return [];
    return { content, category, source, replaces, confirmed: origin === "user" };
  });
}

function keepFact(db: Database, projectId: string, fact: Vetted, anchorId: string): void {
  const { content, category, source, confirmed, replaces } = fact;
  const at = Math.round(source.message.time);
  const editor = new MemoryEditor(db, projectId, { actor: "historian", at, entryId: source.id, anchorId });
  // The historian reads old entries, so it must not overrule a change that was made to a memory after that entry.
  const isNewsTo = (id: number): boolean =>
    changesOfMemory(db, id).every((change) => change.at < at || ["dreamer", "history"].includes(change.actor));

  const wasDeleted = listMemories(db, projectId, { status: "deleted" }).some(
    (dead) => likeness(dead.content, content) >= REWORDED[dead.entryId === source.id ? "sameEntry" : "anywhere"],
  );
  const [known] = editor.withWording(content).filter(({ status }) => status !== "withdrawn");
  if (known?.status === "deleted" || (wasDeleted && known?.status !== "active")) return;

  const corrected = readMemory(db, projectId, replaces ?? 0);
  if (corrected?.status === "active" && wordingHashOf(corrected.content) !== wordingHashOf(content)) {
    if (isNewsTo(corrected.id) && (isPrompt(source) || !isUsersRule(corrected))) {
      editor.update(corrected.id, { content, confirmed });
    }
  } else if (!known) editor.write(content, category, confirmed);
  else if (isNewsTo(known.id) && wordingHashOf(known.content) === wordingHashOf(content)) {
    if (known.status === "active" || (known.status === "archived" && isPrompt(source))) {
      editor.write(content, category, confirmed);
    }
  }
}

export interface Reading {
  projectId: string;
  path: readonly Entry[];
  lastRead: Entry;
  /** How often a habit must be observed before it joins the profile. Undefined keeps no profile. */
  promotionThreshold?: number;
}

/** Vets the historian's facts and preferences, and returns the write that keeps them. */
export function keepFindings(findings: Findings, reading: Reading): (db: Database) => void {
  const { projectId, path, lastRead, promotionThreshold } = reading;
  const entries = entriesIn(path, findings.summaries[0]?.start ?? 1, lastRead.tag);
  const facts = vet(findings.facts, entries);
  const preferences = findings.preferences.map((preference) => ({ ...preference, category: "PROJECT_RULES" }));
  const habits = promotionThreshold ? vet(preferences, entries).filter(({ source }) => isPrompt(source)) : [];
  return (db) => {
    for (const fact of facts) keepFact(db, projectId, fact, lastRead.id);
    for (const { source, content } of habits) insertObservation(db, source.id, content);
    if (promotionThreshold && habits.length > 0) promoteRepeatedHabits(db, promotionThreshold);
  };
}
