import { anyOf, assignmentsIn, endOf } from "./assignments.ts";
import { redactBlocks } from "./blocks.ts";
import { REDACTED } from "./mark.ts";
import { isScrambled } from "./scrambled.ts";
import { isHarmless, secretIn } from "./secret-values.ts";

/** With or without its end, since output is often cut short. A body line may carry a line number or a diff sign. */
const PRIVATE_KEY =
  /(-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----|\bPrivate-Lines: \d+)((?:[^-]|-(?!----)){0,16000}(?=-----END)|(?:[^A-Za-z]{1,24}(?:(?:Proc-Type|DEK-Info): [\w,-]{1,60}|[A-Za-z][\w+/=\\]{15,4000})){1,300})/g;
const KEY_MATERIAL = /(?<!\\)[A-Za-z0-9+/]{16,}={0,2}|(?<!\\)[A-Za-z0-9+/]{2,15}={1,2}/g;

/** Keys whose prefix tells what they are. */
const VENDOR_PREFIX = anyOf(
  /gh[pousr]_|github_pat_|gl(?:pat|ptt|rt|dt)-|gl(?:c|sa)_|dckr_pat_|pypi-Ag|sntry[su]_|lin_api_|figd_|ATATT3/,
  /sk-(?:ant|proj|svcacct|admin|or)-|nvapi-|AIza|ya29\.|GOCSPX-|xox[a-z]-|xapp-|[sr]k_(?:live|test)_|whsec_/,
  /shp(?:pa|ca|at|ss)_|tskey-|ops_ey|hv[sbr]\.|do[opr]_v1_|sb_secret_|AGE-SECRET-KEY-/,
);
/** Names in code begin like this too, so a long unbroken run has to follow. */
const COMMON_PREFIX = /(?:c?sk|xai|pplx|tvly)-|(?:sk|gsk|hf|npm|ntn|r8|sbp|vc[piark]|cf(?:k|ut|at))_/;
const KEY_SHAPE = anyOf(
  new RegExp(`${VENDOR_PREFIX}(?=[\\w+/-]{0,60}[A-Z\\d])[\\w+/-]{16}[\\w.+/-]{0,4000}(?<!\\.)={0,2}`),
  new RegExp(`${anyOf(COMMON_PREFIX)}(?=[\\w-]{0,20}?(?:[A-Za-z\\d]{34}|(?=[A-Za-z]{0,19}\\d)[A-Za-z\\d]{20}))[\\w-]+`),
  /(?:AKIA|ASIA)[A-Z\d]{16}\b|dapi[a-f\d]{32}|SG\.[\w-]{22}\.[\w-]{43}/, // AWS, Databricks, SendGrid
  /eyJ(?<![\w-]{20})[\w-]{10,}\.[\w-]{10,}\.[\w-]{10,}/, // JWT
  /LS0tLS1CRUdJTi[\w+/]{0,16}(?:UFJJVkFU|BSSVZBVE|QUklWQVRF)[\w+/]+=*/, // a private key in base64
);
/** A key begins a word, or follows an escape. */
const SHAPED_KEY = new RegExp(`(?<![A-Za-z](?<!\\\\[nrt]|%3D))${KEY_SHAPE}`, "g");

