// A three-way merge between the store, a team's memory file, and what that file held when we last read or wrote it.
import type { Database } from "../../store/driver.ts";
import { listMemories, type Memory, type MemoryState } from "../../store/memories.ts";
import { readValue, writeValue } from "../../store/values.ts";
import { findByWording, MemoryEditor } from "./editor.ts";
import type { Item } from "./markdown.ts";
import { wordingHashOf } from "./text.ts";

export interface SharedFile {
  projectId: string;
  /** Absolute. */
  path: string;
}

type Line = Pick<MemoryState, "content" | "category" | "unconfirmed">;

const baseKey = ({ projectId, path }: SharedFile): string => `memory file ${projectId} ${path}`;
const keyOf = ({ category, unconfirmed, content }: Line): string =>
  `${category} ${unconfirmed} ${wordingHashOf(content)}`;

export function noteShared(db: Database, file: SharedFile, lines: readonly Line[]): void {
  writeValue(db, baseKey(file), lines.map(keyOf));
}

/** What an import would do. A memory that was deleted here is not brought back. */
export function pendingImport(
  db: Database,
  file: SharedFile,
  items: readonly Item[],
): { added: Item[]; removed: Memory[] } {
  const base = readValue<string[]>(db, baseKey(file));
  const gone = new Set(base);
  const added = items.filter((item) => {
    if (gone.delete(keyOf(item))) return false;
    const [known] = findByWording(db, file.projectId, item.content);
    if (!known || known.status === "withdrawn") return true;
    // A file that we meet for the first time may well be older than what was done here.
    if (!base || known.status === "deleted") return false;
    return (
      known.status !== "active" ||
      keyOf(known) !== keyOf({ ...item, unconfirmed: item.unconfirmed && known.unconfirmed })
    );
  });
  if (gone.size === 0) return { added, removed: [] };
  const present = new Set(items.map(({ content }) => wordingHashOf(content)));
  const removed = listMemories(db, file.projectId).filter(
    (memory) => gone.has(keyOf(memory)) && !present.has(wordingHashOf(memory.content)),
  );
  return { added, removed };
}

/** Adds what is new in the file, and archives what has been taken out of it. */
export function importItems(
  db: Database,
  file: SharedFile,
  items: readonly Item[],
): { added: number; removed: number } {
  const { added, removed } = pendingImport(db, file, items);
  const editor = new MemoryEditor(db, file.projectId, { actor: "import" });
  for (const { content, category, unconfirmed } of added) {
    const memory = editor.write(content, category, !unconfirmed);
    if (memory.category !== category) editor.update(memory.id, { category, confirmed: !unconfirmed });
  }
  for (const { id } of removed) editor.archive(id, "taken out of the memory file");
  noteShared(db, file, items);
  return { added: added.length, removed: removed.length };
}
