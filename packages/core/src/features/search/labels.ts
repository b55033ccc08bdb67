// Terms that say what a passage is, as against the words that it holds. No word gives a term that begins with `@`.
import { resolve } from "node:path";
import { shortHash } from "../../basics/hash.ts";
import { readSessionFolder } from "../../store/documents.ts";
import type { Database } from "../../store/driver.ts";
import type { Genre } from "../../store/passages.ts";
import { formatDate } from "../../text/format.ts";

export const genreTerm = (genre: Genre): string => `@${genre}`;

export const dayTerm = (timeMs: number): string => `@${formatDate(timeMs).replaceAll("-", "")}`;
export const monthTerm = (timeMs: number): string => dayTerm(timeMs).slice(0, -2);

/** Borne by the result of a call that changed the file. */
export function changeTerm(db: Database, sessionId: string | undefined, path: string): string {
  const folder = (sessionId && readSessionFolder(db, sessionId)) || "/";
  return `@changed${shortHash(resolve(folder, path)).replace(/[-_]/g, "")}`;
}
