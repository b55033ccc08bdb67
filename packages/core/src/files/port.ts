import { homedir } from "node:os";
import { resolve } from "node:path";
import { shortHash } from "../basics/hash.ts";
import { within } from "./project-file.ts";

/** One version of a file, with plain line ends. */
export interface FileText {
  text: string;
  hash: string;
  /** When it last changed, in milliseconds. */
  changedAt: number;
}

/** A closed file may not be read or cannot be: it holds secrets, lies outside the project, or is not text. */
export type Found = FileText | "missing" | "closed";

/** A file or folder that is not as the last commit has it. */
export interface Uncommitted {
  name: string;
  kind: "new" | "changed" | "deleted" | "ignored";
  /** Its name in the last commit, if git knows that it was moved. */
  from?: string;
}

/** The project's files as they are now. Names are spelt as `nameOf` spells them. */
export interface Files {
  /** Returns the same object for as long as the file's text is the same. */
  look(name: string): Found;
  /** Covers at least `names`. Undefined where git cannot say. */
  uncommitted(names: readonly string[]): Uncommitted[] | undefined;
}

export const fileText = (text: string, changedAt: number): FileText => ({ text, changedAt, hash: shortHash(text) });

export const isText = (found: Found): found is FileText => typeof found !== "string";

export const versionOf = (found: Found): string => (isText(found) ? found.hash : found);

/** Agents spell one file in many ways. Our name for it is relative if it lies in `directory`, and absolute if not. */
export function nameOf(path: string, directory: string): string {
  const plain = path.replace(/^~(?=[\\/])/, () => homedir());
  const absolute = resolve(directory, plain);
  return within(directory, absolute) || absolute;
}
