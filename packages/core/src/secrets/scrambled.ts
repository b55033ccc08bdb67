// Tells a generated password from the code, template or path that may stand in its place, whatever its characters.

/** Their digits do not make a name random. */
export const NUMBERED_TERM =
  /(?:[Ii]nt|[Bb]ytes|\bbase|Base|SHA-?|[Ss]ha|[Uu]tf-?|\bu)(?:8|16|32|64|128|256|512)(?!\d)|X509|25519|OAuth2/g;

const INTERPOLATION = /[$#]\{[\w.]+(?:[:?|[(-][^{}]*)?\}|\{\{[\w.-]+\}\}|\{[a-z_.]*\}|%\(\w+\)s|%[A-Z_]{3,}%|^%[sv]/g;
const QUOTED_ARGUMENT = /(?<=[([,=])(["'`])[\w./:-]*(?:\1|$)/g;
/** What ends the code or sentence around a value. */
const CLOSERS = /(?<![)\]},;.:!?"'`])[)\]},;.:!?"'`]+$/;
/** Characters that neither an expression nor a path has, or not in that order. */
const UNGRAMMATICAL =
  /[\^`"']|.~|(?<!\.)#|[\w)\]][@%{]|[)\]}][\w$]|\w!\w|[^-=]>\w|[@*]{2}.*\w|[-+*/&|=,;:.(<[][)\]}>,;%](?<!->|=>|\(\)|\[\]|<>)|[-+*&%@$!][-+*/|=.:;?<](?<!\*\*|--|\$\.)|^[)\]},;?=]|[-+&@%$]$/;
const WORD = /\p{Lu}?[\p{Ll}\p{Lo}\p{M}]{3,}|\p{Lu}\p{Ll}{2}|\p{Lu}{3,}(?!\p{Ll})/gu;
/** Digits inside a word, or a capital that begins none. */
const JUMBLE = /\d[a-z]|[a-z][A-Z](?:\d|[a-z][A-Z\d])|[A-Z]{2}[a-z](?![a-z])/g;
const LEAST_CHARS = 6;
const LEAST_WORD_SHARE = 0.6;

const lengthOf = (text: string, pattern: RegExp): number => text.match(pattern)?.join("").length ?? 0;

/** For a value without spaces. Code is mostly words, with its punctuation in a usual order. */
export function isScrambled(value: string): boolean {
  const bare = value
    .replaceAll("/*#__PURE__*/", "")
    .replaceAll("&amp;", "&")
    .replace(INTERPOLATION, "name")
    .replace(QUOTED_ARGUMENT, "name")
    .replace(NUMBERED_TERM, "Name")
    .replace(CLOSERS, "");
  const letters = lengthOf(bare, /[\p{L}\p{M}\d]+/gu);
  if (value.length < LEAST_CHARS || letters < 2 || value.endsWith("...")) return false;
  if (UNGRAMMATICAL.test(bare)) return true;
  const isShortName = /^[a-z_$][\w$]?(?:\??\.[a-zA-Z_$][\w$]?|\[\w\])*$/.test(bare);
  const isWordy = lengthOf(bare, WORD) >= letters * LEAST_WORD_SHARE && (bare.match(JUMBLE)?.length ?? 0) < 2;
  return !isShortName && !isWordy;
}
