import { Lexer, type Token, type Tokens } from "marked";
import { InputError, messageOf } from "../../basics/errors.ts";
import { CATEGORIES, type Category, type MemoryState } from "../../store/memories.ts";
import { type CleanText, cleanText, labelled, UNCONFIRMED } from "./text.ts";

const TITLE = "# Project memory";

export type Item = Pick<MemoryState, "category" | "unconfirmed"> & { content: CleanText };

const categoryIn = (name: string): Category | undefined =>
  CATEGORIES.find(
    (known) =>
      known ===
      name
        .toUpperCase()
        .match(/\p{L}+/gu)
        ?.join("_"),
  );

export function categoryNamed(name: string): Category {
  const category = categoryIn(name);
  if (!category) throw new InputError(`"${name}" is no category. They are ${CATEGORIES.join(", ")}.`);
  return category;
}

/** Pasted text has bullets and hard spaces that Markdown takes for prose, and such a line would count as removed. */
const blocksOf = (markdown: string): Token[] =>
  new Lexer({ gfm: false }).blockTokens(
    markdown
      .replace(/\r\n?/g, "\n")
      .replace(/^•/gm, "-")
      .replace(/(?<=^\S{1,6})\p{Zs}/gmu, " "),
    [],
  );

/**
 * No ids or dates, sorted, with every heading and a blank line between items, so that git merges it line by line.
 * Of the file as it was, only the lists are replaced.
 */
export function toMarkdown(memories: readonly MemoryState[], previous = ""): string {
  const unwritten = new Set<Category>(CATEGORIES);
  const listOnce = (category: Category | undefined): string[] =>
    category && unwritten.delete(category)
      ? memories.flatMap((memory) => (memory.category === category ? `- ${labelled(memory)}` : [])).sort()
      : [];
  let category: Category | undefined;
  const kept = blocksOf(previous.trim() || TITLE).flatMap((block) => {
    if (block.type === "list") return listOnce(category);
    if (block.type !== "heading") return block.raw.trimEnd() || [];
    const endOfSection = listOnce(category);
    category = categoryIn(block.text);
    return [...endOfSection, block.raw.trimEnd()];
  });
  const blocks = [kept, listOnce(category), [...unwritten].flatMap((rest) => [`## ${rest}`, ...listOnce(rest)])];
  return `${blocks.flat().join("\n\n")}\n`;
}

/** List items under category headings. Throws an InputError that names the line. */
export function fromMarkdown(markdown: string): Item[] {
  const conflict = markdown.split(/\r\n?|\n/).findIndex((line) => /^(<{7}|>{7}) /.test(line));
  if (conflict >= 0) throw new InputError(`Line ${conflict + 1}: resolve this merge conflict first.`);
  const blocks = blocksOf(markdown);
  const items: Item[] = [];
  let heading = "";
  let line = 1;
  for (const block of blocks.flatMap((own): Token[] => (own.type === "list" ? (own as Tokens.List).items : [own]))) {
    if (block.type === "heading") heading = block.text;
    try {
      if (block.type === "list_item" && block.text.trim()) items.push(itemOf(block.text, categoryNamed(heading)));
    } catch (error) {
      throw new InputError(`Line ${line}: ${messageOf(error)}`);
    }
    line += block.raw.split("\n").length - 1;
  }
  if (!blocks.some((block) => block.type === "heading" && categoryIn(block.text))) {
    throw new InputError(`It is no memory file, which has list items under headings such as "## ${CATEGORIES[0]}".`);
  }
  return items;
}

/** An item may be of any length, since shortening it would change the team's file. */
function itemOf(text: string, category: Category): Item {
  const line = cleanText(text, Infinity);
  const content = line.startsWith(UNCONFIRMED) ? cleanText(line.slice(UNCONFIRMED.length), Infinity) : line;
  return { category, content, unconfirmed: Number(content !== line) };
}
