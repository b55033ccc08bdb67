/** What a command line tells of its output and exit status. It is read roughly, and in doubt claims less. */
export interface CommandLine {
  /** An exit status of 0 vouches for all of it. A pipe, `;`, `||` or `&` hides that of what came before. */
  showsStatus: boolean;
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

/** The programs of each pipeline, with their arguments, and the operators between them. */
function split(command: string): { pipelines: string[][]; operators: string[] } {
  const bare = command
    .replace(HERE_DOCUMENT, "$3")
    .replace(QUOTED_OR_COMMENT, (text) => (/^(#|\\\n)/.test(text) ? "" : "_"))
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
  return { pipelines, operators };
}

export function readCommand(command: string): CommandLine {
  const { pipelines, operators } = split(command);
  const working = pipelines.filter(([first = ""]) => !SCAFFOLD.test(first));
  const sources = working.map(([first = ""]) => first);
  const looks = (words: string): boolean => !/(?<!2)>/.test(words) && (FILE_PRINTER.test(words) || LISTER.test(words));
  const last = pipelines.at(-1)?.at(-1) ?? "";
  // `find | xargs cat` prints files, but `npm test | tail` does not.
  const printsFiles = ([first = "", ...rest]: string[]): boolean =>
    FILE_PRINTER.test(first) || (/\bxargs\b/.test(command) && rest.some((words) => FILE_PRINTER.test(words)));
  return {
    showsStatus: operators.every((operator) => operator === "&&"),
    onlyLooks: working.length > 0 && working.flat().every(looks),
    printsFiles: working.some(printsFiles) || NESTED_PRINTER.test(command),
    endsInQuestion: QUESTION.test(last),
    endsInSearch: SEARCH.test(last) && (working.length <= 1 || sources.every(looks)),
  };
}
