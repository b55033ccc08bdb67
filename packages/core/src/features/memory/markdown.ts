// Reads a team's memory file line by line. A Markdown parser would take indented bullets for code and those under
// <details> for HTML, and would not say which lines to leave alone when the file is written again.
import { stripVTControlCharacters } from "node:util";
import { InputError } from "../../basics/errors.ts";
import { CATEGORIES, type Category } from "../../store/memories.ts";

export const BULLET = /^(\s*(?:[-*+•◦▪–]|\d{1,9}[.)])\s+)(?=\S)/;
const HEADING = /^ {0,3}(#{1,6})(?!#)(\s?)(.*)/;
const UNDERLINE = /^ {0,3}(=+|-{2,})\s*$/;
const DIVIDER = /^\s*([-*_])(\s*\1){2,}\s*$/;
const FENCE = /^\s*(`{3,}(?!.*`)|~{3,})/;
const FENCE_IN_BULLET = /^\s*[-*+]\s+(`{3,}|~{3,})\w*\s*$/;
/** Lines that are no part of the bullet above them unless they are indented. */
const BLOCK_START = /^\s*(<\/?[a-z]|[>|]|\[[^\]]+\]:|[-*+]\s*$)/i;
const CODE_INDENT = 4;

export interface Section {
  /** That of the nearest heading around it that names one. */
  category: Category | undefined;
  /** The headings between that one and here. */
  subheadings: string[];
  /** The index of the line after its last. */
  end: number;
}

export interface Bullet {
  section: Section;
  /** The indexes of its own lines, with wrapped text and code but without its children. */
  lines: number[];
  children: Bullet[];
  /** Whether it stands inside <details>. */
  isFolded: boolean;
}

export interface Outline {
  /** Each with its line ending, so that joining them gives the file. */
  lines: string[];
  sections: Section[];
  /** The outermost ones. */
  bullets: Bullet[];
  /** The indexes of the lines of text outside bullets, code and comments. */
  prose: number[];
}

function categoryIn(name: string): Category | undefined {
  const words = name.toUpperCase().match(/\p{L}+/gu);
  return CATEGORIES.find((known) => known === words?.join("_"));
}

export function categoryNamed(name: string): Category {
  const category = categoryIn(name);
  if (!category) throw new InputError(`"${name}" is no category. They are ${CATEGORIES.join(", ")}.`);
  return category;
}

export const indentOf = (line = ""): number =>
  (/^\s*/.exec(line)?.[0] ?? "").replace("\uFEFF", "").replaceAll("\t", "    ").length;

/** Where the comment, code block or front matter that starts at a line ends. Undefined if none starts there. */
function endOfBlock(texts: readonly string[], at: number): number | undefined {
  const text = texts[at] as string;
  const find = (from: number, ends: (line: string) => boolean): number =>
    texts.findIndex((line, index) => index >= from && ends(line));
  if (at === 0 && text === "---" && /^[\w-]+:/.test(texts[1] ?? "")) {
    return Math.max(0, texts.indexOf("---", 1));
  }
  const isComment = /^\s*<!--/.test(text);
  const fence = (FENCE.exec(text) ?? (indentOf(texts[at + 1]) > 0 ? FENCE_IN_BULLET.exec(text) : null))?.[1];
  if (!isComment && !fence) return undefined;
  const end = fence
    ? find(at + 1, (line) => line.trim().startsWith(fence) && /^[`~]+$/.test(line.trim()))
    : find(at, (line) => line.includes("-->"));
  // All that follows would count as removed.
  if (end < 0) throw new InputError(`Line ${at + 1}: close this ${fence ? "code block" : "comment"} first.`);
  return end;
}

interface Heading {
  level: number;
  title: string;
  lineCount: number;
}

function headingAt(texts: readonly string[], at: number, followsBullet: boolean): Heading | undefined {
  const text = texts[at] as string;
  const [, hashes, space, title = ""] = HEADING.exec(text) ?? [];
  if (hashes && (space || categoryIn(title))) {
    return { level: hashes.length, title: title.replace(/\s#+$/, ""), lineCount: 1 };
  }
  const underline = UNDERLINE.exec(texts[at + 1] ?? "")?.[1];
  if (!underline || followsBullet || BULLET.test(text) || BLOCK_START.test(text)) return undefined;
  return { level: underline.startsWith("=") ? 1 : 2, title: text, lineCount: 2 };
}

function sectionUnder(headings: readonly Heading[], end: number): Section {
  const at = headings.findLastIndex(({ title }) => categoryIn(title));
  const subheadings = headings.slice(at + 1).map(({ title }) => title.replace(/^[\s*_]+|[\s*_:]+$/g, ""));
  return { category: categoryIn(headings[at]?.title ?? ""), subheadings: subheadings.filter(Boolean), end };
}

/** Throws an InputError that names the line. */
export function outlineOf(markdown: string): Outline {
  const lines = markdown.match(/[^\r\n]*(?:\r\n?|\n)|[^\r\n]+/g) ?? [];
  const texts = lines.map((line) =>
    stripVTControlCharacters(line)
      .replace(/^\uFEFF/, "")
      .trimEnd(),
  );
  const conflict = texts.findIndex((text) => /^(<{7}|>{7}) /.test(text));
  if (conflict >= 0) throw new InputError(`Line ${conflict + 1}: resolve this merge conflict first.`);

  let section = sectionUnder([], lines.length);
  const outline: Outline = { lines, sections: [section], bullets: [], prose: [] };
  let headings: Heading[] = [];
  /** The bullets that a line may yet belong to, the outermost first. */
  let open: Bullet[] = [];
  let isInIndentedCode = false;
  let isFolded = false;
  for (let at = 0; at < texts.length; at++) {
    const text = texts[at] as string;
    if (!text) continue;
    const indent = indentOf(text);
    const around = open.filter((bullet) => indent >= indentOf(texts[bullet.lines[0] as number]) + 2);
    const followsBullet = open.at(-1)?.lines.at(-1) === at - 1;
    const isBullet = BULLET.test(text) && !DIVIDER.test(text);
    isInIndentedCode &&= indent >= CODE_INDENT;
    if (isInIndentedCode) continue;

    const end = endOfBlock(texts, at);
    const heading = end === undefined && around.length === 0 && headingAt(texts, at, followsBullet);
    const taken = Array.from({ length: (end ?? at) - at + 1 }, (_, offset) => at + offset);
    if (heading) {
      section.end = at;
      headings = [...headings.filter(({ level }) => level < heading.level), heading];
      section = sectionUnder(headings, lines.length);
      outline.sections.push(section);
      open = [];
      at += heading.lineCount - 1;
    } else if (isBullet) {
      const bullet = { section, lines: taken, children: [], isFolded };
      (around.at(-1)?.children ?? outline.bullets).push(bullet);
      open = [...around, bullet];
    } else if (!text.trimStart().startsWith("<!--")) {
      const isWrapped = followsBullet && end === undefined && !BLOCK_START.test(text) && !DIVIDER.test(text);
      if (!isWrapped) open = around;
      open.at(-1)?.lines.push(...taken);
      if (open.length === 0 && end === undefined) {
        isInIndentedCode = indent >= CODE_INDENT && !texts[at - 1] && !BLOCK_START.test(text);
        if (/<\/?details\b/i.test(text)) isFolded = !/<\/details/i.test(text);
        outline.prose.push(at);
      }
    }
    at = end ?? at;
  }
  return outline;
}
