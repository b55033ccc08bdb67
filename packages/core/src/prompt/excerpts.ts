import { type Exchange, failed } from "../history/actions.ts";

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

const LINE_NUMBER = /^ *\d+(?:: |\| |\t|:$)/;

/** The file's own text, without the line numbers, wrappers and paging notes that hosts add. */
export function fileTextOf(output: string): string {
  const lines = output.split("\n");
  const numbered = lines.filter((line) => LINE_NUMBER.test(line));
  const isNumbered = numbered.length > lines.length / 2 || /^<(?:path|file)>/.test(output);
  if (isNumbered) return numbered.map((line) => line.replace(LINE_NUMBER, "")).join("\n");
  return output.replace(/\n+\[[^\n]*\boffset=\d+[^\n]*\]\s*$/, "");
}

/** One file may be named by its absolute path and by a relative one. */
export function sameFile(a: string, b: string): boolean {
  const [short = "", long = ""] = [a, b]
    .map((path) => path.replaceAll("\\", "/").replace(/^\.\//, ""))
    .sort((x, y) => x.length - y.length);
  return short === long || (/^(\/|~|[A-Za-z]:)/.test(long) && long.endsWith(`/${short}`));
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
      if (!("path" in action) || !sameFile(action.path, path)) continue;
      if (action.kind === "edit") {
        for (const { oldText, newText, everywhere } of action.replacements) {
          const holders = oldText ? file.excerpts.filter(({ text }) => text.includes(oldText)) : [];
          for (const excerpt of holders)
            excerpt.text = excerpt.text[everywhere ? "replaceAll" : "replace"](oldText, () => newText);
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
