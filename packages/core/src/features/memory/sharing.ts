// A three-way merge between the store, a team's memory file, and what we have seen of that file before.
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { InputError, messageOf } from "../../basics/errors.ts";
import type { Database } from "../../store/driver.ts";
import { type Change, changesOfMemory, listMemories, type Memory } from "../../store/memories.ts";
import type { Store } from "../../store/store.ts";
import { findByWording, isPerson, MemoryEditor } from "./editor.ts";
import { historyOf } from "./file-history.ts";
import { isRule } from "./provenance.ts";
import { type FileCopy, Sightings } from "./sightings.ts";
import { BLANK_FILE, type Item, type TeamFile, TeamFileDraft, TeamFileReader } from "./team-file.ts";
import { wordingHashOf } from "./text.ts";

const MOST_FILE_BYTES = 10 << 20;

interface Opened extends FileCopy {
  file: TeamFile;
  reader: TeamFileReader;
}

export interface Imported {
  added: number;
  archived: number;
  /** How many bullets stand under no category's heading, and were left alone. */
  otherBullets: number;
}

export interface Exported {
  memories: number;
  /** Lines of a person's that stay, although their memory has changed or gone. */
  kept: { content: string; memory: Memory }[];
}

function readText(path: string): string {
  if (statSync(path).size > MOST_FILE_BYTES) throw new InputError("It is over the limit of 10 MB.");
  return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(readFileSync(path));
}

async function open(store: Store, projectId: string, name: string): Promise<Opened & { isBlank: boolean }> {
  const path = resolve(name);
  const known = new Map<string, boolean>();
  const reader = new TeamFileReader((content) => {
    if (!known.has(content)) known.set(content, store.read((db) => findByWording(db, projectId, content)).length > 0);
    return known.get(content) as boolean;
  });
  try {
    const text = existsSync(path) ? readText(path) : "";
    const file = reader.read(text.trim() ? text : BLANK_FILE);
    const history = await historyOf(path, (version) => new Set(reader.read(version).items.map(({ hash }) => hash)));
    return { projectId, path, history, file, reader, isBlank: !text.trim() };
  } catch (error) {
    throw new InputError(`${name}: ${messageOf(error)}`);
  }
}

/** Of a line that the file has twice, the first counts. */
const distinct = (items: readonly Item[]): Item[] =>
  [...Map.groupBy(items, ({ hash }) => hash).values()].map(([first]) => first as Item);

/** The memory that has an item's words, or else one that once had them. */
function memoryOf(db: Database, projectId: string, item: Item): { memory?: Memory; isCurrent: boolean } {
  const known = findByWording(db, projectId, item.content);
  const current = known.find(({ status, content }) => status === "active" && wordingHashOf(content) === item.hash);
  return { memory: current ?? known[0], isCurrent: current !== undefined };
}

/** Whether an import would take an item in. A memory that was deleted here is not brought back. */
function isNews(db: Database, projectId: string, sightings: Sightings, item: Item): boolean {
  const { category, unconfirmed, gloss, hash } = item;
  const { memory, isCurrent } = memoryOf(db, projectId, item);
  if (!memory) return true;
  const seen = sightings.of(hash);
  if (seen?.category === category && seen.unconfirmed === unconfirmed && seen.gloss === gloss) return false;
  if (memory.status === "withdrawn") return true;
  if (memory.status === "deleted") return false;
  // A copy that we meet for the first time may well be older than what was done here.
  if (sightings.isFirst && !sightings.hasReturned(hash)) return false;
  const isGlossEdited = seen !== undefined && seen.gloss !== gloss && memory.gloss !== gloss;
  return !isCurrent || memory.category !== category || memory.unconfirmed > unconfirmed || isGlossEdited;
}

function pendingImport(db: Database, { projectId, file }: Opened, sightings: Sightings): [Item[], Memory[]] {
  const added = distinct(file.items).filter((item) => isNews(db, projectId, sightings, item));
  const removed = listMemories(db, projectId).filter(
    ({ content }) => !file.mentioned.has(wordingHashOf(content)) && sightings.wasRemoved(wordingHashOf(content)),
  );
  return [added, removed];
}

