/** A value given to a name that ends in "password", "token", "key" or the like. */
export interface Assignment {
  name: string;
  value: string;
  /** Where the value begins in the text. */
  start: number;
  /**
   * - `literal`: quotes, an env file or a flag rule out a variable.
   * - `line`: it is bare and ends its line, as in YAML or INI.
   * - `code`: it is bare, and may well be a variable.
   * - `loose`: it only stands next to the name, as any word might.
   */
  syntax: "literal" | "line" | "code" | "loose";
  /** All that the value is if its quotes, brackets and commas are only characters of a password. */
  widest: { value: string; start: number };
  /** The name begins its line, and the widest value ends it. */
  fillsLine: boolean;
  /** A space comes before the value, as it does not in minified code. */
  isSpaced: boolean;
}

/** What a host, `grep` or `diff` puts before a file's line. */
export const MARGIN = /(?:[\w./-]{1,200}?[:-]\d+[:-]| {0,8}(?:Line )?\d+(?:[:|] |[\t→])|\d+[:-]|[+-](?![ -]\w))?/;

export const anyOf = (...patterns: RegExp[]): string => `(?:${patterns.map(({ source }) => source).join("|")})`;

const SECRET_NAME =
  /(?:pass(?:word|wd|phrase)?|pwd|(?<![a-z])pw|psk|salt|secret|token|credentials?|auth(?:orization)?|key|identified by)(?:[_-]?(?:base|data|value|prod|production|staging|live|dev|test|admin|old|new|\d))?/;
/** What follows may say whose it is, as in PASSWORD_DB, or only describe it, as in PASSWORD_FILE. */
const QUALIFIED_NAME =
  /(?:passw(?:or)?d|secret)_(?!(?:[a-z]{1,20}_){0,3}(?:file|path|dir|name|id|arn|ref|length|min|max|ttl|timeout|rounds|policy|type|hasher|algorithm|manager|backend|provider|store)s?(?![a-z]))\w{1,30}/;
