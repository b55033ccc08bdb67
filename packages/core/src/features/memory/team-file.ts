// The memories that a team's file holds, and edits of it that leave every other line as it is.
import { stripVTControlCharacters } from "node:util";
import { InputError } from "../../basics/errors.ts";
import { CATEGORIES, type Category, type MemoryState } from "../../store/memories.ts";
import { BULLET, type Bullet, indentOf, type Outline, outlineOf, type Section } from "./markdown.ts";
import { type CleanText, ifClean, UNCONFIRMED, wordingHashOf } from "./text.ts";

const GLOSS = "(unconfirmed gloss) ";

/** Every heading is there from the start, so that git can merge the first lines that two people add. */
export const BLANK_FILE = `${["# Project memory", ...CATEGORIES.map((name) => `## ${name}`)].join("\n\n")}\n`;

export type Wording = Pick<MemoryState, "content" | "gloss" | "category" | "unconfirmed">;

/** A bullet under a category's heading, with all that is nested in it. */
export interface Item extends Wording {
  content: CleanText;
  gloss: CleanText | null;
  hash: string;
  section: Section;
  /** Indexes into the file's lines, in order. */
  lines: number[];
}

export interface TeamFile extends Outline {
  items: Item[];
  /** The hashes of the items, and of prose and other bullets. A memory that is among them has not been removed. */
  mentioned: Set<string>;
  /** How many bullets stand under no category's heading. */
  otherBullets: number;
}

/** Whether the store has, or once had, a memory with these words. */
export type IsKnown = (content: string) => boolean;

const family = (bullet: Bullet): Bullet[] => [bullet, ...bullet.children.flatMap(family)];
const linesOf = (bullet: Bullet): number[] =>
  family(bullet)
    .flatMap(({ lines }) => lines)
    .sort((a, b) => a - b);

/** Reads versions of one file. They share most of their lines, so each is redacted only once. */
export class TeamFileReader {
  #isKnown: IsKnown;
  #cleaned = new Map<string, CleanText | undefined>();

  constructor(isKnown: IsKnown) {
    this.#isKnown = isKnown;
  }

