// A host sends some instructions only once, and expects them to stay in the prompt. We repeat those that a fold
// removes.

import type { Entry } from "../conversation/entry.ts";
import { type Plan, type Section, section } from "../conversation/plan.ts";
import { withPlainLineEnds } from "../exchanges/tool-forms.ts";
import { type Found, isText, nameOf, versionOf } from "../files/port.ts";
import { redact } from "../secrets/redact.ts";
import { container, element } from "../text/markup.ts";
import { estimateTokens } from "../text/tokens.ts";
import type { FoldSituation } from "./situation.ts";

const LABEL = "The host gave you these instructions earlier. They still bind you, until a later message changes them.";
const CLOSED = "Not shown, since it cannot be checked. Read the file before you work in its folder.";
const TOO_LONG = "Not shown, for lack of room. Read the file before you work in its folder.";
const WITHHELD_LINE = "⋮ a line that may hold a secret";

/** The newest instruction on one subject: the host's mode, or an instruction file. */
export interface Rule {
  /** The entry that brought it. */
  entry: Entry;
  /** Undefined for the mode. */
  file?: { name: string; version: string };
  /** For a file, its text on disk now: empty if it is gone, and undefined if we may not read it. */
  text?: string;
  /** The file has changed since `entry` brought it, so that entry is out of date even while it is in the tail. */
  changed?: boolean;
}

type Tail = Pick<Plan, "tailStart" | "stubbed" | "clips">;

/** A line that the host never sent must not reach the provider through us, if it may hold a secret. */
function withoutNewSecrets(text: string, sent: string): string {
  const redacted = redact(text).split("\n");
  return text
    .split("\n")
    .map((line, index) => (line === redacted[index] || sent.includes(line) ? line : WITHHELD_LINE))
    .join("\n");
}

function currentText(found: Found, { message }: Entry): Pick<Rule, "text" | "changed"> {
  if (!isText(found)) return { text: found === "missing" ? "" : undefined };
  const text = found.text.trim();
  const sent = withPlainLineEnds(message.text);
  return sent.includes(text) ? { text } : { text: withoutNewSecrets(text, sent), changed: true };
}

/** The mode, then the instruction files, the newest first. */
export function rulesInForce(entries: readonly Entry[], { files, directory }: FoldSituation): Rule[] {
  const entered = entries.findLast(({ message }) => message.standing?.mode !== undefined);
  const mode = entered ? [{ entry: entered, text: entered.message.standing?.mode }] : [];
  const loadedBy = new Map<string, Entry>();
  for (const entry of entries) {
    for (const path of entry.message.standing?.files ?? []) loadedBy.set(nameOf(path, directory), entry);
  }
  const loaded = [...loadedBy].map(([name, entry]): Rule => {
    const found = files.look(name);
    return { entry, file: { name, version: versionOf(found) }, ...currentText(found, entry) };
  });
  return [...mode, ...loaded.sort((a, b) => b.entry.tag - a.entry.tag)];
}

const isWholeIn = ({ tailStart, stubbed, clips }: Tail, { tag }: Entry): boolean =>
  tag >= tailStart && !stubbed.includes(tag) && !(tag in clips);

/** Repeats the rules that the tail does not show. Half a rule may mislead, so a file is given whole or only named. */
export function restateRules(rules: readonly Rule[], tail: Tail, budgetTokens: number): Section[] {
  const unseen = rules.filter(({ entry, text, changed }) => text !== "" && (changed || !isWholeIn(tail, entry)));
  if (unseen.length === 0) return [];
  let room = budgetTokens;
  const restated = unseen.map(({ entry, file, text }) => {
    const path = file?.name;
    if (text === undefined) return element("rules", { path }, CLOSED);
    const tokens = estimateTokens(text);
    if (file && tokens > room) return element("rules", { path }, TOO_LONG);
    room -= tokens;
    return file ? element("rules", { path }, text) : element("mode", { tag: entry.tag }, text);
  });
  const files = Object.fromEntries(unseen.flatMap(({ file }) => (file ? [[file.name, file.version]] : [])));
  return [{ ...section("rules", container("instructions", {}, [LABEL, ...restated].join("\n"))), files }];
}
