import { stripVTControlCharacters } from "node:util";
import { memoised } from "../../basics/memo.ts";
import type { ToolCall } from "../../conversation/message.ts";
import { redact, redactInSteps } from "../../secrets/redact.ts";
import type { Database } from "../../store/driver.ts";
import { type Genre, genreOf, type NewPassage, readPassage } from "../../store/passages.ts";
import { opening, sliceWhole } from "../../text/clip.ts";
import { changesFiles, commandOf, filesOf } from "./calls.ts";
import { type Document, type Part, readDocument } from "./documents.ts";
import { changeTerm, dayTerm, genreTerm, monthTerm } from "./labels.ts";
import { termsOf } from "./terms.ts";

/**
 * Talk is cut to about a paragraph, which has one subject, and a memory is never cut. Longer passages of tool output
 * keep the index small. The sizes for talk and tools were tuned on one recorded coding session.
 */
const PASSAGE_CHARS: Record<Genre, number> = {
  memory: Infinity,
  note: 1000,
  compartment: 600,
  commit: 1000,
  user: 300,
  agent: 300,
  output: 1500,
  code: 1500,
};
const SUBJECT_CHARS = 120;
const LEADING_FOLDERS = /(?<!\S)(?:\w:)?(?:[\\/][^\\/\s]+)+(?=(?:[\\/][^\\/\s]+){4})/g;
const LEADING_CD = /^cd \S+ && /;

/** Where a passage that begins at `start` ends: at a line's end if it can, else between words. */
function passageEnd(text: string, start: number, chars: number): number {
  if (text.length - start <= chars * 1.25) return text.length;
  const window = sliceWhole(text, start, start + chars);
  const cut = ["\n", ". ", " ", ","].map((mark) => window.lastIndexOf(mark)).find((index) => index > chars / 3);
  return start + (cut === undefined ? window.length : cut + 1);
}

const subjectOfCall = memoised((call: ToolCall): string => {
  const command = commandOf(call)?.replace(LEADING_CD, "");
  return command ? opening(redact(stripVTControlCharacters(command)), SUBJECT_CHARS) : redact(filesOf(call).join(" "));
});

/** The files or the command that a part comes from, redacted. Its text seldom names them. */
export const subjectOf = ({ call }: Pick<Part, "call">): string => (call ? subjectOfCall(call) : "");

/** The same, with only the last few parts of an absolute path. */
export const briefSubjectOf = (part: Part): string =>
  part.call && commandOf(part.call) ? subjectOf(part) : subjectOf(part).replace(LEADING_FOLDERS, "…");

/** A passage without text, which lets a search tell that a file has changed since a hit. */
function changeMarks(db: Database, { ref, parts: [part], place, result }: Document, redacted: number): NewPassage[] {
  if (!result || result.isError || !part?.call || !changesFiles(result.tool)) return [];
  const terms = filesOf(part.call).map((path) => changeTerm(db, place.session, path));
  return [{ ref, start: 0, stop: 0, redacted, genre: "code", terms: terms.join(" "), size: 1 }];
}

/**
 * Offsets count through the document's parts, after redaction. It gives undefined where it has only paused, so that no
 * step is long.
 */
export function* passagesInSteps(db: Database, document: Document): Generator<NewPassage | undefined> {
  const { ref, parts, place } = document;
  const texts: string[] = [];
  for (const { text } of parts) texts.push(text && (yield* redactInSteps(text)));
  const redacted = Number(parts.some(({ text }, index) => text !== texts[index]));
  const dates = [dayTerm(place.timestamp), monthTerm(place.timestamp)];
  yield* changeMarks(db, document, redacted);
  let offset = 0;
  for (const [index, part] of parts.entries()) {
    const { genre } = part;
    const text = texts[index] as string;
    const shared = text && [...termsOf(subjectOf(part)), ...dates, genreTerm(genre)].join(" ");
    for (let start = 0, stop = 0; start < text.length; start = stop) {
      stop = passageEnd(text, start, PASSAGE_CHARS[genre]);
      const words = [...termsOf(text.slice(start, stop))];
      const terms = `${words.join(" ")} ${shared}`;
      const passage = { ref, start: offset + start, stop: offset + stop, redacted, genre, terms, size: words.length };
      yield words.length > 0 ? passage : undefined;
    }
    offset += text.length;
  }
}

export const passagesOf = (db: Database, document: Document): NewPassage[] =>
  [...passagesInSteps(db, document)].filter((passage) => passage !== undefined);

export interface OpenPassage extends Document {
  /** The same for all passages of a document. */
  key: string;
  genre: Genre;
  start: number;
  /** Redacted, as is `part`. */
  text: string;
  /** The part that it is cut from. */
  part: Part;
  /** Whether the part goes on before it, and after it. */
  isCut: { before: boolean; after: boolean };
}

export type ReadPassage = (id: number) => OpenPassage | undefined;

/** The last part that begins at or before an offset. */
function partAt(parts: readonly Part[], offset: number): { part?: Part; partStart: number } {
  let partStart = 0;
  for (const part of parts.slice(0, -1)) {
    if (offset < partStart + part.text.length) return { part, partStart };
    partStart += part.text.length;
  }
  return { part: parts.at(-1), partStart };
}

/** Reads passages back, and each document only once. */
export function passageReader(db: Database): ReadPassage {
  const read = new Map<string, Document>();
  return (id) => {
    const passage = readPassage(db, id);
    if (!passage) return undefined;
    const { origin, ref, start, stop, redacted } = passage;
    const key = `${origin} ${ref}`;
    const document = read.get(key) ?? readDocument(db, origin, ref);
    if (!document) return undefined;
    if (redacted && !read.has(key)) for (const part of document.parts) part.text = redact(part.text);
    read.set(key, document);
    const { part, partStart } = partAt(document.parts, start);
    if (!part) return undefined;
    const text = part.text.slice(start - partStart, stop - partStart);
    const isCut = { before: start > partStart, after: stop < partStart + part.text.length };
    return { key, genre: genreOf(id), start, text, part, isCut, ...document };
  };
}
