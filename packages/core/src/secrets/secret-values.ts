import type { Assignment } from "./assignments.ts";

const TEMPLATE = /^(?:\$[{(]|\$[A-Za-z_]+$|\$[A-Z_\d]+$|\{\{|[{<[(].*[}>\])]$|%[\w(]+[%)]?s?$)|\$\{|\[REDACTED/;
const STAND_IN = /^(?:[*x.…-]+$|your[_ -]|[\d.]{1,4},[A-Z_]+=|--[a-z])/i;
const KEYWORD =
  /^(?:true|false|null|nil|none|undefined|str|string|number|bool|boolean|any|unknown|bytes|buffer|text|required|optional|include|omit|same-origin|await|header|token|new|yes|no)$/i;
/** Their digits do not make a name random. */
const NUMBERED_TERM = /(?:[Ii]nt|[Bb]ytes|\bbase|Base|SHA-?|[Ss]ha)(?:8|16|32|64|128|256|512)(?!\d)|X509|25519|OAuth2/g;
const VARIABLE_NAME = /^[A-Z]+(?:_[A-Z]+)*_(?:KEY|TOKEN|SECRET|PASSWORD)$/;
const PATH_OR_URL = /^(?:[~.]{1,2}\/|\/(?:[\w.-]+\/)*[a-z_.-]+$|[A-Z]:\\|https?:\/\/)/;
const EXPRESSION =
  /^[{<[(]|^[!&*@]?[A-Za-z_$][\w$]*(?:(?:\??\.|->|::)[A-Za-z_$][\w$]*)*(?:[([]|<[A-Z]|(?<=[.>:][\w$]{1,30})!?$)/;
const QUOTED_EXPRESSION = /^[a-z_.]+[([][^#!@^]*$|\benv[.[]/i;

const PASSWORD_NAME =
  /pass(?:word|wd|phrase)|[_-](?:pass|pwd)|^(?:pwd|psk)$|(?:^|[_-])pw(?![a-z])|(?:require|store|key)pass|secret|identified by/i;
const CREDENTIAL_NAME =
  /(?:api|access|private|signing|encryption|master)[_-]?key|(?:api|auth|access|refresh|bot)[_-]?token/i;
const PUBLIC_KEY_NAME = /^key$|(?:pub|public|publishable|cache|primary|foreign|sort|idempotency|partition)[_-]?key/i;

export const isPlaceholder = (value: string): boolean =>
  TEMPLATE.test(value) || STAND_IN.test(value) || KEYWORD.test(value);

const lettersOf = (name: string): string => name.replace(/[_-]/g, "").toLowerCase();

/** Digits among the letters, or more changes of case than words would have. */
function looksRandom(value: string): boolean {
  if (value.length < 16 || !/^[\w.+/=~:|-]+$/.test(value)) return false;
  const caseChanges = value.match(/[a-z][A-Z]|[A-Z]{2}[a-z]/g)?.length ?? 0;
  return /\d[A-Za-z]+\d|[A-Za-z]\d+[A-Za-z]|\d{8}/.test(value) || caseChanges > value.length / 5;
}

export function isSecret({ name, value, syntax }: Assignment): boolean {
  if (value.length < 4 || isPlaceholder(value) || PATH_OR_URL.test(value)) return false;
  if (syntax === "loose" && !/^(?=.*\d)(?=.*[a-z])\S{7,}$/.test(value)) return false;
  if (refersToSecret(name, value, syntax === "literal")) return false;
  const hasDigit = /\d/.test(value);
  if (PASSWORD_NAME.test(name)) return syntax !== "code" || hasDigit;
  const isCredential = CREDENTIAL_NAME.test(name) || /^[A-Z\d_]*_TOKEN$/.test(name);
  if (isCredential && syntax !== "loose" && value.length >= 8 && !/[\s<]/.test(value)) {
    return syntax === "literal" || hasDigit || (syntax === "line" && value.length >= 20);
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
