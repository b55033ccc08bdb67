import type { Entry } from "../../conversation/entry.ts";
import { does, exchangesByResult } from "../../exchanges/actions.ts";
import { stemsOf } from "./stems.ts";

const VALUE = /\w*\d\w*/g;
/** A shorter value may stand in a file by chance, so its line must be on the same subject too. */
const DISTINCT_CHARS = 6;
/** No file says why a value was chosen. */
const REASON = /\b(?:because|since|so that|otherwise|or else|due to)\b/i;
const LINE_NUMBER = /^\s*\d+[:|\t→]/;

/** "printWidth" speaks of a width. */
const subjectOf = (text: string): Set<string> => stemsOf(text.replace(VALUE, " ").replace(/(?<=[a-z])(?=[A-Z])/g, " "));

/** The lines of the files that the agent read, wrote or edited. */
function fileLinesIn(entries: readonly Entry[]): string[] {
  return [...exchangesByResult(entries).values()].flatMap((exchange) => {
    const written = exchange.actions.flatMap((action) => {
      if (action.kind === "edit") return action.replacements.map(({ newText }) => newText);
      return action.kind === "write" ? action.text : [];
    });
    const read = does(exchange, "read") ? (exchange.result?.message.text ?? "") : "";
    return [read, ...written].flatMap((text) => text.split("\n")).map((line) => line.replace(LINE_NUMBER, ""));
  });
}

/** Whether a fact only repeats values that stand in a file, where they are easily read and never out of date. */
export function isReadableFromFiles(fact: string, entries: readonly Entry[]): boolean {
  const values = fact.toLowerCase().match(VALUE) ?? [];
  if (values.length === 0 || REASON.test(fact)) return false;
  const subject = subjectOf(fact);
  const lines = fileLinesIn(entries);
  function sets(line: string, value: string): boolean {
    const lineValues: string[] = line.toLowerCase().match(VALUE) ?? [];
    return lineValues.includes(value) && (value.length >= DISTINCT_CHARS || !subjectOf(line).isDisjointFrom(subject));
  }
  return values.every((value) => lines.some((line) => sets(line, value)));
}
