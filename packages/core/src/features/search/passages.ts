import { redact } from "../../secrets/redact.ts";
import type { Database } from "../../store/driver.ts";
import { type NewPassage, readPassage } from "../../store/passages.ts";
import { sliceWhole } from "../../text/clip.ts";
import { dateTerms } from "./dates.ts";
import { type Document, readDocument } from "./documents.ts";
import { termsOf } from "./terms.ts";

/** Prose is cut to what an embedding model reads whole. Longer passages of tool output keep the index small. */
const PROSE_CHARS = 1000;
const TOOL_CHARS = 3000;

/** Where a passage that begins at `start` ends: at a line's end if it can, else between words. */
function passageEnd(text: string, start: number, chars: number): number {
  if (text.length - start <= chars * 1.25) return text.length;
  const window = sliceWhole(text, start, start + chars);
  const cut = ["\n", ". ", " ", ","].map((mark) => window.lastIndexOf(mark)).find((index) => index > chars / 3);
  return start + (cut === undefined ? window.length : cut + 1);
}

const safeTexts = ({ parts }: Document): string[] => parts.map(({ text }) => text && redact(text));

/** Offsets count through the document's parts, after redaction. */
export function passagesOf(document: Document): NewPassage[] {
  const { ref, parts, place } = document;
  const texts = safeTexts(document);
  const redacted = Number(parts.some(({ text }, index) => text !== texts[index]));
  const dates = dateTerms(place.timestamp).join(" ");
  const passages: NewPassage[] = [];
  let offset = 0;
  for (const [index, { kind }] of parts.entries()) {
    const text = texts[index] as string;
    for (let start = 0, stop = 0; start < text.length; start = stop) {
      stop = passageEnd(text, start, kind === "tool" ? TOOL_CHARS : PROSE_CHARS);
      const words = [...termsOf(text.slice(start, stop))];
      if (words.length === 0) continue;
      const terms = `${words.join(" ")} ${dates}`;
      passages.push({ ref, start: offset + start, stop: offset + stop, redacted, kind, terms, size: words.length });
    }
    offset += text.length;
  }
  return passages;
}

export interface OpenPassage extends Document {
  /** The same for all passages of a document. */
  key: string;
  start: number;
  /** Redacted. */
  text: string;
}

/** Reads passages back, and each document only once. */
export function passageReader(db: Database): (id: number) => OpenPassage | undefined {
  const read = new Map<string, Document & { text: string }>();
  return (id) => {
    const passage = readPassage(db, id);
    if (!passage) return undefined;
    const { origin, ref, start, stop, redacted } = passage;
    const key = `${origin} ${ref}`;
    const document = !read.has(key) && readDocument(db, origin, ref);
    if (document) {
      const texts = redacted ? safeTexts(document) : document.parts.map(({ text }) => text);
      read.set(key, { ...document, text: texts.join("") });
    }
    const whole = read.get(key);
    return whole && { ...whole, key, start, text: whole.text.slice(start, stop) };
  };
}
