// A file's declarations, by patterns that fit most languages. One that is missed only makes the map shorter.

import { memoised } from "../basics/memo.ts";
import { opening } from "../text/clip.ts";
import { linesOf } from "./places.ts";
import type { FileText } from "./port.ts";

const MOST_LINE_CHARS = 240;
const HEADING_CHARS = 40;
const MODIFIERS = String.raw`(?:(?:export|default|declare|public|private|protected|internal|static|abstract|final|sealed|open|override|async|unsafe|data|pub(?:\(\w+\))?) )*`;
const KEYWORDS = String.raw`(?:function\*?|class|interface|enum|struct|trait|module|namespace|def|defp|fn|fun|func(?: \([^)]*\))?)`;
const DECLARATIONS: readonly RegExp[] = [
  new RegExp(String.raw`^\s*${MODIFIERS}${KEYWORDS} (?:self\.)?([\w$]+)(?=\s*(?:[(<{:;[]|extends |implements |do$|$))`),
  // Indented ones are mostly local variables.
  new RegExp(String.raw`^${MODIFIERS}(?:const|let|var|val|type|#define) ([\w$]+)(?![\w$]| = require\()`),
  /^([A-Z][A-Z\d_]+)\s*(?::[^=]+)?=(?!=)/,
  // A method, or a function in the manner of C. A call that opens a callback has an arrow or a string instead.
  /^\s{0,4}(?!\s|(?:if|else|match|while|for|switch) )(?:[\w:<>[\],*&]+ ){0,5}[*&]?(#?[\w$]+)(?:<[^()]*>)?\((?:[^"'`()]|\([^()]*\))*\)[^=;()]*\{\s*$/,
  /^\s{1,4}(?:(?:public|private|protected|static|async) )+(#?[\w$]+)(?:<[^()]*>)?\(/,
];
const CONTROL = /^(?:if|for|while|switch|catch|function|return|with|foreach|using|lock|synchronized|func)$/;

export interface Declaration {
  name: string;
  /** Counted from 0. */
  line: number;
}

const declarationsOf = memoised((file: FileText) =>
  linesOf(file).flatMap((text, line): Declaration[] => {
    if (text.length > MOST_LINE_CHARS) return [];
    for (const pattern of DECLARATIONS) {
      const name = pattern.exec(text)?.[1];
      if (name) return CONTROL.test(name) ? [] : [{ name, line }];
    }
    return [];
  }),
);

const headingsOf = memoised((file: FileText) => {
  let inCode = false;
  return linesOf(file).flatMap((text, line): Declaration[] => {
    if (/^\s*(?:```|~~~)/.test(text)) inCode = !inCode;
    const heading = !inCode && /^#{1,3} +(.+)/.exec(text)?.[1];
    return heading ? [{ name: JSON.stringify(opening(heading, HEADING_CHARS)), line }] : [];
  });
});

/** A document's outline is its headings: code in it declares nothing. */
export function outlineOf(name: string, file: FileText): Declaration[] {
  if (/\.(?:md|mdx|markdown)$/i.test(name)) return headingsOf(file);
  return /\.(?:txt|rst|log|csv|tsv|json\w?|ya?ml|toml|lock)$/i.test(name) ? [] : declarationsOf(file);
}

/** Variables that are declared inside a block, and never used as a member. */
export const localsOf: (file: FileText) => Set<string> = memoised(({ text }) => {
  const members = new Set(text.match(/(?<=\w\.)[\w$]+/g));
  const declared = [...text.matchAll(/^[ \t]+(?:const|let|var|val) (?:mut )?([\w$]+)/gm)].map(
    (match) => match[1] ?? "",
  );
  return new Set(declared.filter((name) => !members.has(name)));
});
