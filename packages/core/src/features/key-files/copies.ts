import { type Section, section } from "../../conversation/plan.ts";
import { type Files, isText } from "../../files/port.ts";
import { projectText } from "../../files/project-file.ts";
import { redact } from "../../secrets/redact.ts";
import type { KeyFile } from "../../store/key-files.ts";
import { listKeyFiles, listReadFiles, pinKeyFiles } from "../../store/key-files.ts";
import { element } from "../../text/markup.ts";
import { estimateTokens } from "../../text/tokens.ts";
import type { Dream } from "../dreamer/dream.ts";

const MOST_FILES = 12;
const FRAME_TOKENS = 25;
const NOT_SOURCE =
  /\.(md|mdx|markdown|txt|rst|adoc|org|tex|log|csv|tsv|map|svg|lockb?|sum|min\.\w+)$|[.-]lock\.(json|ya?ml|hcl)$|(^|\/)((un)?licen[cs]e|copying|notice|readme|changelog|changes|authors|contributing)(-[\w.-]+)?$|(^|\/)(npm-shrinkwrap\.json|Package\.resolved)$|(^|\/)(node_modules|vendor|dist)\//i;

/** The most read source files that fit together. One with a secret in it is never chosen. */
export function chooseKeyFiles(root: string, read: readonly KeyFile[], budgetTokens: number): string[] {
  const chosen: string[] = [];
  let left = budgetTokens;
  for (const { path } of read) {
    const text = NOT_SOURCE.test(path) || chosen.length === MOST_FILES ? undefined : projectText(root, path);
    const tokens = estimateTokens(text ?? "") + FRAME_TOKENS;
    if (!text || tokens > left || redact(text) !== text) continue;
    chosen.push(path);
    left -= tokens;
  }
  return chosen;
}

/** As the files are now. One that has gained a secret since it was chosen is left out. */
export function keyFileCopies(files: Files, names: readonly string[]): Section[] {
  return names.flatMap((name) => {
    const file = files.look(name);
    if (!isText(file) || !file.text || redact(file.text) !== file.text) return [];
    return [{ ...section("files", element("key-file", { path: name }, file.text)), files: { [name]: file.hash } }];
  });
}

/** Each is shown whole or not at all. */
export function wholeWithin(copies: readonly Section[], budgetTokens: number): Section[] {
  let left = budgetTokens;
  return copies.filter(({ tokens }) => {
    if (tokens > left) return false;
    left -= tokens;
    return true;
  });
}

/** Counts and sizes decide this, so it needs no model. */
export async function pinFiles(dream: Dream): Promise<void> {
  const { min_reads, token_budget } = dream.agent.owner.settings.dreamer.pin_key_files;
  const often = dream.read(listReadFiles).filter(({ reads }) => reads >= min_reads);
  const chosen = chooseKeyFiles(dream.root, often, token_budget);
  const before = dream.read(listKeyFiles).map(({ path }) => path);
  if (chosen.join() === before.join()) return;
  await dream.write((db) => pinKeyFiles(db, dream.agent.projectId, chosen));
  dream.report.remarks.push(`pinned ${chosen.join(", ") || "no files"}`);
}
