import { resolve } from "node:path";
import { levelCap } from "../../basics/numbers.ts";
import { type Section, section } from "../../conversation/plan.ts";
import { type Files, isText, nameOf } from "../../files/port.ts";
import { redact } from "../../secrets/redact.ts";
import type { Services } from "../../services.ts";
import type { Feature, Fitting } from "../../session/feature.ts";
import { headWithin } from "../../text/clip.ts";
import { element } from "../../text/markup.ts";
import { estimateTokens } from "../../text/tokens.ts";

export const DOC_NAMES = ["ARCHITECTURE.md", "STRUCTURE.md"];
const DOCS_TOKENS = 4000;
const LEAST_TOKENS = 100;
const FRAME_TOKENS = 30;

/** Hosts wrap and escape what they send, so line ends and the like are left out of the comparison. */
const letters = (text: string): string => text.replace(/\\[nrt]|[\s"\\]/g, "");

/** Reads the docs that the host does not send itself. The result fits them into a budget. */
export function readDocs(files: Files, names: readonly string[], hostText: string): Fitting {
  const found = names.flatMap((name) => {
    const file = files.look(name);
    return isText(file) && file.text.trim() ? [{ name, text: file.text.trim(), hash: file.hash }] : [];
  });
  if (found.length === 0) return () => [];
  const sent = letters(hostText);
  const docs = found
    .filter(({ text }) => !sent.includes(letters(text)))
    .map(({ name, text, hash }) => ({ name, hash, head: redact(headWithin(text, DOCS_TOKENS)) }));
  return (budgetTokens) => docSections(docs, budgetTokens);
}

function docSections(docs: readonly { name: string; hash: string; head: string }[], budgetTokens: number): Section[] {
  const sizes = docs.map(({ head }) => estimateTokens(head));
  const cap = Math.min(DOCS_TOKENS, levelCap(sizes, Math.min(DOCS_TOKENS, budgetTokens) - FRAME_TOKENS * docs.length));
  if (cap < LEAST_TOKENS) return [];
  return docs.map(({ name, hash, head }) => {
    const shown = headWithin(head, cap);
    const text = element("doc", { path: name }, shown === head ? head : `${shown}\n[The file goes on.]`);
    return { ...section("docs", text), files: { [name]: hash } };
  });
}

export function docsFeature({ settings, directory: workingDirectory }: Services): Feature | undefined {
  if (!settings.dreamer.inject_docs) return undefined;
  return {
    baseline({ isSubagent, directory, fixedText, files }) {
      const names = DOC_NAMES.map((name) => nameOf(resolve(directory, name), workingDirectory));
      return readDocs(files, isSubagent ? [] : names, fixedText);
    },
  };
}
