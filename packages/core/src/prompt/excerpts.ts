import { type Exchange, failed, withPlainLineEnds } from "../history/actions.ts";

/** A stretch of a file as history last showed it. */
export interface Excerpt {
  text: string;
  tag: number;
}

/** A place where the agent looked or worked. */
export interface Touch extends Excerpt {
  kind: "read" | "edit" | "write";
}

export interface KnownFile {
  path: string;
  /** Oldest first. */
  excerpts: Excerpt[];
  touches: Touch[];
}

const LINE_NUMBER = /^(?: *\d+(?:: |\| |:$)| +\d+\t)/;
const PAGING_NOTE = /\n\n?\[[^\n]{0,300}\boffset=\d+[^\n]{0,300}\]\s*$/;
/** Each read and edit is matched against them all. */
const MOST_EXCERPTS = 60;

/** The file's own text, without the line numbers, wrappers and paging notes that hosts add. */
export function fileTextOf(output: string): string {
  const text = withPlainLineEnds(output);
  const lines = text.split("\n");
  const numbered = lines.filter((line) => LINE_NUMBER.test(line));
  const first = Number.parseInt(numbered[0] ?? "", 10);
  const counts = numbered.every((line, index) => Number.parseInt(line, 10) === first + index);
  const isNumbered = (counts && numbered.length > lines.length / 2) || /^<(?:path|file)>/.test(text);
  return isNumbered ? numbered.map((line) => line.replace(LINE_NUMBER, "")).join("\n") : text.replace(PAGING_NOTE, "");
}

function read(file: KnownFile, seen: Excerpt): void {
  if (file.excerpts.some(({ text }) => text.includes(seen.text))) return;
  file.excerpts = [...file.excerpts.filter(({ text }) => !seen.text.includes(text)), seen];
}

/** Replays the reads, edits and writes of one file. It is built from history, never from disk. */
export function knownFile(path: string, exchanges: readonly Exchange[]): KnownFile {
  const file: KnownFile = { path, excerpts: [], touches: [] };
  for (const exchange of exchanges) {
    if (!exchange.result || failed(exchange)) continue;
    const { tag } = exchange.result;
    for (const action of exchange.actions) {
      if (!("path" in action) || action.path !== path) continue;
      file.excerpts = file.excerpts.slice(-MOST_EXCERPTS);
      if (action.kind === "edit") {
        for (const { oldText, newText, everywhere } of action.replacements) {
          const holders = oldText ? file.excerpts.filter(({ text }) => text.includes(oldText)) : [];
          for (const excerpt of holders) {
            excerpt.text = excerpt.text[everywhere ? "replaceAll" : "replace"](oldText, () => newText);
          }
          if (holders.length === 0 && newText) file.excerpts.push({ text: newText, tag });
          file.touches.push({ kind: "edit", text: newText, tag });
        }
        continue;
      }
      const text = action.kind === "write" ? action.text : fileTextOf(exchange.result.message.text);
      if (action.kind === "write") file.excerpts = [];
      if (text) read(file, { text, tag });
      file.touches.push({ kind: action.kind, text, tag });
    }
  }
  return file;
}

/** The lines that tell one piece of code from another. */
export const tellingLines = (text: string): string[] =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => line.length >= 10);

export const shareIn = (lines: readonly string[], known: ReadonlySet<string>): number =>
  lines.filter((line) => known.has(line)).length / Math.max(1, lines.length);
