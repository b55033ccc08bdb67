// What the historian is shown of an edit: the old text beside the new, since a correction needs both.

import type { Replacement } from "../conversation/host-tools.ts";
import { redact } from "../secrets/redact.ts";
import { opening, sliceWhole } from "../text/clip.ts";

const MOST_REPLACEMENTS = 3;
/** How much of what both sides begin with is kept, to show what the value belongs to. */
const LEAD_CHARS = 24;
const COMMENT_OR_BRACKETS = /^(?:\/\/|\/\*|\*|# |[\s()[\]{};,]*$)/;

const linesOf = (text: string): string[] =>
  redact(text)
    .split("\n")
    .map((line) => line.trim());

/** The lines that `others` lacks, on one line. Comments count only where nothing else has changed. */
function onlyIn(lines: readonly string[], others: readonly string[]): string {
  const known = new Set(others);
  const own = lines.filter((line) => !known.has(line));
  const code = own.filter((line) => !COMMENT_OR_BRACKETS.test(line));
  return (code.length > 0 ? code : own).join(" ").trim();
}

function showReplacement({ oldText, newText }: Replacement, chars: number): string {
  const oldLines = linesOf(oldText);
  const newLines = linesOf(newText);
  const removed = onlyIn(oldLines, newLines);
  const added = onlyIn(newLines, oldLines);
  if (!removed) return added && `added: ${opening(added, chars)}`;
  if (!added) return `removed: ${opening(removed, chars / 2)}`;
  let shared = 0;
  while (shared < removed.length && removed[shared] === added[shared]) shared++;
  const start = Math.max(0, shared - Math.floor(Math.min(LEAD_CHARS, chars / 5)));
  const fromChange = (text: string, share: number): string =>
    (start > 0 ? "…" : "") + opening(sliceWhole(text, start), chars * share);
  return `was: ${fromChange(removed, 0.4)} now: ${fromChange(added, 0.6)}`;
}

/** In about `chars` characters. */
export function showEdit(replacements: readonly Replacement[], chars: number): string {
  const shown = replacements.slice(0, MOST_REPLACEMENTS);
  const parts = shown.map((replacement) => showReplacement(replacement, chars / shown.length)).filter(Boolean);
  if (replacements.length > shown.length) parts.push(`${replacements.length - shown.length} more`);
  return parts.join(" | ") || "done";
}
