// The values that a secrets file holds, so that they are known when someone repeats one without its name.

import { MARGIN } from "./assignments.ts";
import { REDACTED } from "./mark.ts";
import { redact } from "./redact.ts";
import { isScrambled } from "./scrambled.ts";

const MOST_FILE_CHARS = 50_000;
const MOST_VALUES = 200;
const VALUE_OF_LINE = new RegExp(`^${MARGIN.source}\\s*(?:(?:export )?"?[\\w.-]+"? ?[=:] ?)?["']?(\\S+?)["',]*\\s*$`);
/** Hiding a password such as "postgres" wherever it is said would hide the word. */
const ORDINARY = /^(?:.{0,5}|[a-z_-]{1,12}|[\d.]{1,10})$/i;

/** What stood in `line` where `redacted` has a mark. */
function hiddenIn(line: string, redacted: string): string[] {
  const [first = "", ...kept] = redacted.split(REDACTED);
  let start = first.length;
  return kept.map((after) => {
    const end = after ? line.indexOf(after, start + 1) : line.length;
    const value = line.slice(start, Math.max(start, end));
    start = end + after.length;
    return value;
  });
}

/** An env file also names hosts, regions and models, which are worth remembering. */
function isGenerated(value: string): boolean {
  const isMixed = /[a-z]/.test(value) && /[A-Z]/.test(value) && value.length >= 8;
  return (isMixed || /[a-z\d]{16}/i.test(value)) && !value.includes("://") && isScrambled(value);
}

export function valuesIn(fileText: string): string[] {
  const text = fileText.slice(0, MOST_FILE_CHARS);
  const redacted = redact(text).split("\n");
  const values = text.split("\n").flatMap((line, index) => {
    const unlabelled = VALUE_OF_LINE.exec(line.slice(0, 500))?.[1] ?? "";
    return [...hiddenIn(line, redacted[index] ?? ""), ...(isGenerated(unlabelled) ? [unlabelled] : [])];
  });
  return [...new Set(values)].filter((value) => !ORDINARY.test(value)).slice(0, MOST_VALUES);
}

/** The longest goes first, since it may hold another. */
export const withoutValues = (text: string, values: readonly string[]): string =>
  values
    .filter((value) => text.includes(value))
    .sort((a, b) => b.length - a.length)
    .reduce((rest, value) => rest.replaceAll(value, REDACTED), text);
