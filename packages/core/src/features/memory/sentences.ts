// Cuts a user's message into whole sentences. Part of one can mean its opposite, so in doubt two stay joined.

/** Text that travels in a user's message and is someone else's. */
const BORROWED = [
  // A sidekick's briefing.
  /<ctx-note>[\s\S]*/g,
  // Pasted code, output and quotations.
  /^[ \t]*(```|~~~)[\s\S]*?(?:^[ \t]*\1|$(?![\s\S]))/gm,
  /^[ \t]*>.*/gm,
  /(?<=\S\s*\n[ \t]*\n)[ \t]*(?:"[^"]+"|“[^“”]+”)[ \t]*$/gm,
  // A file or a skill that the host has put in.
  /^<(file|skill|[a-z]+[-_][\w-]+)(?: [^>\n]*)?>[\s\S]*?<\/\1>/gm,
];
const LIST_MARKER = /^(?:[-*•]|\d+[.)])\s+(?:\[[ x]\]\s+)?/;
const UNFINISHED_LINE = /(?:[,;:]|\b(?:not|never|n['’]t|don['’]?t|to|the|a|and|or|if|unless|except))$/i;
/** A line of this length may have been wrapped by an editor. */
const WRAPPED_CHARS = 60;
/** No sentence ends inside one of these. The last are operators, such as `?.`. */
const UNBROKEN =
  /`[^`]{0,200}`|"[^"]{0,400}"|“[^”]{0,400}”|\b(?:e\.g|i\.e|vs|cf|etc)\.|\.{2,}|\s[?!]?\.|\s\?\?(?= [a-z])/;
const SENTENCE = new RegExp(`(?:${UNBROKEN.source}|.)+?(?:[.!?؟]{1,9}(?=\\s|$)|[。！？]+|$)`, "gis");
const QUALIFIER =
  /^(?:except|unless|but|only (?:if|when|for|in|until|during)|however|(?:just )?for now\W*$|just kidding)\b/i;
/** Narrows the sentence before it, wherever it stands in its own. */
const EXCEPTION =
  /\b(?:(?:is|are|as) (?:the|an?|one)(?: only| one| sole)? exception|(?:^|the |one |only )exceptions?(?: is| are|:)|(?:is|are) exempt|(?:th(?:at|is)|it)(?: rule)? (?:only (?:applies|goes|holds)|(?:applies|goes|holds) only|does(?: not|n['’]t) (?:apply|go|hold)))/i;
/** Holds only in the case that the sentence before it names. */
const IN_THAT_CASE =
  /^(?:(?:so|and|but)\W+)*(?:(?:in|for|on) (?:that|those|such an?|such) (?:cases?|situations?)|if so|when (?:that|this) happens|(?:there|for those|in those|on those),)/i;

const ASKING =
  /^(?:(?:so|ok|okay|btw|and|but|hm+|wait)\W+)*(?:(?:should|shall|can|could|would|will|may|must|does|did|is|are)(?:n['’]t)? (?:we|i|you|it|this|that|there)|do (?:we|i|you)|(?:why|how|what|where|when|which|who) (?:do|does|did|is|are|not|should|would|can|about|if)|i wonder)\b/i;
/** Asks only for a nod. */
const TAG_QUESTION = /,\s*(?:ok|okay|please|got it|understood)\s*\?$/i;
/** An order put politely. A bare "can you" may ask what is possible. */
const POLITE_ORDER =
  /^(?:(?:oh|so|ok|okay|btw|and|also)\W+)*(?:can|could|would|will) you (?:please|(?:please )?(?:make|be) sure|remember to)(?: (?:to|that|you|we))* (?:always|never)\b/i;

/** Its subject is a pronoun, or is left out. */
const LEANING =
  /^(?:(?:so|ok|okay|and|but)\W+)*(?:(?:it|that|they|those|these)(?:['’](?:s|re))? (?:now |always |never )?(?:go|goes|should|must|ha(?:s|ve) to|needs? to)|goes|belongs|has to|needs to|should be|must be)\b/i;

const FOR_GOOD = /\b(?:from now on|in (?:the )?future|going forward)\b/i;
const FOR_NOW = /\b(?:for now|right now|for the (?:moment|time being)|today|tonight|this (?:time|once))\b(?!['’]s)/i;
const THIS_TASK =
  /\b(?:during|for|in|until|throughout) (?:this|the current) (?:[\w-]+ )?(?:task|refactor(?:ing)?|session|chat|conversation|migration|change|fix|ticket|step|run|commit|pr|pull request|one)\b/i;
const NOT_YET = /\b(?:yet\s*(?:[,.;!]|$)|until (?:i|we)\b)/i;
const EVERY_TIME = /\b(?:always|never|whenever|every)\b/i;
/** Begins a rule of its own. "Every" does not: it may reach back, as in "run lint and tests before every commit". */
const NEW_RULE = /\b(?:always|never|from now on|in (?:the )?future|going forward)\b/i;
const ERRAND =
  /^(?:(?:oh|so|ok|okay|now|please|just|go)\W+)*(?:do (?!not)|(?:add|change|clean|clear|commit|create|delete|deploy|drop|finish|fix|implement|install|kill|merge|move|publish|push|rebase|remove|rename|reset|revert|run|ship|update|wipe|write) )/i;
const OCCASION = /\b(?:each|when|before|after|if|only)\b/i;

function continues(line: string, next: string): boolean {
  if (LIST_MARKER.test(next)) return false;
  return UNFINISHED_LINE.test(line) || (line.length >= WRAPPED_CHARS && /^\p{Ll}/u.test(next));
}

function unwrappedLines(text: string): string[] {
  const lines: string[] = [];
  let previous = "";
  for (const line of text.split("\n").map((own) => own.trim())) {
    if (line && previous && continues(previous, line)) lines.push(`${lines.pop()} ${line}`);
    else if (line) lines.push(line);
    previous = line;
  }
  return lines;
}

/** Each item of a list gets the words that lead into it, such as "Never do these:". */
function piecesOf(text: string): string[] {
  const lines = unwrappedLines(text);
  let leadIn = "";
  return lines.flatMap((line, index) => {
    const sentences = split(line.replace(LIST_MARKER, ""));
    if (LIST_MARKER.test(line)) return leadIn ? sentences.map((sentence) => `${leadIn} ${sentence}`) : sentences;
    const leadsIn = LIST_MARKER.test(lines[index + 1] ?? "") && UNFINISHED_LINE.test(line);
    leadIn = leadsIn ? (sentences.pop() ?? "") : "";
    return sentences;
  });
}

const split = (line: string): string[] => (line.match(SENTENCE) ?? []).map((own) => own.trim()).filter(Boolean);

/** The writer's own sentences. One that only qualifies the last, such as "Except in tests.", is part of it. */
export function sentencesOf(text: string): string[] {
  const own = BORROWED.reduce((rest, borrowed) => rest.replace(borrowed, ""), text);
  const groups: string[][] = [];
  let followsStatement = false;
  for (const sentence of piecesOf(own)) {
    const isStatement = !isQuestion(sentence);
    if (followsStatement && isStatement && [QUALIFIER, EXCEPTION, IN_THAT_CASE].some((tie) => tie.test(sentence)))
      groups.at(-1)?.push(sentence);
    else groups.push([sentence]);
    followsStatement = isStatement;
  }
  return groups.map((group) => group.join(" "));
}

export function isQuestion(sentence: string): boolean {
  if (POLITE_ORDER.test(sentence)) return false;
  return ASKING.test(sentence) || /[?？؟][!"”')*_]*$|^¿|[吗呢][。]?$/.test(sentence.replace(TAG_QUESTION, ""));
}

/** Whether only the sentence before it says what it is about. */
export const leansBack = (sentence: string): boolean => LEANING.test(sentence);

/** How often a text says "always", "never" or the like. */
export const lastingWordsIn = (text: string): number => text.split(EVERY_TIME).length - 1;

export const namesThisTask = (text: string): boolean => THIS_TASK.test(text);

/** Whether an instruction says itself that it ends with the work at hand. */
export function isForThisTask(sentence: string): boolean {
  if (FOR_GOOD.test(sentence)) return false;
  return THIS_TASK.test(sentence) || FOR_NOW.test(sentence) || (NOT_YET.test(sentence) && !EVERY_TIME.test(sentence));
}

/** As in "wipe the stash, and from now on sign your commits": the rule's words do not reach back to the errand. */
export function opensWithErrand(sentence: string): boolean {
  const clauses = sentence.split(/[,;.] (?:(?:and|but|then|also) )*| (?:and|but|then) /i);
  const firstRule = clauses.findIndex((clause) => NEW_RULE.test(clause));
  // "Run the tests, always." is one rule.
  if (firstRule < 1 || (clauses[firstRule] ?? "").replace(NEW_RULE, "").replace(/\W/g, "") === "") return false;
  const lead = clauses.slice(0, firstRule);
  const isGeneral = (clause: string): boolean => EVERY_TIME.test(clause) || OCCASION.test(clause);
  return lead.some((clause) => ERRAND.test(clause)) && !lead.some(isGeneral);
}

/** Whether one sentence gives a standing rule and, apart from it, an instruction for the work at hand. */
export function mixesRuleAndTask(sentence: string): boolean {
  const clauses = sentence.split(/;|, and | but /i);
  const lasts = (clause: string): boolean => EVERY_TIME.test(clause) && !isForThisTask(clause);
  return clauses.some(isForThisTask) && clauses.some(lasts);
}
