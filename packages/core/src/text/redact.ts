export const REDACTED = "[REDACTED]";

/** With or without its end, since output is often cut short. A body line may carry a line number or a diff sign. */
const PRIVATE_KEY =
  /(-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----)((?:[^-]|-(?!----)){0,16000}(?=-----END)|(?:[^A-Za-z]{1,24}[A-Za-z][\w+/=\\]{15,4000}){1,300})/g;
const KEY_MATERIAL = /(?<!\\)[A-Za-z0-9+/]{16,}={0,2}|(?<!\\)[A-Za-z0-9+/]{2,15}={1,2}/g;

const URL_PASSWORD = /(:\/\/[^\s:/@"'`]{0,200}:)([^\s/"'`]{1,300})(?=@[\w[])/g;
const HEADER =
  /((?:authorization\\?["']?\]?[ \t]{0,3}[:=,][ \t]{0,3}\\?["'`]?(?:basic|bearer|token|bot|apikey) |\bbearer (?=[\w.~+/-]{0,200}\d))|\bcurl [^\n]{0,200}?(?<= )(?:-u|--user) ["']?[\w.@-]{1,100}:)([^\s"'`\\,;]{6,})/gi;
const COOKIE = /(\bcookie\\?["']?: ?\\?["']?)([\w.-]{1,100}=[^\r\n"'`\\]{8,})/gi;

/** Keys that are known by shape alone and that secretlint lacks: JWTs, Google, xAI and the many `sk-` providers. */
const SHAPED_KEY =
  /(?:(?<![\w-])|(?<=\\n))(?:eyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]{10,}|AIza[\w-]{35}|(?:ya29\.|GOCSPX-|whsec_|pypi-AgE|xai-|sk-)(?=[\w-]{0,60}\d)(?=[\w-]{0,60}[A-Za-z0-9]{16})[\w-]{20,})/g;

/** Begins with every prefix that secretlint's rules look for. Text without one never loads the library. */
const VENDOR_CANDIDATE =
  /(?:(?<![A-Za-z])|(?<=\\n))(?:A3T|AKIA|AGPA|AIDA|AROA|AIPA|ANPA|ANVA|ASIA|npm_(?![a-z]+_)|xox[abopr]-|xapp-|hooks\.slack\.com\/|sk-|gsk_|hf_|lin_api_|ntn_|SG\.|shp(?:pa|ca|at|ss)_|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|glc_|glsa_|ops_ey|hv[sbr]\.|vc[piark]_|dapi|dckr_pat_|figd_|cf(?:k|ut|at)_|tskey-)[\w.+/=-]{16,4000}/g;
/** secretlint's time grows with the square of its findings, so it gets a few candidates at a time. */
const CANDIDATES_PER_SCAN = 40;

const SECRET_NAME =
  /(?:pass(?:word|wd|phrase)?|pwd|secret|token|credentials?|_auth|(?:api|access|private|secret|signing|encryption|master|account|license|client)[_-]?key|_key)(?:[_-](?:base|data|value|prod|dev|test|\d))?/;
const SEPARATOR =
  /\\?["']?\]?[ \t]{0,20}(?::=|=>|(?:: ?str(?:ing)? ?)?=(?!=)|:(?!:))[ \t]{0,20}|(?<=--[a-z-]{5,30}) |>(?=[^<\s]{1,200}<\/)/;
const VALUE =
  /\\"(?:(?!\\").){1,4000}\\"|"(?:[^"\\\n]|\\.){1,4000}"|'[^'\n]{1,4000}'|`[^`\n]{1,4000}`|["']?[^\s"'`\\<]+/;
const ASSIGNMENT = new RegExp(`(${SECRET_NAME.source})(${SEPARATOR.source})(${VALUE.source})`, "gi");

const PLACEHOLDER =
  /^(?:\$[{(]|\$[A-Za-z_]+$|\$[A-Z_\d]+$|[{<[(]|%[\w(]+[%)]?s?$|[*x.…-]+$|your[_ -]|[\d.]{1,4},[A-Z_]+=|(?:true|false|null|nil|none|undefined|str|string|number|bool|boolean|any|unknown|bytes|text|required|optional|include|omit|same-origin|await|header|token|new|yes|no)$)/i;
const VARIABLE_NAME = /^[A-Z]+(?:_[A-Z]+)*_(?:KEY|TOKEN|SECRET|PASSWORD)$/;
const PATH_OR_URL = /^(?:[~.]{1,2}\/|\/(?:[\w.-]+\/)*[a-z_.-]+$|[A-Z]:\\|https?:\/\/)/;
const EXPRESSION = /^[!&*@]?[A-Za-z_$][\w$]*(?:(?:\??\.|->|::)[A-Za-z_$][\w$]*)*(?:[([]|(?<=[.>:][\w$]{1,30})!?$)/;

/** Replaces secrets with `[REDACTED]`. Every line stays a line, so line numbers hold. */
export const redact = async (text: string): Promise<string> => redactVendorKeys(redactByShape(text));

/** The part of that which needs no library loaded, for the request path. */
export function redactByShape(text: string): string {
  const hideValue = (match: string, lead: string, value: string): string =>
    PLACEHOLDER.test(value) ? match : lead + REDACTED;
  const plain = text
    .replace(PRIVATE_KEY, (_, begin: string, body: string) => begin + body.replace(KEY_MATERIAL, REDACTED))
    .replace(URL_PASSWORD, hideValue)
    .replace(HEADER, hideValue)
    .replace(COOKIE, hideValue)
    .replace(SHAPED_KEY, REDACTED);
  return redactAssignments(plain);
}

function redactAssignments(text: string): string {
  let redacted = "";
  let keptFrom = 0;
  ASSIGNMENT.lastIndex = 0;
  for (let match = ASSIGNMENT.exec(text); match; match = ASSIGNMENT.exec(text)) {
    const [, keyword = "", separator = "", written = ""] = match;
    const name = (/[\w-]*$/.exec(text.slice(Math.max(0, match.index - 24), match.index))?.[0] ?? "") + keyword;
    const quote = /^(?:\\"|["'`])/.exec(written)?.[0] ?? "";
    const start = match.index + keyword.length + separator.length + quote.length;
    const isEnvLine = separator === "=" && name === name.toUpperCase();
    const value = unwrap(written, quote, isEnvLine);
    const endsLine = /^(?:[ \t]*(?:[\r\n#]|\\n|$))/.test(text.slice(start + value.length, start + value.length + 20));
    const isLiteral = quote !== "" || isEnvLine || /^[ >]$/.test(separator);
    if (isSecret(name, value, isLiteral, endsLine && separator !== " = ")) {
      redacted += text.slice(keptFrom, start) + REDACTED;
      keptFrom = start + value.length;
      ASSIGNMENT.lastIndex = keptFrom;
    } else {
      // A harmless value may hold another assignment, as a URL's query does.
      ASSIGNMENT.lastIndex = start;
    }
  }
  return redacted + text.slice(keptFrom);
}

/** The value without its quotes, or without the punctuation of the code or query around it. */
function unwrap(written: string, quote: string, isEnvLine: boolean): string {
  if (quote) return written.slice(quote.length, written.endsWith(quote) ? -quote.length : undefined);
  return written.split(isEnvLine ? /[,;)]$|[;&]\w+=/ : /[,;)}\]]|&\w+=/, 1)[0] ?? "";
}

/** `isLiteral`: the syntax rules out a variable. `isAlone`: nothing follows on the line, as in YAML or INI. */
function isSecret(name: string, value: string, isLiteral: boolean, isAlone: boolean): boolean {
  if (value.length < 4 || PLACEHOLDER.test(value) || PATH_OR_URL.test(value) || value.includes("${")) return false;
  const looksRandom =
    value.length >= 16 && /^[\w.+/=~:|-]+$/.test(value) && /\d[A-Za-z]+\d|[A-Za-z]\d+[A-Za-z]|\d{8}/.test(value);
  if (VARIABLE_NAME.test(value) || (!isLiteral && name.endsWith(value))) return false;
  if (EXPRESSION.test(value) && !looksRandom && (!isLiteral || /[([]|\benv\b/.test(value))) return false;
  // `password: "Password is required"` and `API_KEY = "api_key"` name a secret without being one.
  const namesASecret = /^[A-Za-z_ .:-]+$/.test(value) && /pass(?:word|wd)|secret|token|key/i.test(value);
  if (namesASecret && (!isLiteral || value.includes(" ") || name.toLowerCase() === value.toLowerCase())) return false;

  const isPassword = /pass(?:word|wd|phrase)|[_-](?:pass|pwd)|secret/i.test(name);
  const isCredential =
    /api[_-]?key|(?:access|private|signing|encryption|master)[_-]?key|(?:api|auth|access|refresh|bot)[_-]?token/i.test(
      name,
    ) || /^[A-Z\d_]*_TOKEN$/.test(name);
  if (isPassword) return isLiteral || isAlone || /\d/.test(value);
  if (isCredential && value.length >= 8 && !/[\s<]/.test(value)) {
    return isLiteral || /\d/.test(value) || (isAlone && value.length >= 20);
  }
  // Lexers have tokens and tables have keys, so under such a name only the value can tell.
  return looksRandom && !/(?:public|cache|primary|foreign|sort|idempotency|partition)_key/i.test(name);
}

async function redactVendorKeys(text: string): Promise<string> {
  const candidates = [...new Set(text.match(VENDOR_CANDIDATE))];
  if (candidates.length === 0) return text;
  const { maskSecrets } = await import("./secretlint.ts");
  const masked = new Map<string, string | undefined>();
  for (let start = 0; start < candidates.length; start += CANDIDATES_PER_SCAN) {
    const batch = candidates.slice(start, start + CANDIDATES_PER_SCAN);
    // The rule for Slack's webhooks wants the scheme, which is left out of a candidate to keep the search quick.
    const lines = await maskSecrets(batch.join("\n").replace(/^hooks\./gm, "https://$&"), REDACTED);
    lines.split("\n").forEach((line, index) => {
      masked.set(batch[index] ?? "", line.replace(/^https:\/\//, ""));
    });
  }
  return text.replace(VENDOR_CANDIDATE, (candidate) => masked.get(candidate) ?? REDACTED);
}
