// The identifiers that a session mentions, weighted by how often and how recently.

import { memoised } from "../basics/memo.ts";
import type { Entry } from "../conversation/entry.ts";
import { argumentsText } from "../conversation/message.ts";
import { OWN_TOOLS } from "../conversation/own-tools.ts";
import type { Range } from "../conversation/range.ts";
import { linesOf } from "./places.ts";
import type { FileText } from "./port.ts";

/** The start of a very long entry tells enough of what it is about. */
const MOST_CHARS = 60_000;
const WORD = /(?<![\w$])[A-Za-z_$][\w$]{4,47}(?![\w$])/g;
const COMPOUND = /[a-z]{2}[A-Z][a-zA-Z]|[A-Za-z]_[A-Za-z]|[A-Z]{2}[a-z]{3}/;
/** Keys, hashes and ids mix digits with letters. */
const RANDOM = /\d[A-Za-z_]+\d|\d{4}/;
/** Every model knows the likes of `indexOf` and `setTimeout`, and has our tools before it. */
const BUILT_IN = new Set(
  [String, Array, Object, Number, Date, Promise, RegExp, Map, Function]
    .flatMap((type) => [type, type.prototype])
    .concat(Math, globalThis)
    .flatMap((owner) => Object.getOwnPropertyNames(owner))
    .concat(Object.values(OWN_TOOLS)),
);
/** Git cuts the line that it quotes in a hunk's header, often in the middle of a name. */
const CUT_BY_GIT = /^(@@ [-+\d, ]+ @@ .{60,80}[^\w$])[\w$]+$/gm;
const COMMENT = /^\s*(?:\/\/|\/\*|\* )/;
const PIECE_LINES = { least: 4, most: 10 };

/** Names that could not be guessed, such as `getUserInput` or `max_retries`. Each once. */
export function namesIn(text: string): string[] {
  const words = new Set(text.slice(0, MOST_CHARS).replace(CUT_BY_GIT, "$1").match(WORD));
  return [...words].filter((word) => COMPOUND.test(word) && !RANDOM.test(word) && !BUILT_IN.has(word));
}

export const namesOf: (entry: Entry) => string[] = memoised(({ message: { text, calls = [] } }) =>
  namesIn([text, ...calls.map(({ input }) => argumentsText(input))].join("\n")),
);

/** Each entry that mentions a name adds 1 to its weight, or `outputShare` if a tool wrote it. That halves by `halfAge`. */
export function weighNames(entries: readonly Entry[], halfAge: number, outputShare: number): Map<string, number> {
  const newestTag = entries.at(-1)?.tag ?? 0;
  const weights = new Map<string, number>();
  for (const entry of entries) {
    const weight = (entry.message.result ? outputShare : 1) / (1 + (newestTag - entry.tag) / halfAge);
    for (const name of namesOf(entry)) weights.set(name, (weights.get(name) ?? 0) + weight);
  }
  return weights;
}

/** A few lines of a file, counted from 0, and the names in their code. */
export interface Piece extends Range {
  names: string[];
}

/** A file in pieces that end at a blank line where they can. */
export const piecesOf: (file: FileText) => Piece[] = memoised((file) => {
  const lines = linesOf(file);
  const pieces: Piece[] = [];
  for (let start = 0, end = 0; end < lines.length; end++) {
    const count = end - start + 1;
    const isBreak = count >= PIECE_LINES.most || (count >= PIECE_LINES.least && !lines[end]?.trim());
    if (!isBreak && end < lines.length - 1) continue;
    pieces.push({
      start,
      end,
      names: namesIn(
        lines
          .slice(start, end + 1)
          .filter((line) => !COMMENT.test(line))
          .join("\n"),
      ),
    });
    start = end + 1;
  }
  return pieces;
});
