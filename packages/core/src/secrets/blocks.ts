// Secrets that are known by the lines around them. Each rule takes a text's lines, and hides its finds in place.

import { MARGIN } from "./assignments.ts";
import { isSecretsFile } from "./files.ts";
import { REDACTED } from "./mark.ts";
import { isHarmless } from "./secret-values.ts";

const LINE = new RegExp(`^(${MARGIN.source})([ \\t]*)(.*?)(\\r?)$`, "s");

interface Line {
  /** Its margin and its indentation. */
  lead: string;
  indent: number;
  text: string;
  end: string;
}

function partsOf(line = ""): Line {
  const [, margin = "", spaces = "", text = "", end = ""] = LINE.exec(line) ?? [];
  return { lead: margin + spaces, indent: spaces.length, text, end };
}

const hidden = ({ lead, text, end }: Line, keptChars = 0): string => lead + text.slice(0, keptChars) + REDACTED + end;

const BASE64_END = /(?<![A-Za-z\d+/])[A-Za-z\d+/]+={0,2}(?=(?:\\n)?["',; +]{0,4}\r?$)/;
const PEM_EDGE = /-----(BEGIN|END) ([A-Z\d ]{1,40})-----/;
const isFullRow = (row = ""): boolean => row.length >= 64 && row.length <= 77 && /[a-z]/.test(row) && /[A-Z]/.test(row);

/** A key's rows, where `tail`, `sed` or `grep` has taken its first line away or put a name before each. */
function hideKeyRows(lines: string[]): void {
  const rows = lines.map((line) => (PEM_EDGE.test(line) ? undefined : BASE64_END.exec(line)?.[0]));
  const isEdge = (index: number, edge: string): boolean => {
    const [, found, kind = ""] = PEM_EDGE.exec(lines[index] ?? "") ?? [];
    return found === edge && kind.includes("PRIVATE");
  };
  let isPublic = false;
  let isInKey = false;
  for (const [index, line] of lines.entries()) {
    const [, edge, kind = ""] = PEM_EDGE.exec(line) ?? [];
    if (edge) isPublic = edge === "BEGIN" && !kind.includes("PRIVATE");
    const row = rows[index];
    const beginsRun = isFullRow(row) && (isFullRow(rows[index + 1]) || isEdge(index + 2, "END"));
    const isLast: boolean = isInKey && (isFullRow(row) || /=$/.test(row ?? ""));
    const isFirst = isEdge(index - 1, "BEGIN") && (row?.length ?? 0) >= 16;
    isInKey = Boolean(row && !isPublic && (beginsRun || isFirst || isLast || isEdge(index + 1, "END")));
    if (isInKey) lines[index] = line.replace(BASE64_END, REDACTED);
  }
}

/** Calls `hide` for each line that is indented under one that `opens` a block. */
function inBlocks(
  lines: string[],
  opens: (text: string, index: number) => boolean,
  hide: (line: Line) => string,
): void {
  let depth = Infinity;
  for (const [index, whole] of lines.entries()) {
    const line = partsOf(whole);
    if (!line.text) continue;
    if (line.indent > depth) lines[index] = hide(line);
    else depth = opens(line.text, index) ? line.indent : Infinity;
  }
}

const SECRET_BLOCK = /(?:pass(?:word|wd|phrase)|secret|token|(?:api|private)[_-]?key): [|>][+-]?[ \t]*$/i;

function hideYamlBlocks(lines: string[]): void {
  inBlocks(
    lines,
    (text) => SECRET_BLOCK.test(text),
    (line) =>
      isHarmless(line.text) || line.text.startsWith("-----") ? line.lead + line.text + line.end : hidden(line),
  );
}

const KIND_SECRET = /\bkind\\?"?: ?\\?["']?Secret\b/;
const DATA_BLOCK = /^(?:- )?"?(?:data|stringData)"?:(?: ?\{)?\s*$/;
const INLINE_DATA = /(\b(?:data|stringData)\\?"?: ?\{)[^{}]+(?=\})/g;

/** `kubectl` prints the data before the kind, so a whole YAML document is judged at once. */
function hideKubernetesData(lines: string[]): void {
  let count = 0;
  const documentOf = lines.map((line) => (/^[^a-z]*---\s*$/.test(line) ? ++count : count));
  const secrets = new Set(documentOf.filter((_, index) => KIND_SECRET.test(lines[index] ?? "")));
  inBlocks(
    lines,
    (text, index) => secrets.has(documentOf[index] ?? 0) && DATA_BLOCK.test(text),
    (line) => {
      const [name = ""] = /^"?[\w.-]+"?: +/.exec(line.text) ?? [];
      const isSyntax = /^(?:\{\{|\$\{|[|>][+-]?$)/.test(line.text.slice(name.length));
      return isSyntax ? line.lead + line.text + line.end : hidden(line, name.length);
    },
  );
  for (const [index, line] of lines.entries()) {
    if (secrets.has(documentOf[index] ?? 0)) lines[index] = line.replace(INLINE_DATA, `$1${REDACTED}`);
  }
}

const SECURE_STRING = /type\W{1,20}SecureString\b|\tSecureString\t/i;
const PARAMETER_VALUE =
  /(\bvalue"?\s*[:=] *|--value[ =]|\tSecureString\t)(?:"(?:[^"\\]|\\.)+"(?=[\s,}]|$)|'[^']+'(?!\S)|\S+)/gi;
const PARAMETER_LINES = 4;

/** A parameter of AWS Systems Manager, whose value comes a few lines before or after its type. */
function hideSecureStrings(lines: string[]): void {
  const isType = lines.map((line) => SECURE_STRING.test(line));
  for (const [index, line] of lines.entries()) {
    const isNear = isType.slice(Math.max(0, index - PARAMETER_LINES), index + PARAMETER_LINES + 1).includes(true);
    if (isNear) lines[index] = line.replace(PARAMETER_VALUE, `$1${REDACTED}`);
  }
}

const SECRET_COLUMN = /^"?[\w ]{0,20}(?:password|secret|secret access key|token|api[ _]?key)"?$/i;
const HEADER = /^\uFEFF?"?[A-Za-z][\w -]{0,30}"?(?:,"?[A-Za-z][\w -]{0,30}"?)+$/;
const CELL = /(?<=^|,)(?:"(?:[^"]|"")*"(?=,|$)|[^,]*)/g;

/** The cells of a CSV file under a heading such as "Password". */
function hideColumns(lines: string[]): void {
  let isSecret: boolean[] = [];
  for (const [index, whole] of lines.entries()) {
    const { lead, text, end } = partsOf(whole);
    const cells = text.match(CELL) ?? [];
    if (isSecret.includes(true) && cells.length === isSecret.length) {
      lines[index] = lead + cells.map((cell, column) => (cell && isSecret[column] ? REDACTED : cell)).join(",") + end;
    } else isSecret = HEADER.test(text) ? cells.map((cell) => SECRET_COLUMN.test(cell)) : [];
  }
}

/** A match or its neighbour, as `grep` prints it. Without a line number, a dash may as well be part of the name. */
const GREP_LINE = /^((?:[A-Z]:)?[^\s:"'`(=]{1,300}?)(?:([:-])\d+\2|:(?=[^\s:]+[:=]))/;
/** How `git diff`, `head` and a host's search tool name the file whose lines follow, and what those look like. */
const SECTIONS: readonly [heading: RegExp, line: RegExp][] = [
  [/^diff --git \S+ b\/(.+)/, /^(?!--- |\+\+\+ )[ +-]|^@@ .*? @@ /],
  [/^==> (.+) <==/, /^/],
  [/^(\S{1,300}):\r?$/, /^ +Line \d+: /],
];
/** A background prompt is redacted whole, and goes on after a tool's output with the next entry. */
const END_OF_OUTPUT = /^(?:\[\d+\] |<\/transcript>)/;

/** Lines of a secrets file, in output that covers many files. */
function hideQuotedFiles(lines: string[]): void {
  let quoted: RegExp | undefined;
  for (const [index, line] of lines.entries()) {
    const section = SECTIONS.find(([heading]) => heading.test(line));
    if (section) {
      quoted = isSecretsFile(section[0].exec(line)?.[1]?.trim() ?? "") ? section[1] : undefined;
      continue;
    }
    if (END_OF_OUTPUT.test(line)) quoted = undefined;
    const [grepLead, path = ""] = GREP_LINE.exec(line) ?? [];
    const lead = /[./_]/.test(path) && isSecretsFile(path) ? grepLead : quoted?.exec(line)?.[0];
    if (lead !== undefined && line.slice(lead.length).trim()) lines[index] = lead + REDACTED;
  }
}

/** Each rule with a quick sign that it may find something, since most texts need none. */
const RULES: readonly [sign: RegExp, hide: (lines: string[]) => void][] = [
  [/PRIVATE KEY|\n(?<=[A-Za-z\d+/]{64}\r?\n)/, hideKeyRows],
  [/: [|>][+-]?[ \t]*\r?\n/, hideYamlBlocks],
  [KIND_SECRET, hideKubernetesData],
  [/SecureString/, hideSecureStrings],
  [/,(?:(?<=(?:password|secret|token|key)"?,)"?[a-z]|"?[a-z][\w ]{0,30}(?:word|cret|ken|key)"?\r?\n)/i, hideColumns],
  [/\n(?:diff --git |==> |[\w./\\-]{1,300}(?::|-\d+-))/, hideQuotedFiles],
];

export function redactBlocks(text: string): string {
  const fromLineStart = `\n${text}`;
  const due = RULES.filter(([sign]) => sign.test(fromLineStart));
  if (due.length === 0) return text;
  const lines = text.split("\n");
  for (const [, hide] of due) hide(lines);
  return lines.join("\n");
}
