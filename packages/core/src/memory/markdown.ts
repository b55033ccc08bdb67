import type { Database } from "../store/driver.ts";
import { readFact, writeFact } from "../store/facts.ts";
import { CATEGORIES, type Category, listMemories, type Memory } from "../store/memories.ts";
import { messageOf, Refusal } from "../text/errors.ts";
import { MemoryEditor } from "./editor.ts";
import { type CleanText, cleanText, fingerprintOf, MOST_IMPORTED_CHARS } from "./text.ts";

const TITLE = "# Project memory";

export interface Item {
  content: CleanText;
  category: Category;
}

/** No ids or dates, sorted, with every heading and a blank line between items, so that git merges it line by line. */
export function toMarkdown(memories: readonly Pick<Memory, "content" | "category">[]): string {
  const blocks = CATEGORIES.flatMap((category) => [
    `## ${category}`,
    ...memories.flatMap((memory) => (memory.category === category ? `- ${memory.content}` : [])).sort(),
  ]);
  return `${[TITLE, ...blocks].join("\n\n")}\n`;
}

export function categoryNamed(name: string): Category {
  const spelling = name.trim().replace(/[\s-]+/g, "_");
  const category = CATEGORIES.find((known) => known === spelling.toUpperCase());
  if (!category) throw new Refusal(`"${name}" is no category. They are ${CATEGORIES.join(", ")}.`);
  return category;
}

/** List items under category headings. An item may be wrapped. Throws a Refusal that names the line. */
export async function fromMarkdown(markdown: string): Promise<Item[]> {
  const found: { text: string; heading: string; number: number }[] = [];
  let heading = "";
  let isInItem = false;
  for (const [index, line] of markdown.split(/\r\n?|\n/).entries()) {
    if (/^(<{7}|>{7}) /.test(line)) throw new Refusal(`Line ${index + 1}: resolve this merge conflict first.`);
    const title = /^#{1,6}\s+(.*)/.exec(line)?.[1];
    const text = /^ ?(?:[-*+]|\d+\.)\s+(.*)/.exec(line)?.[1];
    const last = found.at(-1);
    if (title !== undefined) heading = title;
    else if (text !== undefined) found.push({ text, heading, number: index + 1 });
    else if (last && (isInItem || (/^\s{2}/.test(line) && last.heading === heading))) last.text += `\n${line}`;
    isInItem = text !== undefined || (isInItem && title === undefined && line.trim() !== "");
  }
  if (found.length === 0 && !markdown.includes(`## ${CATEGORIES[0]}`)) {
    throw new Refusal(`It is no memory file, which has list items under headings such as "## ${CATEGORIES[0]}".`);
  }
  const items: Item[] = [];
  for (const { text, heading, number } of found) {
    try {
      items.push({ category: categoryNamed(heading), content: await cleanText(text, MOST_IMPORTED_CHARS) });
    } catch (error) {
      throw new Refusal(`Line ${number}: ${messageOf(error)}`);
    }
  }
  return items;
}

/** What a file held when it was last imported or exported, by which a teammate's edits are told from our own. */
const baseKey = (projectId: string, file: string): string => `memory file ${projectId} ${file}`;
const keyOf = ({ category, content }: Pick<Memory, "content" | "category">): string =>
  `${category} ${fingerprintOf(content)}`;

export function noteExported(
  db: Database,
  projectId: string,
  file: string,
  items: readonly Pick<Memory, "content" | "category">[],
): void {
  writeFact(db, baseKey(projectId, file), items.map(keyOf));
}

/** What an import would do. A memory that was deleted or reworded here is not brought back. */
export function pendingImport(
  db: Database,
  projectId: string,
  file: string,
  items: readonly Item[],
): { added: Item[]; removed: Memory[] } {
  const base = new Set(readFact<string[]>(db, baseKey(projectId, file)));
  const editor = new MemoryEditor(db, projectId, { actor: "import" });
  const present = new Set(items.map(({ content }) => fingerprintOf(content)));
  const added = items.filter((item) => {
    const [known] = editor.withWording(item.content);
    if (base.has(keyOf(item))) return false;
    if (!known || known.status === "withdrawn") return true;
    const isSameWording = fingerprintOf(known.content) === fingerprintOf(item.content);
    if (!isSameWording || base.size === 0) return false;
    return known.status === "archived" || (known.status === "active" && known.category !== item.category);
  });
  const removed = listMemories(db, projectId).filter(
    (memory) => base.has(keyOf(memory)) && !present.has(fingerprintOf(memory.content)),
  );
  return { added, removed };
}

/** Adds what is new in the file, and archives what has been taken out of it. */
export function importItems(
  db: Database,
  projectId: string,
  file: string,
  items: readonly Item[],
): { added: number; removed: number } {
  const { added, removed } = pendingImport(db, projectId, file, items);
  const editor = new MemoryEditor(db, projectId, { actor: "import" });
  for (const { content, category } of added) editor.update(editor.write(content, category).id, { category });
  for (const { id } of removed) editor.archive(id, "taken out of the memory file");
  noteExported(db, projectId, file, items);
  return { added: added.length, removed: removed.length };
}
