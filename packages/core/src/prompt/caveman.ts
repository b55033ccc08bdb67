/** Fenced code (unterminated too), and lines that are indented code, block quotes or table rows. */
const VERBATIM_BLOCK = /^[ \t]*(?:[-*] |\d+\. )?(`{3,}|~{3,})[\s\S]*?(?:^[ \t]*\1|(?![\s\S]))|^(?: {4}|\t| *[>|$]).*/;
/** Inline code and quotations. An apostrophe inside a word opens none. */
const VERBATIM_SPAN = /``.{1,1000}?``|`[^`]{1,1000}`|"[^"]{1,1000}"|“[^“”]{1,1000}”|(?<!\w)'.{1,300}?'(?!\w)/;
const VERBATIM = new RegExp(`${VERBATIM_BLOCK.source}|${VERBATIM_SPAN.source}`, "gm");

/** Words that no other language uses much. A line without one is left alone. */
const ENGLISH = /\b(?:the|and|that|this|with|you|have|which|it|are|should|would)\b/i;
const LOOKS_LIKE_CODE = /[{};]\s*$|[=!]=|=>| = /;

/** Whole words followed by a space, so never a piece of a path, a URL or an identifier. */
function phrases(alternatives: string, notBefore = "(?!)"): RegExp {
  // "not just" and "not really" mean something else without their second word.
  return new RegExp(`(?<![^\\s])(?<!(?:not|n['’]t|never) )(?:${alternatives}) (?!${notBefore})`, "g");
}

/** Each level adds its rules to those before. Doubt ("may", "probably"), tense and order are meaning, and stay. */
const LEVELS: readonly (readonly [RegExp, string])[][] = [
  [
    [phrases("(?:Great|Perfect|Excellent|Sure|Certainly|Of course|Absolutely|Alright)[!,]"), ""],
    [
      phrases("(?:[Bb]asically|[Aa]ctually|[Ee]ssentially|[Oo]bviously|[Rr]eally|[Ss]imply|[Pp]lease),?", "not|put"),
      "",
    ],
    [phrases("[Ii]t(?: is|['’]s) (?:worth noting|important to note) that|Note that|As you can see,|go ahead and"), ""],
    [phrases("[Ii]n order to"), "to "],
    [phrases("[Dd]ue to the fact that"), "because "],
    [phrases("[Ii]n the event that"), "if "],
    [phrases("[Aa]t this point in time"), "now "],
  ],
  [
    // "a few" is not "few", and an "a" before an operator or a verb is a variable.
    [phrases("[Tt]he"), ""],
    [phrases("an?|An", "few|little|(?:and|or|is|to|in|as|was|has|with|from|by|then)\\b|[^a-z]|[a-z]\\b"), ""],
    [phrases("(?:Additionally|Furthermore|Moreover|In addition),"), "Also "],
    [phrases("However,"), "But "],
    [phrases("as well as"), "and "],
  ],
  [
    [phrases("(?:Now )?(?:I will|I['’]ll|I am going to|I['’]m going to|[Ll]et me(?! know))(?: now)?"), "Will "],
    [phrases("I have|I['’]ve", "(?![a-z]+ed\\b)"), ""],
    [phrases("(?:that|which) (?:is|are)", "(?![a-z]+(?:ed|ing)\\b)"), ""],
    [phrases("is|are", "(?![a-z]+ing\\b)"), ""],
    [phrases("very|quite|currently", "not"), ""],
    [phrases("[Ff]or example,?"), "e.g. "],
  ],
];

/** Drops words that add no meaning from English prose: 1 fillers, 2 articles too, 3 telegraph style. */
export function shortenProse(text: string, level: 1 | 2 | 3): string {
  const rules = LEVELS.slice(0, level).flat();
  // Verbatim parts are blanked in a copy of the same length, so that rules can be found there and applied here.
  const masked = text.replace(VERBATIM, (part) => part.replace(/[^\n]/g, "\0")).split("\n");
  return text
    .split("\n")
    .map((line, index) => shortenLine(line, masked[index] ?? "", rules))
    .join("\n");
}

function shortenLine(line: string, masked: string, rules: readonly (readonly [RegExp, string])[]): string {
  if (!ENGLISH.test(masked) || LOOKS_LIKE_CODE.test(masked)) return line;
  const cuts = rules
    .flatMap(([pattern, replacement]) =>
      Array.from(masked.matchAll(pattern), ({ index, 0: found }) => ({
        start: index,
        end: index + found.length,
        replacement,
      })),
    )
    .sort((a, b) => a.start - b.start);

  let shortened = "";
  let keptFrom = 0;
  for (const { start, end, replacement } of cuts) {
    if (start < keptFrom) continue;
    shortened += line.slice(keptFrom, start) + replacement;
    keptFrom = end;
  }
  return shortened + line.slice(keptFrom);
}
