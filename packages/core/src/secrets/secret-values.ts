import type { Assignment } from "./assignments.ts";
import { isScrambled, NUMBERED_TERM } from "./scrambled.ts";

const TEMPLATE = /^(?:\$[{(]|\$[A-Za-z_]+$|\$[A-Z_\d]+$|\{\{|[{<[(].*[}>\])]$|%[\w(]+[%)]?s?$)|\$\{|\[§?REDACTED/;
const STAND_IN = /^(?:[*x.…-]+$|your[_ -]|[\d.]{1,4},[A-Z_]+=|--[a-z])/i;
const KEYWORD =
  /^(?:true|false|null|nil|none|undefined|str|string|number|bool|boolean|any|unknown|bytes|buffer|text|required|optional|include|omit|same-origin|await|header|token|new|yes|no)$/i;
const VARIABLE_NAME = /^[A-Z]+(?:_[A-Z]+)*_(?:KEY|TOKEN|SECRET|PASSWORD)$/;
const PATH_OR_URL = /^(?:[~.]{1,2}\/[\w./${} -]*$|\/(?:[\w.-]+\/)*[a-z_.-]+$|[A-Z]:\\[\w.\\ -]*$|https?:\/\/)/;
const EXPRESSION =
  /^[{<[(]|^[!&*@]?[A-Za-z_$][\w$]*(?:(?:\??\.|->|::)[A-Za-z_$][\w$]*)*(?:[([]|<[A-Z]|(?<=[.>:][\w$]{1,30})!?$)/;
const QUOTED_EXPRESSION = /^[a-z_.]+[([][^#!@^]*$|\benv[.[]/i;

const PASSWORD_NAME =
  /pass(?:word|wd|phrase)|[_-](?:pass|pwd)|^(?:pwd|psk)$|(?:^|[_-])pw(?![a-z])|(?:require|store|key)pass|secret|identified by/i;
const CREDENTIAL_NAME =
  /(?:api|access|private|signing|encryption|master)[_-]?key|(?:api|auth|access|refresh|bot)[_-]?token/i;
const PUBLIC_KEY_NAME = /^key$|(?:pub|public|publishable|cache|primary|foreign|sort|idempotency|partition)[_-]?key/i;

const isPlaceholder = (value: string): boolean => TEMPLATE.test(value) || STAND_IN.test(value) || KEYWORD.test(value);

/** A generated password may look like a placeholder, by chance. */
export const isHarmless = (value: string): boolean =>
  isPlaceholder(value) && (value.includes("REDACTED") || /\s/.test(value) || !isScrambled(value));

const isCredentialName = (name: string): boolean => CREDENTIAL_NAME.test(name) || /^[A-Z\d_]*_TOKEN$/.test(name);

const lettersOf = (name: string): string => name.replace(/[_-]/g, "").toLowerCase();

/** Digits among the letters, or more changes of case than words would have. */
function looksRandom(value: string): boolean {
  if (value.length < 16 || !/^[\w.+/=~:|-]+$/.test(value)) return false;
  const caseChanges = value.match(/[a-z][A-Z]|[A-Z]{2}[a-z]/g)?.length ?? 0;
  return /\d[A-Za-z]+\d|[A-Za-z]\d+[A-Za-z]|\d{8}/.test(value) || caseChanges > value.length / 5;
}

/** Several words under a label are a passphrase, unless they are code or describe the setting. */
const isPassphrase = (value: string): boolean =>
  /^[\p{L}\d][^\s(:]* [^=|(){}]*[^\s,;:.{([]$/u.test(value) &&
  !KEYWORD.test(value.split(" ")[0] ?? "") &&
  !/\b(?:the|an?|to|of|for|is|if|in|or|as|not|your|pass\w+|secret|token|key)\b|\s[-+*?&%<>]/i.test(value);

/** The part of the text to hide, if the assignment gives a secret. */
export function secretIn(assignment: Assignment): Assignment["widest"] | undefined {
  const { name, syntax, widest, fillsLine } = assignment;
  const { value } = widest;
  const isPassword = PASSWORD_NAME.test(name);
  const isLabelled = syntax !== "loose" && (isPassword || isCredentialName(name));
  const [word = ""] = value.split(/\s/, 1);
  if (word.includes("REDACTED")) return undefined;
  // Code without spaces has no end that could be told from more of a password.
  const standsApart = fillsLine || syntax === "literal" || assignment.isSpaced;
  if (isLabelled && standsApart && !PATH_OR_URL.test(word) && isScrambled(word)) return widest;
  if (isLabelled && isPassword && fillsLine && isPassphrase(value)) return widest;
  if (!isSecret(assignment)) return undefined;
  const isBare = assignment.start === widest.start && !/^["'`]|[,;)]$/.test(value);
  return isBare && (fillsLine || syntax === "literal") && value.length > assignment.value.length ? widest : assignment;
}

function isSecret({ name, value, syntax }: Assignment): boolean {
  if (value.length < 4 || isPlaceholder(value) || PATH_OR_URL.test(value)) return false;
  if (syntax === "loose" && !/^(?=.*\d)(?=.*[a-z])\S{7,}$/.test(value)) return false;
  if (refersToSecret(name, value, syntax === "literal")) return false;
  const hasDigit = /\d/.test(value);
  if (PASSWORD_NAME.test(name)) return syntax !== "code" || hasDigit;
  if (isCredentialName(name) && syntax !== "loose" && value.length >= 8 && !/[\s<]/.test(value)) {
    return syntax === "literal" || hasDigit || (syntax === "line" && value.length >= 16);
  }
  // Lexers have tokens and tables have keys, so under such a name only the value can tell.
  return looksRandom(value) && !PUBLIC_KEY_NAME.test(name);
}

/** `password: form.password`, `apiKey: "OPENAI_API_KEY"` and `password: "Password is required"` hold none. */
function refersToSecret(name: string, value: string, isLiteral: boolean): boolean {
  const isCode = isLiteral ? QUOTED_EXPRESSION.test(value) : EXPRESSION.test(value);
  const isIdentifier = name.endsWith(value) || (/\d/.test(value) && !/\d/.test(value.replace(NUMBERED_TERM, "")));
  if (VARIABLE_NAME.test(value) || (isCode && !looksRandom(value)) || (isIdentifier && !isLiteral)) return true;
  const namesOne = /^[A-Za-z_ .:-]+$/.test(value) && /pass(?:word|wd)|secret|token|key/i.test(value);
  // Variables part their words, and "mysecretpassword" does not.
  const isVariable = !isLiteral && !/^[a-z]{13,}$/.test(value);
  return namesOne && (isVariable || value.includes(" ") || lettersOf(name) === lettersOf(value));
}
