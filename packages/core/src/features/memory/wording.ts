import type { Entry } from "../../conversation/entry.ts";
import type { Category, Memory } from "../../store/memories.ts";
import type { MemoryEditor } from "./editor.ts";
import { statementsAfter, withdraws } from "./overturned.ts";
import { copyFinderOf, isRule, isUsersRule } from "./provenance.ts";
import { quoterOf } from "./quoting.ts";
import { isForThisTask, mixesRuleAndTask, namesThisTask, opensWithErrand, sentencesOf } from "./sentences.ts";
import { isNegative, stemsOf } from "./stems.ts";
import { type CleanText, ifClean, wordingHashOf } from "./text.ts";

/** A longer stretch without a stop is pasted text, and no sentence. */
const MOST_QUOTED_CHARS = 600;
/** Fewer words of an old rule than this only name its subject. */
const KEPT_WORDS = 3;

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

/**
 * The wording for an update of `old`. The user may change one half of a rule. Where the model keeps the other half,
 * both of the user's sentences bind, in their order, since the new one alone would lose it.
 */
export function amending(old: Memory, wording: Wording): Wording {
  const { content, proposed, confirmed } = wording;
  if (!confirmed || !isUsersRule(old) || content.includes(old.content)) return wording;
  const keepsPart = (claim: string): boolean =>
    stemsOf(claim).isSubsetOf(stemsOf(old.content)) &&
    stemsOf(claim).difference(stemsOf(content)).size >= KEPT_WORDS &&
    (isNegative(old.content) || !isNegative(claim));
  const isAmended = [...sentencesOf(proposed), wording.gloss ?? ""].some(keepsPart);
  const joined = old.content.includes(content) ? old.content : `${old.content} [Changed later:] ${content}`;
  const both = isAmended && ifClean(joined, MOST_QUOTED_CHARS);
  return both ? { ...wording, content: both, gloss: undefined } : wording;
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
