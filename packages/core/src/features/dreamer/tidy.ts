import { sumOf } from "../../basics/numbers.ts";
import { type Memory, readMemories } from "../../store/memories.ts";
import { isUsersRule } from "../memory/provenance.ts";
import { wordsOf } from "../memory/text.ts";
import { batchesOf, type Dream, isUnchecked } from "./dream.ts";

const BATCH_MEMORIES = 30;
const WORDY_CHARS = 240;
/** Wording that leans on the moment or the conversation in which it was written. */
const NARRATIVE =
  /^(i|we|the (user|agent)|note that|remember|it (seems|turns))\b|\b(today|yesterday|just now|basically)\b/i;

const CONSOLIDATE = `You tidy a coding project's memory. Find memories that state the same fact, or that contradict each other on one fact. For each such group write:
<merge ids="3,8">one sentence that replaces them all</merge>
Where they contradict, the later date holds, then the higher number. Copy names, paths and values exactly, add nothing, and keep their language. Memories that only share a topic stay apart. If there is nothing to merge, reply <done/>.`;

const IMPROVE = `You edit a coding project's memory. Rewrite each wordy or narrative memory as a terse statement in the present tense that stands alone:
<update id="3">the new wording</update>
Keep its language, its meaning, its reason, and every name, path and number exactly. Leave out those that are good as they are. If all are, reply <done/>.`;

/** Numbers, paths and identifiers, which a rewording must neither invent nor alter. */
const literalsOf = (text: string): Set<string> =>
  new Set(text.match(/(?<![\w./-])\w+(?:[./]\w[\w-]*)+|\d+|\b[a-z]+[A-Z]\w*|\b[A-Za-z]+_\w+/g));

const holdsLiterals = (text: string, of: string): boolean => [...literalsOf(of)].every((own) => text.includes(own));

/** Finds a batch's neighbours: all others while they are few, or else those that share its rarest words. */
function neighbourFinder(all: readonly Memory[]): (batch: readonly Memory[]) => Memory[] {
  const worded = all.map((memory) => ({ memory, words: [...new Set(wordsOf(memory.content))] }));
  const uses = new Map<string, number>();
  for (const { words } of worded) for (const word of words) uses.set(word, (uses.get(word) ?? 0) + 1);
  return (batch) => {
    const weights = new Map(
      batch.flatMap(({ content }) => wordsOf(content)).map((word) => [word, 1 / (uses.get(word) ?? 1)]),
    );
    const ranked = worded
      .filter(({ memory }) => !batch.includes(memory))
      .map(({ memory, words }) => ({ memory, closeness: sumOf(words, (word) => weights.get(word) ?? 0) }))
      .sort((a, b) => b.closeness - a.closeness)
      .map(({ memory }) => memory);
    return batchesOf(ranked, BATCH_MEMORIES)[0] ?? [];
  };
}

export async function consolidate(dream: Dream): Promise<void> {
  const all = dream.memories();
  if (all.length < 2 || !all.some(isUnchecked)) return;
  const neighboursOf = neighbourFinder(all);
  for (const batch of batchesOf(all.filter(isUnchecked), BATCH_MEMORIES)) {
    const ids = [...batch, ...neighboursOf(batch)].map(({ id }) => id).sort((a, b) => a - b);
    // An earlier batch may have merged some of them.
    const shown = dream.read((db) => readMemories(db, ids)).filter(({ status }) => status === "active");
    await dream.review({ instructions: CONSOLIDATE, kinds: ["merge"] }, { batch, shown }, (editor, group, text) => {
      if (group.length < 2 || !text || !holdsLiterals(group.map(({ content }) => content).join(" "), text)) return;
      // A rule of the user's keeps its words, and the latest one holds.
      const rule = group
        .filter(isUsersRule)
        .sort((a, b) => a.updatedAt - b.updatedAt)
        .at(-1);
      const order = (rule ? [rule, ...group] : group).map(({ id }) => id);
      editor.merge(order, rule ? {} : { content: text });
    });
  }
}

const isWordy = ({ content }: Memory): boolean => content.length > WORDY_CHARS || NARRATIVE.test(content);

export async function improve(dream: Dream): Promise<void> {
  const due = dream.memories().filter((memory) => isUnchecked(memory) && isWordy(memory) && !isUsersRule(memory));
  for (const batch of batchesOf(due, BATCH_MEMORIES)) {
    await dream.review({ instructions: IMPROVE, kinds: ["update"] }, { batch }, (editor, [{ id, content }], text) => {
      if (text && holdsLiterals(text, content) && holdsLiterals(content, text)) editor.update(id, { content: text });
    });
  }
}
