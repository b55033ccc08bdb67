// Which files a shell command may be about. These are only leads: what they name is checked against the disk.
import { isAbsolute, join } from "node:path";

/** Longer commands are scripts, or carry a file's text. */
const MOST_COMMAND_CHARS = 1000;
const WORD_OR_SEPARATOR = /(?:"[^"]*"|'[^']*'|[^\s;|&"'])+|[;|&\n]+/g;

/** The paths that are given to `program` anywhere in a command line, after any `cd` on the way. */
function pathsGivenTo(program: RegExp, commandLine: string): string[] {
  if (commandLine.length > MOST_COMMAND_CHARS) return [];
  const commands: string[][] = [[]];
  for (const token of commandLine.match(WORD_OR_SEPARATOR) ?? []) {
    if (/^[;|&\n]/.test(token)) commands.push([]);
    else commands.at(-1)?.push(token.replace(/["']/g, ""));
  }
  let folder = "";
  const inFolder = (path: string): string => (isAbsolute(path) || path.startsWith("~") ? path : join(folder, path));
  return commands.flatMap((words) => {
    if (words[0] === "cd") folder = inFolder(words[1] ?? "~");
    if (!program.test(words.join(" "))) return [];
    return words.filter((word, index) => index > 0 && !word.startsWith("-")).map(inFolder);
  });
}

const PRINTS = /^(?:cat|head|tail|sed -n) (?!.*[<>])/;

export function filesPrintedBy(command: string): string[] {
  if (!/\b(?:cat|head|tail|sed) /.test(command)) return [];
  return pathsGivenTo(PRINTS, command).filter((path) => /^[^*?$,]*\.[a-z]\w*$/i.test(path));
}

export const pathsMovedBy = (command: string): string[] =>
  command.includes("mv ") ? pathsGivenTo(/^(?:git )?mv /, command) : [];
