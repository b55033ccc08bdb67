import type { Entry } from "../../conversation/entry.ts";
import type { Category, Memory } from "../../store/memories.ts";
import type { MemoryEditor } from "./editor.ts";
import { statementsAfter, withdraws } from "./overturned.ts";
import { copyFinderOf, isRule, isUsersRule } from "./provenance.ts";
import { quoterOf } from "./quoting.ts";
import { isForThisTask, mixesRuleAndTask, namesThisTask, opensWithErrand, sentencesOf } from "./sentences.ts";
import { stemsOf } from "./stems.ts";
import { type CleanText, ifClean, shareIn, wordingHashOf } from "./text.ts";

/** A longer stretch without a stop is pasted text, and no sentence. */
const MOST_QUOTED_CHARS = 600;
/** Fewer words of an old rule than this only name its subject. */
const KEPT_WORDS = 3;
/** One sentence often holds two rules. */
const PART_BREAK = /[;；，]|, | (?:and|but|also) /i;
/** A change that has no more of a part's words than this is about something else. */
const UNTOUCHED_SHARE = 1 / 3;
export const CHANGED_LATER = "[Changed later:]";

/** How a model's text is to be stored. */
export interface Wording {
  /** For a confirmed rule, the user's own sentences. Otherwise the model's text. */
  content: CleanText;
  gloss?: CleanText;
  confirmed: boolean;
  /** The model's text. */
  proposed: CleanText;
  /** The message that a confirmed rule stands in. */
  saidIn?: Entry;
  /** It was copied from tool output, or it is an instruction for the task at hand alone. */
  objection?: "copied" | "passing";
}

/** Judges a model's texts against the entries that it has read. `path` has those that came after them too. */
export function worderOf(
  entries: readonly Entry[],
  path: readonly Entry[],
): (proposed: CleanText, category: Category, cited?: Entry) => Wording {
  const quoteOf = quoterOf(entries);
  const isCopied = copyFinderOf(entries);

  function isWithdrawn(rule: string, { tag }: Entry): boolean {
    const later = path.filter((entry) => entry.tag > tag).map(({ message }) => message);
    return statementsAfter(later, 0).some((statement) => withdraws(statement, rule));
  }

  return (proposed, category, cited) => {
    const unconfirmed = { content: proposed, proposed, confirmed: false };
    const passing = { ...unconfirmed, objection: "passing" as const };
    const quote = quoteOf(proposed, cited);
    // The user may well say what a file says too.
    if (!quote && isCopied(proposed)) return { ...unconfirmed, objection: "copied" };
    if (!isRule(category, proposed)) return namesThisTask(proposed) ? passing : unconfirmed;
    if (!quote) return isForThisTask(proposed) ? passing : unconfirmed;

    // To bind all of it would keep the passing half for ever, and to refuse it would lose the rule.
    if (quote.sentences.some(mixesRuleAndTask) || opensWithErrand(quote.sentences.join(" "))) {
      return { ...unconfirmed, content: ifClean(quote.part ?? "") ?? proposed };
    }
    const standing = quote.sentences.filter((sentence) => !isForThisTask(sentence));
    if (standing.length === 0) return passing;
    const content = ifClean(standing.join(" "), MOST_QUOTED_CHARS);
    if (!content || isWithdrawn(content, quote.entry)) return unconfirmed;
    const keepsGloss = quote.gloss && standing.length === quote.sentences.length && !isCopied(quote.gloss);
    const gloss = keepsGloss ? ifClean(quote.gloss ?? "") : undefined;
    return { content, gloss, proposed, confirmed: true, saidIn: quote.entry };
  };
}

const partsOf = (rule: string): Set<string>[] =>
  sentencesOf(rule)
    .flatMap((sentence) => sentence.split(PART_BREAK))
    .map(stemsOf)
    .filter(({ size }) => size > 0);

/** Such a rule must not end because one of its parts has. */
export const isRuleOfParts = (memory: Memory): boolean => isUsersRule(memory) && partsOf(memory.content).length > 1;

/** Whether a rule has several parts, and the user's new sentence says next to nothing of one of them. */
function leavesPartAlone(rule: string, change: string): boolean {
  const parts = partsOf(rule);
  const changed = stemsOf(change);
  return parts.length > 1 && parts.some((part) => part.size > 1 && shareIn(part, changed) <= UNTOUCHED_SHARE);
}

/**
 * The wording for an update of `old`. The user may change one part of a rule, and the new sentence alone would lose
 * the rest. Then both of their sentences bind, in their order. Undefined if the two are too long for one memory.
 */
export function amending(old: Memory, wording: Wording): Wording | undefined {
  const { content, proposed, confirmed } = wording;
  if (!confirmed || !isUsersRule(old) || content.includes(old.content)) return wording;
  const keptByModel = stemsOf(proposed).intersection(stemsOf(old.content)).difference(stemsOf(content));
  // To say only a part of the rule again is the way to drop the rest.
  const isSaidAgain = old.content.includes(content);
  if (keptByModel.size < KEPT_WORDS && (isSaidAgain || !leavesPartAlone(old.content, content))) return wording;
  const both = ifClean(isSaidAgain ? old.content : `${old.content} ${CHANGED_LATER} ${content}`);
  return both && { ...wording, content: both, gloss: undefined };
}

/** The memory that has or once had these words, be they the user's or the model's. An active one comes first. */
export function knownAs(editor: MemoryEditor, { content, proposed }: Wording): Memory | undefined {
  const known = [content, proposed].flatMap((text) => editor.withWording(text));
  return known.find(({ status }) => status === "active") ?? known.find(({ status }) => status !== "withdrawn");
}

/** An unconfirmed rule in the model's words gives way to the user's sentence. It is not confirmed as it stands. */
export function writeWording(editor: MemoryEditor, wording: Wording, category: Category): Memory {
  const { content, proposed, confirmed, gloss } = wording;
  const draft = editor
    .withWording(proposed)
    .find(
      (own) => own.status === "active" && own.unconfirmed && wordingHashOf(own.content) === wordingHashOf(proposed),
    );
  if (draft && confirmed) return editor.update(draft.id, { content, confirmed, gloss });
  return editor.write(content, category, confirmed, gloss);
}
