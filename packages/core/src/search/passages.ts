import type { Database } from "../store/driver.ts";
import { type Kind, type NewPassage, ORIGIN, readPassage } from "../store/passages.ts";
import { sliceWhole } from "../text/clip.ts";
import { redact } from "../text/redact.ts";
import { dateTerms } from "./dates.ts";
import { type Document, ORIGINS } from "./origins.ts";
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

const safeParts = ({ parts }: Document): Promise<{ kind: Kind; text: string }[]> =>
  Promise.all(parts.map(async ({ kind, text }) => ({ kind, text: await redact(text) })));

/** Offsets count through the document's parts, after redaction. */
export async function* passagesOf(document: Document, origin: number, ref: number): AsyncGenerator<NewPassage> {
  const parts = await safeParts(document);
  const redacted = Number(parts.some(({ text }, index) => text !== document.parts[index]?.text));
  const dates = dateTerms(document.timestamp);
  let offset = 0;
  for (const { kind, text } of parts) {
    for (let start = 0, stop = 0; start < text.length; start = stop) {
      stop = passageEnd(text, start, kind === "tool" ? TOOL_CHARS : PROSE_CHARS);
      const terms = [...termsOf(text.slice(start, stop))];
      const size = terms.length;
      terms.push(...dates);
      if (size > 0) yield { origin, ref, start: offset + start, stop: offset + stop, redacted, kind, terms, size };
    }
    offset += text.length;
  }
}

export interface OpenPassage {
  document: Document;
  /** The same for all passages of a document. */
  key: string;
  start: number;
  /** Redacted. */
  text: string;
}

/** Reads passages back, and each document only once. */
export function passageReader(db: Database): (id: number) => Promise<OpenPassage | undefined> {
  const read = new Map<string, { document: Document; text: string }>();
  return async (id) => {
    const passage = readPassage(db, id);
    if (!passage) return undefined;
    const key = `${passage.origin} ${passage.ref}`;
    let whole = read.get(key);
    if (!whole) {
      const document = ORIGINS.find(({ table }) => ORIGIN[table] === passage.origin)?.read(db, passage.ref);
      if (!document) return undefined;
      const parts = passage.redacted ? await safeParts(document) : document.parts;
      whole = { document, text: parts.map(({ text }) => text).join("") };
      read.set(key, whole);
    }
    return { document: whole.document, key, start: passage.start, text: whole.text.slice(passage.start, passage.stop) };
  };
}
