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
}

export const anyOf = (...patterns: RegExp[]): string => `(?:${patterns.map(({ source }) => source).join("|")})`;

const SECRET_NAME =
  /(?:pass(?:word|wd|phrase)?|pwd|(?<![a-z])pw|psk|salt|secret|token|credentials?|auth(?:orization)?|key|identified by)(?:[_-]?(?:base|data|value|prod|production|staging|live|dev|test|admin|old|new|\d))?/;
/** What follows may say whose it is, as in PASSWORD_DB, or only describe it, as in PASSWORD_FILE. */
const QUALIFIED_NAME =
  /(?:passw(?:or)?d|secret)_(?!(?:[a-z]{1,20}_){0,3}(?:file|path|dir|name|id|arn|ref|length|min|max|ttl|timeout|rounds|policy|type|hasher|algorithm|manager|backend|provider|store)s?(?![a-z]))\w{1,30}/;
const OPERATOR =
  /(?:\\?["']|\*\*|\[)?\]?[ \t]{0,20}(?::=|=>|(?::? ?&?\bstr(?:ing)?(?: \| None)? ?|\?)?=(?!=)|:(?!:)(?:\*\*(?= ))?)[ \t]{0,20}/;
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
  /\\"(?:(?!\\").){1,500}\\"|"(?:[^"\\\n]|\\.){1,500}"|'[^'\n]{1,500}'|`[^`\n]{1,500}`/,
  /(?:\\?["'])?(?:[^\s"'`\\<]|<(?![/a-z]{1,30}>)|\\(?![nrt"'])){1,500}/,
);
/** The value is only looked at, since a harmless one may hold another assignment, as a URL's query does. */
const ASSIGNMENT = new RegExp(
  `(${SECRET_NAME.source}|(?<qualified>${QUALIFIED_NAME.source}(?<!${SECRET_NAME.source})))(?<separator>${SEPARATOR})(?=(?<written>${VALUE}))`,
  "gi",
);
/** Of a longer value only the start is judged. */
const JUDGED_CHARS = 500;
const REST_OF_LONG_VALUE = /[^\s"'`\\<]*/y;

export const assignmentsIn = (text: string): Iterable<Assignment> =>
  text.matchAll(ASSIGNMENT).map((match) => readAssignment(text, match));

export function endOf({ start, value }: Assignment, text: string): number {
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
  const isSetting = separator === "=" && (isUpperCase || startsLine || /[?&;]/.test(edge));
  const value = unwrap(written, quote, isSetting);
  const endsLine = /^[ \t]*(?:[\r\n#]|\\[rn]|$)/.test(text.slice(start + value.length, start + value.length + 20));

  const syntaxOf = (): Assignment["syntax"] => {
    if (argument || (words && !(isUpperCase && quote))) return "loose";
    // Outside an environment such a name is more often a variable's or a message's.
    if (qualified && !(isUpperCase && /^[=:]/.test(separator))) return "loose";
    if (quote || isSetting || pair || /^[ >]$|\n/.test(separator)) return "literal";
    return endsLine && (startsLine || separator !== " = ") ? "line" : "code";
  };
  return { name, value, start, syntax: syntaxOf() };
}

/** The value without its quotes, or without the punctuation of the code or query around it. */
function unwrap(written: string, quote: string, isSetting: boolean): string {
  if (quote) return written.slice(quote.length, written.endsWith(quote) ? -quote.length : undefined);
  return written.split(isSetting ? /[,;)]$|[;&]\w+=/ : /[,;)}\]]|&[\w-]+=|\.$/, 1)[0] ?? "";
}
