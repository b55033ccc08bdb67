/** Opening and closing markers, as patterns. */
const FAMILIES = [
  ["<think>", "</think>"],
  ["<thinking>", "</thinking>"],
  ["<reasoning>", "</reasoning>"],
  ["<thought>", "</thought>"],
  ["<(?:seed|mm):think>", "</(?:seed|mm):think>"],
  ["\\[THINK\\]", "\\[/THINK\\]"],
  ["◁think▷", "◁/think▷"],
  ["<\\|channel>thought", "<channel\\|>"],
];

/** Group n is the opening marker of family (n - 1) / 2 when odd, and a closing marker when even. */
const MARKER = new RegExp(
  FAMILIES.flat()
    .map((marker) => `(${marker})`)
    .join("|"),
  "gi",
);
const CODE = /^ {0,3}```[\s\S]*?^ {0,3}```|`[^`\n]+`/gm;

const HARMONY_START =
  /^\s*(?:<\|start\|>assistant)?<\|channel\|>|(?<!`)<\|end\|>\s*<\|start\|>assistant<\|channel\|>final/;
const HARMONY_FINAL = /<\|channel\|>final(?: ?<\|constrain\|>\w{1,20})?<\|message\|>/;
const HARMONY_END = /<\|(?:return|end)\|>\s*$/;

/** The answer in a model's reply. Empty if the reply never got past its reasoning. */
export function stripReasoning(text: string): string {
  return (HARMONY_START.test(text) ? finalChannel(text) : withoutBlocks(text)).trim();
}

function finalChannel(text: string): string {
  const final = HARMONY_FINAL.exec(text);
  return final ? text.slice(final.index + final[0].length).replace(HARMONY_END, "") : "";
}

/** A block opens only at the start of a line or right after another: elsewhere the answer is talking about a marker. */
function withoutBlocks(text: string): string {
  const masked = text.replace(CODE, (code) => "`".repeat(code.length));
  const mentioned = new Set<number>();
  let answer = "";
  let keptFrom = 0;
  let awaitedGroup: number | undefined;

  for (const match of text.matchAll(MARKER)) {
    const group = match.indexOf(match[0], 1);
    const end = match.index + match[0].length;
    const before = text.slice(Math.max(keptFrom, match.index - 40), match.index);
    const isQuoted = /["'`“]$/.test(before) && /["'`”]/.test(text.charAt(end));
    if (awaitedGroup !== undefined) {
      // Reasoning may leave a code fence open, so here only quotes directly around a marker disarm it.
      if (group !== awaitedGroup || isQuoted) continue;
      awaitedGroup = undefined;
      keptFrom = end;
    } else if (isQuoted || masked[match.index] === "`") {
      // Part of the answer.
    } else if (group % 2 === 1) {
      if (/(?:^|\n)[ \t]*$/.test(before)) {
        answer += text.slice(keptFrom, match.index);
        awaitedGroup = group + 1;
      } else mentioned.add(group + 1);
    } else if (keptFrom === 0 && !mentioned.has(group) && !isWithinSentence(before, text.slice(end, end + 2))) {
      // The chat template opened this block, so the reply holds only its end.
      keptFrom = end;
    }
  }
  return awaitedGroup === undefined ? answer + text.slice(keptFrom) : answer;
}

function isWithinSentence(before: string, after: string): boolean {
  return /(?:[^\s.!?] |\()$/.test(before) && /^(?:[ .,;:)]|<\/)/.test(after);
}
