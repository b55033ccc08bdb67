import { levelCap, sumOf } from "../basics/numbers.ts";
import type { Entry } from "../conversation/entry.ts";
import { type Section, section } from "../conversation/plan.ts";
import { element } from "../text/markup.ts";
import { attachmentStandIn, clipped } from "./placeholders.ts";
import type { FoldSituation } from "./situation.ts";

/** A longer message is taken for pasted text, unless it belongs to the task in hand. */
const PASTE_TOKENS = 2500;
const LEAST_TOKENS = 80;
const LABEL_TOKENS = 12;
/** How the hosts word a skill that the user has invoked. */
const INVOKED_SKILL = /^<skill|\nBase directory for this skill: /;

export function quoteUser(entry: Entry, capTokens: number, { isSubagent, knowledge }: FoldSituation): Section {
  const { tag, message } = entry;
  const name = isSubagent && message.role === "user" ? "task" : "user";
  const text = entry.saidTokens > capTokens ? clipped(tag, message.text, capTokens) : message.text;
  const files = (message.attachments ?? []).map((file) => attachmentStandIn(file, knowledge.attachment(file)));
  return section("user", [element(name, { tag, via: message.result?.tool }, text), ...files].join("\n"), tag);
}

/**
 * The tokens that each of the user's messages may keep. The longest shrink first. Only when all are down to their
 * openings do some go, oldest first; the one that opened the session and the current request never do.
 */
export function userWordCaps(
  words: readonly Entry[],
  lastPrompts: readonly Entry[],
  budgetTokens: number,
): Map<Entry, number> {
  const current = lastPrompts.at(-1);
  // A loaded skill is instructions from end to end, however long.
  const wanted = (entry: Entry): number =>
    lastPrompts.includes(entry) || entry.message.result || INVOKED_SKILL.test(entry.message.text)
      ? entry.saidTokens
      : Math.min(entry.saidTokens, PASTE_TOKENS);
  const caps = new Map<Entry, number>();
  let left = budgetTokens;
  const others = words.filter((entry) => entry !== current);
  if (current && words.includes(current)) {
    const cap = Math.max(budgetTokens / 2, budgetTokens - sumOf(others, (entry) => wanted(entry) + LABEL_TOKENS));
    caps.set(current, Math.max(LEAST_TOKENS, Math.floor(cap)));
    left -= Math.min(current.saidTokens, cap);
  }
  const [first, ...later] = others;
  const kept = first ? [first] : [];
  const leastTokens = (entry: Entry): number => Math.min(entry.saidTokens, LEAST_TOKENS) + LABEL_TOKENS;
  let room = left - sumOf(kept, leastTokens);
  for (const entry of later.toReversed()) {
    room -= leastTokens(entry);
    if (room < 0) break;
    kept.push(entry);
  }
  const level = Math.max(LEAST_TOKENS, levelCap(kept.map(wanted), left - kept.length * LABEL_TOKENS));
  for (const entry of kept) caps.set(entry, Math.min(level, wanted(entry)));
  return caps;
}