/** Adds what is new in the file, and archives what has been taken out of it. */
export async function importFile(store: Store, projectId: string, name: string): Promise<Imported> {
  if (!existsSync(name)) throw new InputError(`${name} does not exist. \`memory export\` writes such a file.`);
  const opened = await open(store, projectId, name);
  if (opened.isBlank) throw new InputError(`${name} is empty. \`memory export\` writes such a file.`);
  return store.write((db) => {
    const sightings = new Sightings(db, opened);
    const [added, removed] = pendingImport(db, opened, sightings);
    const editor = new MemoryEditor(db, projectId, { actor: "import" });
    for (const { content, gloss, category, unconfirmed } of added) {
      const { id } = editor.write(content, category, !unconfirmed, gloss);
      editor.update(id, { category, gloss, confirmed: !unconfirmed });
    }
    for (const { id } of removed) editor.archive(id, "taken out of the memory file");
    sightings.save(opened.file, new Set(added.map(({ hash }) => hash)));
    return { added: added.length, archived: removed.length, otherBullets: opened.file.otherBullets };
  });
}

/** Undoing an import gives nobody leave to take a teammate's lines out. */
const isDeliberate = ({ actor, action }: Change): boolean =>
  isPerson(actor) && action !== "undo" && action !== "repeat";

/**
 * A line follows its memory only through a change that was made after we had seen the line. If a person wrote the
 * line, a person must have made that change.
 */
function mayFollow(db: Database, sightings: Sightings, item: Item, memory: Memory): boolean {
  const changes = changesOfMemory(db, memory.id);
  const saysItem = ({ content }: Change): boolean => wordingHashOf(content) === item.hash;
  const isPersons = isPerson(changes.find(saysItem)?.actor ?? "user");
  const lastAgreed = changes.findLast(
    (change) => saysItem(change) && change.status === "active" && change.category === item.category,
  );
  const since = Math.max(sightings.of(item.hash)?.position ?? Infinity, lastAgreed?.id ?? 0);
  return changes.some((change) => change.id > since && (!isPersons || isDeliberate(change)));
}

function draftOf(db: Database, { projectId, file }: Opened, sightings: Sightings): Exported & { text: string } {
  const draft = new TeamFileDraft(file);
  const memories = listMemories(db, projectId);
  const unwritten = new Set(
    memories.flatMap(({ id, content }) => (file.mentioned.has(wordingHashOf(content)) ? [] : id)),
  );
  const kept: Exported["kept"] = [];
  const firsts = new Set(distinct(file.items));
  for (const item of file.items) {
    const { memory, isCurrent } = memoryOf(db, projectId, item);
    if (!memory) continue;
    if (isCurrent) {
      if (item.unconfirmed > memory.unconfirmed && isRule(memory.category, memory.content)) draft.removeLabel(item);
      const isRefiled = firsts.has(item) && item.category !== memory.category;
      if (isRefiled && mayFollow(db, sightings, item, memory)) draft.move(item, memory);
    } else if (!mayFollow(db, sightings, item, memory)) {
      kept.push({ content: item.content, memory });
    } else if (item.category === memory.category && unwritten.delete(memory.id)) {
      draft.replace(item, memory);
    } else {
      draft.remove(item);
    }
  }
  for (const memory of memories) if (unwritten.has(memory.id)) draft.add(memory);
  return { text: draft.toString(), memories: memories.length, kept };
}

/** Brings the file up to date with the store. Refuses if it has changes that have not been imported. */
export async function exportFile(store: Store, projectId: string, name: string): Promise<Exported> {
  const opened = await open(store, projectId, name);
  const { text, ...exported } = store.read((db) => {
    const sightings = new Sightings(db, opened);
    if (!opened.isBlank && pendingImport(db, opened, sightings).flat().length > 0) {
      throw new InputError(`${name} has changes that this would overwrite. Run \`memory import\` on it first.`);
    }
    return draftOf(db, opened, sightings);
  });
  const written = opened.reader.read(text);
  writeFileSync(opened.path, text);
  const fresh = new Set(written.items.map(({ hash }) => hash)).difference(opened.file.mentioned);
  await store.write((db) => new Sightings(db, opened).save(written, fresh));
  return exported;
}
