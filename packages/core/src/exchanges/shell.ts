import { isAbsolute, join } from "node:path";

/** What a command line tells of its output and exit status. It is read roughly, and in doubt claims less. */
export interface CommandLine {
  /** An exit status of 0 vouches for all of it. A pipe, `;`, `||` or `&` hides that of what came before. */
  showsStatus: boolean;
  /** It does several things, of which some may have worked though another failed. */
  hasParts: boolean;
  /** It only looks things up, so the word "error" in its output is not news of an error. */
  onlyLooks: boolean;
  /** Its output may hold the text of a file. */
  printsFiles: boolean;
  /** Its last program exits with 1 to answer "no". */
  endsInQuestion: boolean;
  /** That program is a search, and nothing before it can have set the status. */
  endsInSearch: boolean;
}

const HERE_DOCUMENT = /<<-?\s*(["']?)(\w+)\1(.*)\n[\s\S]*?^\s*\2$/gm;
const QUOTED_OR_COMMENT = /\\[\s\S]|'[^']*'|"(?:[^"\\]|\\[\s\S])*"|(?<!\S)#.*/g;
const REDIRECTION = /\d?>&[\d-]|&>/g;
const OPERATOR = /(&&|\|\||\|&?|[;&\n])\s*/;
/** What may stand before a program's name. */
const PRELUDE = /^(?:[({!]\s*|\w+=\S*\s+|(?:do|then|else|if|time|sudo|env|xargs(?: -\S+)*|timeout \S+)\s+)*(?:\S*\/)?/;

const program = (names: string): RegExp => new RegExp(`^(?:${names})(?![\\w.-])`, "i");
const git = (verbs: string): string => `git (?:-[Cc] \\S+ |--\\S+ )*(?:${verbs})`;
const SEARCHES = `[efz]?grep|rg|ag|ack|${git("grep")}`;
const SEARCH = program(SEARCHES);
const QUESTION = program(`${SEARCHES}|diff|cmp|test|\\[+|which|command -v|pgrep|${git("diff")}`);
const FILE_PRINTER = program(
  `${SEARCHES}|z?cat(?! *[<>])|bat|tac|nl|head|tail|less|more|sed(?! -i)|awk|cut|sort|uniq|jq|yq|diff|type|get-content|select-string|${git("diff|show|blame|cat-file|log(?= .*(?:-p|-L|--patch))")}`,
);
const LISTER = program(`ls|find(?!.* -(?:exec|delete))|fd|tree|wc|du|stat|pwd|which|${git("status|log|ls-files")}`);
/** Inside another command, as in `ssh host "cat file"`. */
const NESTED_PRINTER = /\b(?:cat|sed -n) +[^\s<>|]|\bfind .* -exec /;
const SCAFFOLD = program("cd|echo|printf|for|done|fi|true");

/** Stands for a piece of quoted text, by its number, so that no operator or program is seen inside it. */
const MASK = /\uE000(\d+)\uE001/g;

interface Parsed {
  /** The programs of each pipeline, with their arguments. Quoted text is masked. */
  pipelines: string[][];
  operators: string[];
  /** A program's arguments as it gets them, without quotes. */
  argumentsOf(words: string): string[];
}

function parse(command: string): Parsed {
  const quoted: string[] = [];
  const mask = (text: string): string => {
    quoted.push(
      // A backslash before a letter is most likely part of a Windows path.
      text.startsWith("\\") ? text.replace(/^\\(?=[^\w.])/, "") : text.slice(1, -1),
    );
    return `\uE000${quoted.length - 1}\uE001`;
  };
  const bare = command
    .replace(HERE_DOCUMENT, "$3")
    .replace(QUOTED_OR_COMMENT, (text) => (/^(#|\\\n)/.test(text) ? "" : mask(text)))
    .replace(REDIRECTION, "")
    .trim();
  const pipelines: string[][] = [];
  const operators: string[] = [];
  for (const [index, piece] of bare.split(OPERATOR).entries()) {
    const words = piece.trim().replace(PRELUDE, "");
    if (index % 2 === 1) operators.push(piece);
    else if (/^\|&?$/.test(operators.at(-1) ?? "")) pipelines.at(-1)?.push(words);
    else if (words) pipelines.push([words]);
  }
  const unmasked = (word: string): string => word.replace(MASK, (_, index) => quoted[Number(index)] ?? "");
  return { pipelines, operators, argumentsOf: (words) => words.split(/\s+/).slice(1).map(unmasked) };
}

export function readCommand(command: string): CommandLine {
  const { pipelines, operators } = parse(command);
  const working = pipelines.filter(([first = ""]) => !SCAFFOLD.test(first));
  const sources = working.map(([first = ""]) => first);
  const looks = (words: string): boolean => !/(?<!2)>/.test(words) && (FILE_PRINTER.test(words) || LISTER.test(words));
  const last = pipelines.at(-1)?.at(-1) ?? "";
  // `find | xargs cat` prints files, but `npm test | tail` does not.
  const printsFiles = ([first = "", ...rest]: string[]): boolean =>
    FILE_PRINTER.test(first) || (/\bxargs\b/.test(command) && rest.some((words) => FILE_PRINTER.test(words)));
  return {
    showsStatus: operators.every((operator) => operator === "&&"),
    hasParts: working.length > 1,
    onlyLooks: working.length > 0 && working.flat().every(looks),
    printsFiles: working.some(printsFiles) || NESTED_PRINTER.test(command),
    endsInQuestion: QUESTION.test(last),
    endsInSearch: SEARCH.test(last) && (working.length <= 1 || sources.every(looks)),
  };
}

/** Longer commands are scripts, or carry a file's text. */
const MOST_COMMAND_CHARS = 1000;
const PRINTS_AS_IS = /^(?:cat|head|tail|sed -n) (?!.*[<>])/;

/** The paths that each run of a program is given, after any `cd` on the way. They are only leads, to check against the disk. */
function pathsGivenTo(wanted: RegExp, command: string): string[][] {
  if (command.length > MOST_COMMAND_CHARS) return [];
  const { pipelines, argumentsOf } = parse(command);
  let folder = "";
  const inFolder = (path: string): string => (isAbsolute(path) || path.startsWith("~") ? path : join(folder, path));
  return pipelines.flat().flatMap((words) => {
    if (/^cd(?!\S)/.test(words)) folder = inFolder(argumentsOf(words)[0] ?? "~");
    if (!wanted.test(words)) return [];
    const paths = argumentsOf(words.replace(/^git /, "")).filter((word) => !word.startsWith("-"));
    return [paths.map(inFolder)];
  });
}

export function filesPrintedBy(command: string): string[] {
  if (!/\b(?:cat|head|tail|sed) /.test(command)) return [];
  return pathsGivenTo(PRINTS_AS_IS, command)
    .flat()
    .filter((path) => /^[^*?$,]*\.[a-z]\w*$/i.test(path));
}

/** For each `mv`, its sources and then its target. */
export const pathsMovedBy = (command: string): string[][] =>
  command.includes("mv ") ? pathsGivenTo(/^(?:git )?mv /, command) : [];

/** These print a file in another form, or run a script that may. */
const DECODER = program("base64|xxd|od|hexdump|strings|openssl|paste|column|tr|rev|gc|dotenv (?:list|get)");
/** Their first argument is a pattern or a script, which may look like a file's name, as `process.env` does. */
const TAKES_PATTERN = program(`${SEARCHES}|sed|awk|jq|yq`);
const RUNS_ANOTHER = program(
  "ssh|(?:ba|z)?sh|docker|podman|kubectl|find|for|while|python3?|node|ruby|perl|echo|printf",
);
const PRINTS_INSIDE = /\b(?:cat|head|tail|grep|sed|base64|open|readFile\w*)\b|\$\(</;

/** A method such as `.envPrefix(` is no file. */
const wordsInScript = (script: string): string[] => script.replace(/\.\w+\(/g, "(").split(/[\s"'<;|&(),]+/);

/** Every word that may name a file whose text a command prints. In doubt it names more. */
export function filesShownBy(command: string): string[] {
  const { pipelines, argumentsOf } = parse(command);
  return pipelines.flat().flatMap((words) => {
    const all = argumentsOf(words.replace(/^git /, "").replace(/>+ *\S+/g, ""));
    const passesOn = RUNS_ANOTHER.test(words) || /\bxargs\b/.test(command);
    if (passesOn && PRINTS_INSIDE.test(command)) return all.flatMap(wordsInScript);
    if (!FILE_PRINTER.test(words) && !DECODER.test(words) && !words.includes("< ")) return [];
    const named = all.filter((word) => !/^(?:-|\d+$)/.test(word)).slice(TAKES_PATTERN.test(words) ? 1 : 0);
    // As in `git show HEAD:.env` and `(cat <.env)`.
    return named.map((word) => word.replace(/^.*[:<]|\)+$/g, ""));
  });
}