  /** Throws an InputError that says what to mend. */
  read(markdown: string): TeamFile {
    const outline = outlineOf(markdown);
    if (!outline.sections.some(({ category }) => category)) {
      throw new InputError(`It is no memory file, which has list items under headings such as "## ${CATEGORIES[0]}".`);
    }
    const items = outline.bullets.flatMap((bullet) => this.#itemsOf(outline, bullet));
    const others = outline.bullets.filter(({ section }) => !section.category);
    const elsewhere = [
      ...outline.prose.map((at) => [at]),
      ...others.map(linesOf),
      ...[...others, ...outline.bullets.flatMap(({ children }) => children)].flatMap(family).map(({ lines }) => lines),
    ];
    const texts = elsewhere.flatMap((lines) => this.#textOf(outline, lines) ?? []);
    const mentioned = new Set([
      ...items.map(({ hash }) => hash),
      ...texts.map((text) => wordingHashOf(withoutLabel(text))),
    ]);
    return { ...outline, items, mentioned, otherBullets: others.length };
  }

  /** It may be of any length, since a shorter one would say less than the file. */
  #textOf({ lines }: Outline, indexes: readonly number[]): CleanText | undefined {
    const raw = indexes.map((at) => lines[at]).join("");
    if (!this.#cleaned.has(raw)) {
      const text = stripVTControlCharacters(raw)
        .replace(/^\s*(>\s*)+|^\s*<li>(.*)<\/li>/, "$2")
        .replace(BULLET, "");
      this.#cleaned.set(raw, ifClean(text, Infinity));
    }
    return this.#cleaned.get(raw);
  }

  /** A nested list belongs to its parent, but a memory that was merely indented stays one of its own. */
  #itemsOf(outline: Outline, bullet: Bullet): Item[] {
    const whole = this.#itemOf(outline, bullet);
    if (bullet.children.length === 0 || (whole && this.#isKnown(whole.content))) return whole ? [whole] : [];
    const introducesList = this.#textOf(outline, bullet.lines)?.endsWith(":");
    const isOwnMemory = (child: Bullet): boolean =>
      !introducesList && this.#itemsOf(outline, child).some(({ content }) => this.#isKnown(content));
    const { own = [], nested = [] } = Object.groupBy(bullet.children, (child) =>
      isOwnMemory(child) ? "own" : "nested",
    );
    const parent = this.#itemOf(outline, { ...bullet, children: nested });
    return [...(parent ? [parent] : []), ...own.flatMap((child) => this.#itemsOf(outline, child))];
  }

  #itemOf(outline: Outline, bullet: Bullet): Item | undefined {
    const { section } = bullet;
    const { category, subheadings } = section;
    if (!category) return undefined;
    const glossed = bullet.children.find((child) => this.#textOf(outline, child.lines)?.startsWith(GLOSS));
    const children = bullet.children.filter((child) => child !== glossed);
    const text = this.#textOf(outline, linesOf({ ...bullet, children }));
    const isStruckOut = /^~~[^~]+~~\.?$/.test(text ?? "");
    if (!text || isStruckOut) return undefined;
    const bare = withoutLabel(text);
    const content = this.#scoped(bare, subheadings);
    const gloss = (glossed && (this.#textOf(outline, linesOf(glossed))?.slice(GLOSS.length) as CleanText)) || null;
    const unconfirmed = Number(bare !== text);
    return { content, gloss, category, unconfirmed, hash: wordingHashOf(content), section, lines: linesOf(bullet) };
  }

  /** "Use tabs" under "### Backend" holds only there. A memory that was moved under a subheading keeps its words. */
  #scoped(bare: CleanText, subheadings: readonly string[]): CleanText {
    const scope = subheadings.join(", ");
    if (!scope || bare.startsWith(`${scope}: `)) return bare;
    const scoped = ifClean(`${scope}: ${bare}`, Infinity) ?? bare;
    return this.#isKnown(bare) && !this.#isKnown(scoped) ? bare : scoped;
  }
}

const withoutLabel = (text: CleanText): CleanText =>
  text.startsWith(UNCONFIRMED) ? (text.slice(UNCONFIRMED.length) as CleanText) : text;

const headOf = ({ content, unconfirmed }: Wording): string => (unconfirmed ? UNCONFIRMED : "") + content;

function bulletOf(wording: Wording, marker = "- "): string[] {
  const nested = `${marker.replace(/\S/g, " ")}- `;
  return [marker + headOf(wording), ...(wording.gloss ? [nested + GLOSS + wording.gloss] : [])];
}

/** Changes to a file. Each touches only the lines of its own item. */
export class TeamFileDraft {
  #file: TeamFile;
  #newline: string;
  /** What stands in place of each line, and what is put in before it. */
  #lines: string[];
  #inserted = new Map<number, string[]>();
  #added: { wording: Wording; lines?: string[] }[] = [];

  constructor(file: TeamFile) {
    this.#file = file;
    this.#newline = /\r\n?|\n/.exec(file.lines[0] ?? "")?.[0] ?? "\n";
    this.#lines = [...file.lines];
  }

  add(wording: Wording): void {
    this.#added.push({ wording });
  }

  remove({ lines }: Item): void {
    const first = lines[0] as number;
    const last = lines.at(-1) as number;
    for (const at of lines) this.#lines[at] = "";
    const leavesGap = this.#isBlank(first - 1) && this.#isBlank(last + 1);
    if (leavesGap) this.#lines[first - 1] = "";
  }

  replace({ lines }: Item, wording: Wording): void {
    const first = lines[0] as number;
    for (const at of lines) this.#lines[at] = "";
    this.#lines[first] = this.#ended(bulletOf(wording, this.#markerAt(first)));
  }

  /** Its lines go along as they are, unless a subheading was part of what they said. */
  move(item: Item, wording: Wording): void {
    const first = item.lines[0] as number;
    const margin = new RegExp(`^${/^\s*/.exec(this.#markerAt(first))?.[0]}`);
    const lines = item.lines.map((at) => (this.#lines[at] as string).replace(margin, "").replace(/[\r\n]+$/, ""));
    this.remove(item);
    this.#added.push({ wording, lines: item.section.subheadings.length > 0 ? undefined : lines });
  }

  removeLabel({ lines: [first = 0] }: Item): void {
    this.#lines[first] = (this.#lines[first] as string).replace(/\(unconfirmed\)\s+/, "");
  }

  toString(): string {
    this.#inserted.clear();
    const added = this.#added.toSorted((a, b) => (headOf(a.wording) < headOf(b.wording) ? -1 : 1));
    const byCategory = Map.groupBy(added, ({ wording }) => wording.category);
    const homeOf = (category: Category): Section | undefined =>
      this.#file.sections.find((section) => section.category === category && section.subheadings.length === 0);
    for (const [category, own] of byCategory) {
      const home = homeOf(category);
      if (home) for (const { wording, lines } of own) this.#insert(home, wording, lines);
    }
    for (const category of CATEGORIES.filter((name) => byCategory.has(name) && !homeOf(name))) {
      const bullets = byCategory.get(category)?.flatMap(({ wording, lines }) => ["", ...(lines ?? bulletOf(wording))]);
      this.#insertAt(this.#lines.length, ["", `## ${category}`, ...(bullets ?? [])]);
    }
    const pieces = [...this.#lines, ""].flatMap((line, at) => [this.#ended(this.#inserted.get(at) ?? []), line]);
    // The last line may have had no ending.
    return pieces
      .filter(Boolean)
      .map((piece, at, all) => (at === all.length - 1 || /[\r\n]$/.test(piece) ? piece : piece + this.#newline))
      .join("");
  }

  /** In sorted order, so that two people's additions seldom meet, and in the style of the bullet beside it. */
  #insert(section: Section, wording: Wording, moved: string[] | undefined): void {
    const { bullets, lines } = this.#file;
    const siblings = bullets.filter((bullet) => bullet.section === section && !bullet.isFolded);
    const startOf = (bullet: Bullet): number => bullet.lines[0] as number;
    const next = siblings.find((own) => (lines[startOf(own)] as string).replace(BULLET, "") > headOf(wording));
    const neighbour = next ?? siblings.at(-1);
    const marker = neighbour ? this.#markerAt(startOf(neighbour)) : "- ";
    const margin = " ".repeat(indentOf(marker));
    const bullet = moved?.map((line) => line && margin + line) ?? bulletOf(wording, marker);
    const isTight = siblings.length > 1 && !this.#isBlank(startOf(siblings[1] as Bullet) - 1);
    const gap = isTight ? [] : [""];
    if (next && this.#isBlank(startOf(next) - 1) && !isTight) this.#insertAt(startOf(next) - 1, ["", ...bullet]);
    else if (next) this.#insertAt(startOf(next), [...bullet, ...gap]);
    else if (neighbour) this.#insertAt((linesOf(neighbour).at(-1) as number) + 1, [...gap, ...bullet]);
    else {
      const lastText = lines.findLastIndex((line, at) => at < section.end && line.trim());
      this.#insertAt(lastText + 1, ["", ...bullet]);
    }
  }

  #insertAt(at: number, lines: readonly string[]): void {
    if (!this.#inserted.has(at)) this.#inserted.set(at, []);
    this.#inserted.get(at)?.push(...lines);
  }

  #markerAt(at: number): string {
    return BULLET.exec(this.#file.lines[at] as string)?.[1] ?? "- ";
  }

  #isBlank(at: number): boolean {
    return !this.#file.lines[at]?.trim();
  }

  #ended(lines: readonly string[]): string {
    return lines.map((line) => line + this.#newline).join("");
  }
}

/** A new file: sorted, with no ids or dates and a blank line between items, so that git merges it line by line. */
export function toMarkdown(memories: readonly Wording[]): string {
  const draft = new TeamFileDraft(new TeamFileReader(() => false).read(BLANK_FILE));
  for (const memory of memories) draft.add(memory);
  return draft.toString();
}
