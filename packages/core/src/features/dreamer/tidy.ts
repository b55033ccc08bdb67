import { sumOf } from "../../basics/numbers.ts";
import { type Memory, readMemories } from "../../store/memories.ts";
import { flawInMerge, type MemoryEditor } from "../memory/editor.ts";
import { flawInCorrection, flawInRewording } from "../memory/particulars.ts";
import { isUsersRule } from "../memory/provenance.ts";
import { type CleanText, wordsOf } from "../memory/text.ts";
import { firstBatch, inBatches } from "./batches.ts";
import { type Dream, isUnchecked } from "./dream.ts";

const BATCH = { memories: 30 };
const WORDY_CHARS = 240;
/** Wording that leans on the moment or the conversation in which it was written. */
const NARRATIVE =
  /^(i|we|the (user|agent)|note that|remember|it (seems|turns))\b|\b(today|yesterday|just now|basically)\b/i;

const CONSOLIDATE = `You tidy a coding project's memory. For each group of memories that state the same fact write:
<merge ids="3,8">one sentence that replaces them all</merge>
Keep every name, path, flag, number and negation exactly, add nothing, and keep their language. Memories that only share a topic stay apart.
Where two cannot both be true, the later date holds, then the higher number. For each such pair write:
<contradiction ids="4,9"/>
If there is nothing to do, reply <done/>.`;

const IMPROVE = `You edit a coding project's memory. Rewrite each wordy or narrative memory as a terse statement in the present tense that stands alone:
<update id="3">the new wording</update>
Keep its language, its meaning, its reason, and every name, path, flag, number and negation exactly. Leave out those that are good as they are. If all are, reply <done/>.`;

/** Finds a batch's neighbours: all others while they are few, or else those that share its rarest words. */
function neighbourFinder(all: readonly Memory[]): (batch: readonly Memory[], most: number) => Memory[] {
  const worded = all.map((memory) => ({ memory, words: [...new Set(wordsOf(memory.content))] }));
  const uses = new Map<string, number>();
  for (const { words } of worded) for (const word of words) uses.set(word, (uses.get(word) ?? 0) + 1);
  return (batch, most) => {
    const weights = new Map(
      batch.flatMap(({ content }) => wordsOf(content)).map((word) => [word, 1 / (uses.get(word) ?? 1)]),
    );
    const ranked = worded
      .filter(({ memory }) => !batch.includes(memory))
      .map(({ memory, words }) => ({ memory, closeness: sumOf(words, (word) => weights.get(word) ?? 0) }))
      .sort((a, b) => b.closeness - a.closeness)
      .map(({ memory }) => memory);
    return firstBatch(ranked, { memories: most });
  };
}

function merge(dream: Dream, editor: MemoryEditor, group: readonly Memory[], text: CleanText): void {
  // A rule of the user's keeps its words, so it takes in only what it says already.
  const rule = group.find(isUsersRule);
  const content = (rule?.content ?? text) as CleanText;
  const flaw = flawInMerge(group, content) ?? (rule && flawInRewording([content], text));
  const ids = group.map(({ id }) => id);
  if (flaw) dream.decline(group, flaw);
  else editor.merge(ids, { content });
}

/** The older of two is archived, which keeps its words and counts toward the dream's limit. */
function settle(dream: Dream, editor: MemoryEditor, pair: readonly Memory[]): void {
  const [older, newer] = pair.toSorted((a, b) => a.statedAt - b.statedAt || a.id - b.id) as [Memory, Memory];
  const flaw = isUsersRule(older)
    ? `they may contradict each other, but #${older.id} is a rule of the user's`
    : flawInCorrection(older.content, newer.content);
  if (flaw) dream.decline(pair, flaw);
  else dream.archive(editor, older.id, `contradicted by #${newer.id}`);
}

export async function consolidate(dream: Dream): Promise<void> {
  const all = dream.memories();
  if (all.length < 2 || !all.some(isUnchecked)) return;
  const neighboursOf = neighbourFinder(all);
  const question = { instructions: CONSOLIDATE, kinds: ["merge", "contradiction"] };
  await inBatches(dream, all.filter(isUnchecked), BATCH, (batch, mostMemories) => {
    const ids = [...batch, ...neighboursOf(batch, mostMemories)].map(({ id }) => id).sort((a, b) => a - b);
    // An earlier batch may have merged some of them.
    const shown = dream.read((db) => readMemories(db, ids)).filter(({ status }) => status === "active");
    return dream.review(question, { batch, shown }, (editor, group, { kind, text }) => {
      if (kind === "merge" && group.length > 1 && text) merge(dream, editor, group, text);
      if (kind === "contradiction" && group.length === 2) settle(dream, editor, group);
    });
  });
}

const isWordy = ({ content }: Memory): boolean => content.length > WORDY_CHARS || NARRATIVE.test(content);

export async function improve(dream: Dream): Promise<void> {
  // An imported memory keeps the words of its line in the team's file.
  const mayReword = (memory: Memory): boolean => !isUsersRule(memory) && memory.source !== "import";
  const due = dream.memories().filter((memory) => isUnchecked(memory) && isWordy(memory) && mayReword(memory));
  await inBatches(dream, due, BATCH, (batch) =>
    dream.review({ instructions: IMPROVE, kinds: ["update"] }, { batch }, (editor, [memory], { text }) => {
      if (!text) return;
      const flaw = flawInRewording([memory.content], text) ?? flawInCorrection(memory.content, text);
      if (flaw) dream.decline([memory], flaw);
      else editor.update(memory.id, { content: text });
    }),
  );
}