/** What stands before a secret, and the secret. The first is kept. */
const PLACES: readonly RegExp[] = [
  /(:\/\/[^\s:/"'`]{0,200}:)((?!\d+\/)[^\s/"'`]{1,300}(?=@[\w[])|(?!\d+\/)[\w+=/]{8,300}(?=@[\w[]))/g, // user:password@
  /((?:AKIA|ASIA)[A-Z\d]{16}["']?[\s,;:|]{1,8}["']?)([A-Za-z\d+/]{40})(?![\w+/])/g, // AWS's secret, after its id
  /(:(?:\d{4,5}|\*):(?<=(?:^|[\s"':])[\w.*-]{1,100}:[\d*]+:)(?![\da-f]{1,4}:[\da-f]{1,4}:)(?:[A-Za-z_][\w-]{0,62}|\*):(?:[A-Za-z_][\w.@-]{0,62}|\*):)(\S{4,})/gm, // .pgpass
  /(\w:)(\$(?:2[aby]|apr1|[156y])\$[\w$./=]{20,})/g, // .htpasswd and shadow
  /(:\/\/)((?=[a-z]{0,20}\d)[a-z\d]{32,200})(?=:?@)/gi, // token@
  /((?:KEY|TOKEN|SECRET|PASSWORD|_PAT(?![A-Z]))[A-Z\d_]{0,30}(?<!_ID|PUB(?:LIC)?_?KEY\w{0,30})=["']?)((?=[\w+]{0,40}\d[A-Za-z]+\d)[\w+][\w+/-]{19,}=*)/g, // any name in an env file
  /((?:密[码碼]|パスワード|비밀번호) ?[:：=是为は] ?)([!-~]{6,})/g,
  /(:)([^\s:"'`]{4,100})(?=@tcp\()/g, // Go's MySQL driver
  /(hooks\.slack\.com\/services\/\w+\/\w+\/|discord(?:app)?\.com\/api\/webhooks\/\d+\/|:(?=AA)(?<=\d{8}:))([\w-]{20,})/g,
  /([?&](?:sig|signature|key|x-amz-signature|x-goog-signature)=)((?=[a-z%]{0,30}\d)[\w%+/=-]{20,})/gi,
  /(authorization\\?["']?\]?[ \t]{0,3}[:=,][ \t]{0,3}\\?["'`]?(?:basic|bearer|token|bot|apikey) |\bbearer (?=[\w.~+/-]{0,200}\d))([^\s"'`\\,;]{6,})/gi,
  /(\bcookie\\?["']?: ?\\?["']?)([\w.-]{1,100}=[^\r\n"'`\\]{8,})/gi,
  /(\bcurl [^\n]{0,200}?(?<= )(?:-u|--user) ["']?[\w.@-]{1,100}:)([^\s"'`\\]{4,})/g,
  /(\b(?:mysql|mariadb)\w{0,5} (?:[^\n|;&]{0,100}? )?-p["']?)([^\s"'`\\]{4,})/g,
  /( -p (?<=\b(?:sshpass|(?:docker|podman|az) login[^\n|;&]{0,100}?) -p )["']?)([^\s"'`\\]{4,})/g,
  /(\bredis-cli (?:[^\n|;&]{0,100}? )?-a ["']?)([^\s"'`\\]{4,})/g,
];

/** A password that nobody has escaped may hold any of the characters that part an address. */
const UNESCAPED_IN_URL = /(:\/\/[\w.-]{0,100}:)(?!\d{2,5}(?:\/[a-z@]|["'`]))(\S{6,100})(?=@[\w.-]+(?:[:/\s"']|$))/g;

// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's colour codes begin with one
const COLOUR = /\x1b\[[\d;]*[mK]/g;

const hidingAt =
  (place: RegExp, isSecret: (value: string) => boolean) =>
  (text: string): string =>
    text.replace(place, (match, lead: string, value: string) => (isSecret(value) ? lead + REDACTED : match));

/** Those that know where a value ends come first, since a later one may hide only a part of it. */
const PASSES: readonly ((text: string) => string)[] = [
  redactBlocks,
  (text) => text.replace(PRIVATE_KEY, (_, begin: string, body: string) => begin + body.replace(KEY_MATERIAL, REDACTED)),
  hidingAt(UNESCAPED_IN_URL, (value) => !value.includes("://") && isScrambled(value)),
  redactAssignments,
  (text) => text.replace(SHAPED_KEY, REDACTED),
  ...PLACES.map((place) => hidingAt(place, (value) => !isHarmless(value))),
];

/** Pauses after each pass, for a caller that must not hold the event loop over a long text. */
export function* redactInSteps(text: string): Generator<undefined, string> {
  // Colour codes split a name from its value, so text that holds a secret loses them.
  const plain = text.replace(COLOUR, "");
  let redacted = plain;
  for (const pass of PASSES) {
    redacted = pass(redacted);
    yield;
  }
  return redacted === plain ? text : redacted;
}

/** Replaces secrets with a mark. Every line stays a line, so line numbers hold. */
export function redact(text: string): string {
  const steps = redactInSteps(text);
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}

function redactAssignments(text: string): string {
  let redacted = "";
  let keptFrom = 0;
  for (const assignment of assignmentsIn(text)) {
    const secret = assignment.widest.start >= keptFrom && secretIn(assignment);
    if (!secret) continue;
    redacted += text.slice(keptFrom, secret.start) + REDACTED;
    keptFrom = endOf(secret, text);
  }
  return redacted + text.slice(keptFrom);
}