const OPERATOR =
  /(?:\\?["']|\*\*|\[)?\]?[ \t]{0,20}(?::=|=>|(?::? ?&?\bstr(?:ing)?(?: \| None)? ?|\?)?=(?!==?[\s"']|==[\w(!])|:(?!:)(?:\*\*(?= ))?)[ \t]{0,20}/;
/** A string's prefix, a wrapper, or the variable that the string is a fallback for. */
const BEFORE_QUOTE = /(?:[bru@]|SecretStr\(|[\w.]{1,60} (?:\|\||\?\?) )(?=["'])/;
const SEPARATOR = anyOf(
  /: [|>]-?[ \t]*\r?\n(?:[ \d]{1,8}[:|→\t])?[ \t]{1,40}/, // a YAML block
  new RegExp(`${anyOf(OPERATOR)}${anyOf(BEFORE_QUOTE)}?`),
  /(?<pair>[^a-z]{1,40}value\\?["']?[:=] ?)/, // name: …, value: …
  /(?<=--[a-z-]{5,30}) |>(?=[^<\s]{1,200}<\/)/, // a flag or an XML element
  /(?<argument>(?<=\(["'][\w-]{1,60})["'], ?|(?<=\bset\w{3,30})\()(?=["'])/, // define("NAME", "…"), setName("…")
  /(?<words> is:? |(?: for \S{1,40}| \d): |[ \t]{1,20}(?:\| )?)/, // prose, tables, netrc and SQL
);
const VALUE = anyOf(
  /\\"(?:(?!\\").){1,500}\\"|"(?:[^"\\\n]|\\.){1,500}"|'(?:[^'\n]|''){1,500}'|`[^`\n]{1,500}`/,
  /(?:\\?["'])?(?:[^\s"'`\\<]|<(?![/a-z]{1,30}>)|\\(?![nrt"'])){1,500}/,
  /(?=\S)/,
);
/** The value is only looked at, since a harmless one may hold another assignment, as a URL's query does. */
const ASSIGNMENT = new RegExp(
  `(${SECRET_NAME.source}|(?<qualified>${QUALIFIED_NAME.source}(?<!${SECRET_NAME.source})))(?<separator>${SEPARATOR})(?=(?<written>${VALUE}))`,
  "gi",
);
/** Of a longer value only the start is judged. */
const JUDGED_CHARS = 500;
const REST_OF_LONG_VALUE = /[^\s"'`\\<]*/y;
const LEAD_CHARS = 240;
const OPENS_LINE = new RegExp(`^${MARGIN.source}[ \\t]*(?:- |# ?|export |ENV |set )?[\\w.-]*$`);
/** What follows a closing quote, as against a quote that is one more character of a password. */
const ENDS_SETTING = /^[,;)}\]"]*(?:\s|\\n|$)|^ ?\/?>\s*$|^"?\}[,\]]/;
const ENDS_STRING = /^(?![\w#$%@^~=({[-]|['"`]\w)/;
const CLOSED_STRING = /(?<!\w)(["'`])(?:(?!\1)[^\\]|\\.)*\1/g;
/** After `NAME=value`, these are not more of the value. */
const COMMAND_OR_SETTING =
  /^\S+\s+(?:\w+=|[&|;\\]|\.{0,2}\/|(?:np[mx]|pnpm|yarn|bun|node|python3?|make|cargo|go|docker|psql|mysql|(?:ba)?sh)\b|.* --?[a-z])/;

export const assignmentsIn = (text: string): Iterable<Assignment> =>
  text.matchAll(ASSIGNMENT).map((match) => readAssignment(text, match));

export function endOf({ start, value }: Assignment["widest"], text: string): number {
  const end = start + value.length;
  if (value.length < JUDGED_CHARS) return end;
  REST_OF_LONG_VALUE.lastIndex = end;
  return end + (REST_OF_LONG_VALUE.exec(text)?.[0].length ?? 0);
}

function readAssignment(text: string, match: RegExpExecArray): Assignment {
  const [lead, keyword = ""] = match;
  const { separator = "", written = "", qualified, pair, argument, words } = match.groups ?? {};
  const before = text.slice(Math.max(0, match.index - 40), match.index);
  const [, edge = "", nameStart = ""] = /(^|[^\w-])((?:api |access )?[\w-]*)$/i.exec(before) ?? [];
  const name = nameStart + keyword;
  const quote = /^(?:\\"|["'`])/.exec(written)?.[0] ?? "";
  const start = match.index + lead.length + quote.length;
  const isUpperCase = name === name.toUpperCase();
  // Hosts put a number before each line of a file.
  const startsLine = /(?:^|\n)(?: *\d+(?:: |\t))?[\w-]*$/.test(before);
  // As in an env file, a properties file, a query or a connection string.
  const isSetting = /^=>?$/.test(separator) && (isUpperCase || startsLine || /[?&;]/.test(edge));
  const value = unwrap(written, quote, isSetting);
  const endsLine = /^[ \t]*(?:[\r\n#]|\\[rn]|$)/.test(text.slice(start + value.length, start + value.length + 20));

  const syntaxOf = (): Assignment["syntax"] => {
    if (argument || (words && !(isUpperCase && quote))) return "loose";
    // Outside an environment such a name is more often a variable's or a message's.
    if (qualified && !(isUpperCase && /^[=:]/.test(separator))) return "loose";
    if (quote || isSetting || pair || name.startsWith("--") || /^[ >]$|\n/.test(separator)) return "literal";
    return endsLine && (startsLine || separator !== " = ") ? "line" : "code";
  };
  const isSpaced = separator.endsWith(" ");
  return { name, value, start, syntax: syntaxOf(), isSpaced, ...widestOf(text, match, { name, edge, quote }) };
}

/** Reads the same match again, taking no character of the value for syntax unless it has to be. */
function widestOf(
  text: string,
  match: RegExpExecArray,
  { name, edge, quote }: { name: string; edge: string; quote: string },
): Pick<Assignment, "widest" | "fillsLine"> {
  const { separator = "", written = "", pair, words } = match.groups ?? {};
  const writtenAt = match.index + match[0].length;
  const lineLead = lineBefore(text, match.index);
  const isFlag = name.startsWith("--");
  const opensLine = !isFlag && OPENS_LINE.test(lineLead);
  const isEnv = name === name.toUpperCase() && /^=\S*$/.test(separator);

  const isQuoted = quote && written.length > quote.length && written.endsWith(quote);
  const afterQuote = text.slice(writtenAt + written.length).slice(0, 20);
  if (isQuoted && (opensLine || isEnv || pair ? ENDS_SETTING : ENDS_STRING).test(afterQuote)) {
    const value = written.slice(quote.length, -quote.length);
    return { widest: { value, start: writtenAt + quote.length }, fillsLine: false };
  }

  // The value may begin with what looks like more of an operator, or like a string's prefix.
  const hasBareSign =
    isEnv || ((isFlag || opensLine) && /^[ =]\S+$/.test(separator) && (isFlag || separator[0] === "="));
  const prefixChars = quote && /[\s:=][bru@]$/i.test(separator) ? 1 : 0;
  const start = writtenAt - (hasBareSign ? separator.length - 1 : prefixChars);
  const rest = /.*/.exec(text.slice(start, start + JUDGED_CHARS))?.[0] ?? "";
  const line = rest.replace(/\s#.*/, "").trimEnd();
  const fillsLine = pair ? separator.includes("\n") : opensLine && !words && !(isEnv && COMMAND_OR_SETTING.test(line));
  const value = fillsLine && line ? line : wordIn(rest, separator, edge, lineLead + match[0]);
  return { widest: { value, start }, fillsLine };
}

function lineBefore(text: string, index: number): string {
  const before = text.slice(Math.max(0, index - LEAD_CHARS), index);
  return before.slice(before.lastIndexOf("\n") + 1);
}

/** A value in the middle of a line ends at a space, or with the element, string or query that it is in. */
function wordIn(rest: string, separator: string, edge: string, lead: string): string {
  const [word = ""] = rest.split(separator === ">" ? "</" : /\s/, 1);
  const openQuote = /(?<![\w\\])["'`]/.exec(lead.replace(CLOSED_STRING, ""))?.[0];
  const [inString = ""] = openQuote ? word.split(new RegExp(`\\\\[rn"]|${openQuote}`), 1) : [word];
  return /[?&;]/.test(edge)
    ? (inString.split(/[;&](?:[A-Za-z][a-z_]+(?:[A-Z][a-z]+)*(?:=|$)|$)/, 1)[0] ?? "")
    : inString;
}

/** The value without its quotes, or without the punctuation of the code or query around it. */
function unwrap(written: string, quote: string, isSetting: boolean): string {
  if (quote) return written.slice(quote.length, written.endsWith(quote) ? -quote.length : undefined);
  return written.split(isSetting ? /[,;)]$|[;&]\w+=/ : /[,;)}\]]|&[\w-]+=|\.$/, 1)[0] ?? "";
}
