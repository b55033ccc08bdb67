// The profile reaches every project, so a name in it would travel from one client's work to another's. Code cannot
// know every name, so whatever looks like one counts as one: the user can still add such a habit themselves.

const TOOLS = new Set(
  `i i'm i'd i'll ai api bash biome bun c cargo ci claude cli codex css deno docker english eslint git github gitlab go
  html http java javascript jest js json jsdoc kotlin linux macos makefile markdown node node.js npm ok opencode php pi pr
  prettier python react readme ruby rust sql swift tdd todo ts tsdoc typescript ui url vim vitest vue windows xml yaml
  chinese dutch french german italian japanese korean polish portuguese russian spanish british american conventional
  commits always never not`.split(/\s+/),
);
const ADDRESS = /\S@\S|(?<!\w)@\w|:\/\/|\b\d{1,3}(?:\.\d{1,3}){3}\b|\b[a-z]+-[a-z-]*\d+\b/i;
const DOTTED = /\b[\w-]+(?:\.[\w-]+)*\.([a-z]{2,})\b/gi;
const FILE_ENDINGS = new Set("css go html js json jsx lock md py rb rs sh toml ts tsx txt yaml yml".split(" "));
/** Words that a name follows, in whatever case it is typed. */
const NAMING =
  /\b(?:b?cc|ping|e-?mail|notify|assign(?: \w+)? to|client|customer|ssh(?: to| into)?)s? (?!(?:me|us|the|a|an|any|code|side|and|or)\b)\p{L}/iu;
/** A first word is in capitals anyway, so it shows itself as a name by what follows. */
const NAMED_SUBJECT =
  /^(?!(?:The|User|It|Every\w*|Each|Code|There|This|That)\b)\p{Lu}\p{Ll}*[^\Ws](?:['’]s| (?:must|should|is|has|reviews|approves|owns|wants|needs|gets))\b/u;

const isTool = (word: string): boolean => [word, word.replace(/s$/, "")].some((own) => TOOLS.has(own.toLowerCase()));

/** Whether a text may name a person, a client or a host. */
export function holdsName(text: string): boolean {
  const capitalised = text.match(/(?<=[^.!?:\s]\s+["“'`(]?|:\s+)\p{Lu}[\p{L}\p{N}]*/gu) ?? [];
  const endings = [...text.matchAll(DOTTED)].map(([, ending = ""]) => ending.toLowerCase());
  return (
    capitalised.some((word) => !isTool(word)) ||
    endings.some((ending) => !FILE_ENDINGS.has(ending)) ||
    [ADDRESS, NAMING, NAMED_SUBJECT].some((sign) => sign.test(text))
  );
}
