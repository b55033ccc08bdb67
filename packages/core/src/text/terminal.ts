import { stripVTControlCharacters } from "node:util";

/** A percentage, a bar or a spinner. */
const PROGRESS = /\d ?%|\[[=#>. -]{5,}\]|[█━⠁-⣿]/;

/** A carriage return may also end a line, so only what is plainly progress counts as drawn over. */
function withoutRedrawn(line: string): string {
  const states = line.split(/\r(?!$)/).filter((state) => state.trim());
  return states.filter((state, index) => index === states.length - 1 || !PROGRESS.test(state)).join("\n");
}

/** Output without its colours, and with only the last state of each progress bar. */
export function asDisplayed(output: string): string {
  const plain = stripVTControlCharacters(output);
  if (!plain.includes("\r")) return plain;
  return plain
    .split("\n")
    .map((line) => (/\r(?!$)/.test(line) ? withoutRedrawn(line) : line))
    .join("\n");
}
